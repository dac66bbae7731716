package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"writ/shared/check"
	"writ/shared/playbook"
	"writ/shared/workspace"
)

func init() { register(groupAuthor, checkCommand) }

func checkCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "check", Short: "Report every fault in the workspace, with no network", Args: cobra.NoArgs,
		Long:    "With --env, it also refuses what cannot run in that environment.",
		Example: "  writ check\n  writ check --env prod",
		RunE: func(*cobra.Command, []string) error {
			root, err := a.root()
			if err != nil {
				return err
			}
			c, found, err := workspace.Load(root)
			if err != nil {
				return refusef("%v", err)
			}
			found = append(playbook.Diagnostics{}, append(found, check.Env(c, a.env)...).Sorted()...)
			err = a.print(found, func() {
				if a.out.Diagnostics(found); found.Err() == nil {
					a.out.Text(fmt.Sprintf("ok: %d playbooks and %d servers check for %s", len(c.PlaybookNames()), len(c.Servers), a.env))
				}
			})
			if err == nil && found.Err() != nil {
				return exit(exitRefused)
			}
			return err
		},
	}
}
