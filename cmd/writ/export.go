package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"writ/shared/authoring/shellexport"
	"writ/shared/engine/run"
	"writ/shared/service/api"
)

func init() { register(groupAuthor, exportCommand) }

func exportCommand(a *app) *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use: "export PLAYBOOK [NAME=VALUE...]", Short: "Print a playbook's state machine, its graph, or its writes as a shell script",
		Args: cobra.MinimumNArgs(1), ValidArgsFunction: a.completePlaybook,
		Example: "  writ export resize-host --format asl\n  writ export resize-host --format mermaid\n  writ export release --format sh version=1.4.2 > release.sh",
	}
	cmd.Flags().StringVar(&format, "format", "asl", "asl, mermaid or sh")
	s := newStarter(a, cmd, true)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case format == "sh":
			return s.exportScript(cmd.Context(), args[0], args[1:])
		case format != "asl" && format != "mermaid":
			return refusef("there is no format %q; give asl, mermaid or sh", format)
		case len(args) > 1 || s.file+s.req.Body.Profile != "":
			return refusef("only --format sh takes inputs or a profile")
		}
		svc, err := a.checkedService(cmd.Context())
		if err != nil {
			return err
		}
		pb, err := svc.Playbook(cmd.Context(), &api.PlaybookRequest{Name: args[0]})
		if err != nil {
			return err
		}
		if format == "asl" {
			return a.printJSON(pb.Machine)
		}
		return a.print(map[string]string{format: pb.Mermaid}, func() { a.out.Text(pb.Mermaid) })
	}
	return cmd
}

func (s *starter) exportScript(ctx context.Context, name string, pairs []string) error {
	const refusal = "%s cannot be a script; use `writ run`:\n%v"
	c, err := s.catalog()
	if err != nil {
		return err
	}
	draft, err := shellexport.New(c, s.env, name)
	if err != nil {
		return refusef(refusal, name, err)
	}
	s.req.Body.Playbook, s.req.Wait = name, "20s"
	svc, err := s.prepare(ctx, pairs)
	if err != nil {
		return err
	}
	r, err := svc.Start(ctx, &s.req)
	for err == nil && !r.Ended() {
		r, err = svc.Run(ctx, &api.RunRequest{RunRef: api.RunRef{ID: r.ID}, Waiting: s.req.Waiting})
	}
	switch {
	case err != nil:
		return err
	case r.Plan.Catalog != c.Digest:
		return refusef("this workspace is not what %s runs; check out or publish the same one", s.env)
	case r.Status != run.Succeeded:
		return refusef(refusal, name, r.Error)
	}
	text, err := draft.Write(r.Plan.Calls)
	if err != nil {
		return refusef(refusal, name, err)
	}
	if s.json {
		return s.printJSON(map[string]string{"sh": text})
	}
	_, err = fmt.Fprint(os.Stdout, text)
	return err
}
