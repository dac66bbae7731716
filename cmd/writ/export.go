package main

import (
	"github.com/spf13/cobra"

	"writ/shared/api"
)

func init() { register(groupAuthor, exportCommand) }

func exportCommand(a *app) *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use: "export PLAYBOOK", Short: "Print a playbook's state machine, or its graph", Args: cobra.ExactArgs(1), ValidArgsFunction: a.completePlaybook,
		Example: "  writ export resize-host --format asl\n  writ export resize-host --format mermaid",
	}
	cmd.Flags().StringVar(&format, "format", "asl", "asl or mermaid")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		svc, err := a.checkedService(cmd.Context())
		if err != nil {
			return err
		}
		pb, err := svc.Playbook(cmd.Context(), &api.PlaybookRequest{Name: args[0]})
		if err != nil {
			return err
		}
		switch format {
		case "asl":
			return a.printJSON(pb.Machine)
		case "mermaid":
			return a.print(map[string]string{format: pb.Mermaid}, func() { a.out.Text(pb.Mermaid) })
		}
		return refusef("there is no format %q; give asl or mermaid", format)
	}
	return cmd
}
