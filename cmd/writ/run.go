package main

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"strings"

	"github.com/spf13/cobra"

	"writ/shared/service/api"
)

func init() {
	register(groupRun, planCommand, runCommand, askCommand)
	register(groupAuthor, callCommand)
}

// starter is the flags that the commands which start a run share.
type starter struct {
	*app
	req    api.StartRequest
	file   string
	detach bool
}

func newStarter(a *app, cmd *cobra.Command, dry bool) *starter {
	s := &starter{app: a}
	s.req.Body.Dry = dry
	flags := cmd.Flags()
	flags.StringVar(&s.req.Body.Profile, "profile", "", "the profile that says which targets the servers stand for")
	flags.StringVarP(&s.file, "inputs", "f", "", "a YAML or JSON file of inputs, or - for standard input")
	if !dry {
		consentFlags(cmd, &s.req.Body.Consent)
		flags.StringVar(&s.req.Key, "key", "", "an idempotency key: the same command with it gives the same run")
		flags.BoolVar(&s.detach, "detach", false, "with --env, print the run and return without following it")
	}
	return s
}

func consentFlags(cmd *cobra.Command, c *api.Consent) {
	cmd.Flags().BoolVarP(&c.Yes, "yes", "y", false, "confirm beforehand; this never stands in for somebody else's approval")
	cmd.Flags().StringVar(&c.BreakGlass, "break-glass", "", "pass gates without approvals, for this `reason`; it is journalled and announced")
}

func planCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "plan PLAYBOOK [NAME=VALUE...]", Short: "Show what a playbook would write, making only its reads",
		Example: "  writ plan resize-host host=web-1 --profile prod",
		Args:    cobra.MinimumNArgs(1), ValidArgsFunction: a.completePlaybook,
	}
	cmd.RunE = newStarter(a, cmd, true).playbook
	return cmd
}

func runCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "run PLAYBOOK [NAME=VALUE...]", Short: "Run a playbook",
		Example: "  writ run resize-host host=web-1 size=large\n  writ run restart-hosts -f hosts.yaml --key deploy-42",
		Args:    cobra.MinimumNArgs(1), ValidArgsFunction: a.completePlaybook,
	}
	cmd.RunE = newStarter(a, cmd, false).playbook
	return cmd
}

func (s *starter) playbook(cmd *cobra.Command, args []string) error {
	s.req.Body.Playbook = args[0]
	return s.start(cmd.Context(), args[1:])
}

func callCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "call SERVER.TOOL [NAME=VALUE...]", Short: "Call one tool, as a run with the usual gates and audit",
		Example: `  writ call demo.query sql="select * from accounts"`, Args: cobra.MinimumNArgs(1),
	}
	s := newStarter(a, cmd, false)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s.req.Body.Tool = args[0]
		return s.start(cmd.Context(), args[1:])
	}
	return cmd
}

func askCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "ask TEXT [NAME=VALUE...]", Short: "Turn plain words into a plan, and run it once you confirm",
		Example: "  writ ask \"disable dormant accounts\" days=120\n  writ ask \"why is web-1 slow?\" --agent sre", Args: cobra.MinimumNArgs(1),
	}
	s := newStarter(a, cmd, false)
	cmd.Flags().StringVar(&s.req.Body.Agent, "agent", "", "the agent that is to write the plan")
	cmd.Flags().BoolVar(&s.req.Body.Dry, "plan", false, "only show the plan, making its reads")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		words := len(args)
		for words > 1 && assignment.MatchString(args[words-1]) {
			words--
		}
		s.req.Body.Request = strings.Join(args[:words], " ")
		return s.start(cmd.Context(), args[words:])
	}
	return cmd
}

// prepare completes the request with its inputs, and gives the service to send it to.
func (s *starter) prepare(ctx context.Context, pairs []string) (api.Service, error) {
	svc, err := s.checkedService(ctx)
	if err != nil {
		return nil, err
	}
	return svc, s.readInputs(ctx, svc, pairs)
}

func (s *starter) start(ctx context.Context, pairs []string) error {
	body := &s.req.Body
	svc, err := s.prepare(ctx, pairs)
	if err != nil {
		return err
	}
	if s.detach && s.deployment != nil {
		return refusef("--detach needs a deployment to go on with the run; name one with --env")
	}
	r, err := svc.Start(ctx, &s.req)
	var refusal *api.Error
	if errors.As(err, &refusal) && refusal.Answer {
		return s.print(map[string]string{"answer": refusal.Message}, func() { s.out.Text(refusal.Message) })
	}
	if refusal != nil && len(refusal.Missing) > 0 {
		if !s.interactive() {
			refusal.Message += "\nGive them as NAME=VALUE: " + strings.Join(refusal.Missing.Names(), "=... ") + "=..."
			return refusal
		}
		s.out.Text("Playbook " + refusal.Playbook + " needs more:")
		answers, askErr := s.out.Fill(ctx, refusal.Missing)
		if askErr != nil {
			return askErr
		}
		maps.Copy(body.Args, answers)
		body.Profile = cmp.Or(body.Profile, refusal.Profile)
		if body.Playbook = refusal.Playbook; refusal.Inputs != nil {
			body.Inputs = refusal.Inputs
		}
		r, err = svc.Start(ctx, &s.req)
	}
	if err != nil {
		return err
	}
	if s.detach {
		return s.print(r, func() { s.out.Run(r, s.command()) })
	}
	return s.follow(ctx, r, nil)
}
