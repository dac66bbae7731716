package main

import (
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"writ/shared/api"
	"writ/shared/expr"
	"writ/shared/playbook/source"
)

var assignment = regexp.MustCompile(`^[\pL_][\pL\pN_.-]*=`)

// readInputs gathers NAME=VALUE pairs, over the entries of a file if one is
// named. Bare scalars stay text, so that each is read by its input's type.
func readInputs(file string, pairs []string, values *api.Object, texts *map[string]string) error {
	*values, *texts = api.Object{}, map[string]string{}
	if file != "" {
		data, err := readFile(file)
		if err != nil {
			return err
		}
		f := source.Open(file, data)
		for _, e := range f.Root.Entries() {
			if e.Value.IsList() || e.Value.IsMap() || e.Value.IsNull() {
				(*values)[e.Name] = e.Value.Value(nil)
			} else {
				(*texts)[e.Name] = e.Value.Text()
			}
		}
		if err := f.Faults.Err(); err != nil {
			return err
		}
	}
	seen := map[string]bool{}
	for _, pair := range pairs {
		name, text, _ := strings.Cut(pair, "=")
		if !assignment.MatchString(pair) {
			return refusef("%q is not of the form NAME=VALUE", pair)
		}
		if seen[name] {
			return refusef("%s is given twice; a list is written %[1]s=a,b or as JSON", name)
		}
		seen[name], (*texts)[name] = true, text
		delete(*values, name)
	}
	return nil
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
				offers = append(offers, name+"\t"+expr.Printable(pb.Description))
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
				offers = append(offers, prefix+expr.Text(choice))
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
				offers = append(offers, r.ID+"\t"+expr.Printable(r.Playbook)+", "+r.Status)
			}
		}
	}
	return offers, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}
