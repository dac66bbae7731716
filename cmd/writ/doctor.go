package main

import (
	"github.com/spf13/cobra"

	"writ/shared/service/api"
)

func init() { register(groupServe, doctorCommand) }

func doctorCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "doctor", Short: "Check who you are, and that the journal and every server can be reached", Args: cobra.NoArgs,
		Example: "  writ doctor\n  writ --env prod doctor",
		RunE: func(cmd *cobra.Command, _ []string) error {
			svc, err := a.service(cmd.Context())
			if err != nil {
				return err
			}
			me, err := svc.Me(cmd.Context(), &api.Nothing{})
			if err != nil {
				return err
			}
			if !a.json {
				a.out.Me(me)
			}
			status, err := svc.Status(cmd.Context(), &api.Nothing{})
			if err == nil {
				err = a.print(status, func() { a.out.Status(status) })
			}
			if err == nil && !status.OK {
				return exit(exitFailed)
			}
			return err
		},
	}
}
