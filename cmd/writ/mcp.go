package main

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"writ/shared/backend/local"
	"writ/shared/lang/catalog"
	"writ/shared/surface/mcpapi"
)

func init() { register(groupServe, mcpCommand) }

func mcpCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "mcp", Short: "Serve playbooks and tools to an assistant, over standard input and output", Args: cobra.NoArgs,
		Long:    "The assistant acts for you, and can decide nothing: confirm its writes with `writ approve`.",
		Example: "  writ -C ~/ops mcp\n  writ --env prod mcp",
		RunE: func(cmd *cobra.Command, _ []string) error {
			// An assistant's runs have to go on through timers, so this process drives like a server.
			if a.env == catalog.Local {
				d, err := a.open(local.Options{Serve: true})
				if err != nil {
					return err
				}
				a.svc = d.Service
			}
			svc, err := a.checkedService(cmd.Context())
			if err != nil {
				return err
			}
			server := &mcpapi.Server{Service: svc, Patience: 20 * time.Second, Log: a.log}
			if err := server.ServeStdio(cmd.Context(), os.Stdin, os.Stdout); !errors.Is(err, context.Canceled) {
				return err
			}
			return nil
		},
	}
}
