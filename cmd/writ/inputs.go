package main

import (
	"context"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"writ/shared/base/value"
	"writ/shared/lang/expr"
	"writ/shared/lang/playbook/source"
	"writ/shared/service/api"
)

var assignment = regexp.MustCompile(`^[\pL_][\pL\pN_.-]*=`)

// readInputs gathers the NAME=VALUE pairs, over the entries of the file if one is
// named. Bare scalars stay text, so that each is read by its input's type.
func (s *starter) readInputs(ctx context.Context, svc api.Service, pairs []string) (err error) {
	body := &s.req.Body
	if body.Args, err = readPairs(pairs); err != nil || s.file == "" {
		return err
	}
	data, err := readFile(s.file)
	if err != nil {
		return err
	}
	f, want := source.Open(s.file, data), s.inputsType(ctx, svc)
	body.Inputs = api.Object{}
	for _, e := range f.Root.Entries() {
		switch _, given := body.Args[e.Name]; {
		case given:
		case e.Value.IsList() || e.Value.IsMap() || e.Value.IsNull():
			body.Inputs[e.Name] = e.Value.Value(want.Field(e.Name))
		default:
			body.Args[e.Name] = value.Text(e.Value.Value(&expr.Type{Kinds: expr.KindString}))
		}
	}
	return f.Faults.Err()
}

// inputsType says how to read the scalars inside lists and maps. It is nil
// unless a playbook has been named; a wrong name is for the start to refuse.
func (s *starter) inputsType(ctx context.Context, svc api.Service) *expr.Type {
	if name := s.req.Body.Playbook; name != "" {
		if pb, err := svc.Playbook(ctx, &api.PlaybookRequest{Name: name}); err == nil {
			return pb.Inputs.Type()
		}
	}
	return nil
}

func readPairs(pairs []string) (map[string]string, error) {
	texts := map[string]string{}
	for _, pair := range pairs {
		name, text, _ := strings.Cut(pair, "=")
		if !assignment.MatchString(pair) {
			return nil, refusef("%q is not of the form NAME=VALUE", pair)
		}
		if _, seen := texts[name]; seen {
			return nil, refusef("%s is given twice; a list is written %[1]s=a,b or as JSON", name)
		}
		texts[name] = text
	}
	return texts, nil
}

// readFile reads a file, or standard input for "-".
func readFile(name string) (data []byte, err error) {
	if name == "-" {
		data, err = io.ReadAll(os.Stdin)
	} else {
		data, err = os.ReadFile(name)
	}
	if err != nil {
		return nil, refusef("%v", err)
	}
	return data, nil
}

// completePlaybook offers playbooks, then their inputs, then an input's choices.
func (a *app) completePlaybook(_ *cobra.Command, args []string, typed string) (offers []string, _ cobra.ShellCompDirective) {
	c, _ := a.catalog()
	if c == nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	if len(args) == 0 {
		for _, name := range c.PlaybookNames() {
			if pb, err := c.Playbook(name); err == nil {
				offers = append(offers, name+"\t"+value.Printable(pb.Description))
			}
		}
		return offers, cobra.ShellCompDirectiveNoFileComp
	}
	pb, err := c.Playbook(args[0])
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	for _, in := range pb.Inputs {
		prefix := in.Name + "="
		choices, _ := in.Schema["enum"].([]any)
		switch {
		case slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, prefix) }):
		case strings.HasPrefix(typed, prefix):
			for _, choice := range choices {
				offers = append(offers, prefix+value.Text(choice))
			}
		default:
			offers = append(offers, prefix)
		}
	}
	return offers, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}

// completeRun offers the latest runs.
func (a *app) completeRun(cmd *cobra.Command, args []string, _ string) (offers []string, _ cobra.ShellCompDirective) {
	ctx := a.signIn(cmd.Context())
	if svc, err := a.service(ctx); err == nil && len(args) == 0 {
		if list, err := svc.Runs(ctx, &api.RunsRequest{}); err == nil {
			for _, r := range list.Runs {
				offers = append(offers, r.ID+"\t"+value.Printable(r.Playbook)+", "+r.Status)
			}
		}
	}
	return offers, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}
