package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"writ/shared/authoring/playtest"
	"writ/shared/lang/playbook"
)

func init() { register(groupAuthor, testCommand) }

func testCommand(a *app) *cobra.Command {
	var junit, match, requests string
	var cover bool
	cmd := &cobra.Command{
		Use: "test [NAME...]", Short: "Run playbook tests, with mocked tools and virtual time",
		Long:    "It runs playbooks/**/NAME.test.yaml. Only routing cases use the network, to ask the environment's model.",
		Example: "  writ test\n  writ test resize-host --run 'rolls back'\n  writ test --env prod --requests skip --junit report.xml",
	}
	cmd.Flags().StringVar(&junit, "junit", "", "also write JUnit XML to this `file`")
	cmd.Flags().StringVar(&match, "run", "", "run only the tests whose name matches this `regexp`")
	cmd.Flags().StringVar(&requests, "requests", "model", "put routing cases to the model, if there is one; to search alone; or skip them")
	cmd.Flags().BoolVar(&cover, "cover", false, "fail unless the tests reach every step of every playbook")
	cmd.RunE = func(cmd *cobra.Command, names []string) (err error) {
		o := playtest.Options{Env: a.env, Search: requests == "search"}
		if o.Workspace, err = a.root(); err != nil {
			return err
		}
		for _, name := range names {
			name, _, _ = strings.Cut(filepath.Base(name), ".")
			o.Only = append(o.Only, name)
		}
		if !slices.Contains([]string{"model", "search", "skip"}, requests) {
			return refusef("--requests is model, search or skip, not %q", requests)
		} else if requests == "model" {
			o.Models = a.models
		}
		if match != "" {
			if o.Match, err = regexp.Compile(match); err != nil {
				return refusef("--run: %v", err)
			}
		}
		if !a.json {
			o.Done = a.showTest
		}
		report, err := playtest.Run(cmd.Context(), o)
		if faults, ok := errors.AsType[playbook.Diagnostics](err); ok {
			a.annotate(o.Workspace, faults)
		}
		if err == nil {
			err = a.showReport(o.Workspace, report, junit)
		}
		if err == nil && (report.Failed > 0 || cover && len(report.Uncovered)+len(report.Untested) > 0) {
			return exit(exitFailed)
		}
		return err
	}
	return cmd
}

func (a *app) showTest(r playtest.Result) {
	if mark := map[string]string{playtest.Passed: "ok  ", playtest.Failed: "FAIL"}[r.Status]; mark != "" {
		a.out.Text(fmt.Sprintf("%s %s: %s", mark, r.Suite, r.Name))
	}
	for _, f := range r.Failures {
		a.out.Text("       " + strings.ReplaceAll(f.String(), "\n", "\n         "))
	}
}

func (a *app) showReport(root string, report *playtest.Report, junit string) error {
	var faults playbook.Diagnostics
	for _, t := range report.Tests {
		for _, f := range t.Failures {
			faults.Errorf(f.Pos, "%s: %s", t.Name, f.Message)
		}
	}
	a.annotate(root, faults)
	err := a.print(report, func() {
		for _, gap := range report.Uncovered {
			a.out.Text(fmt.Sprintf("not covered: %s: %s", gap.Pos, gap.Step))
		}
		if len(report.Untested) > 0 {
			a.out.Text("no tests: " + strings.Join(report.Untested, ", "))
		}
		summary := fmt.Sprintf("%d passed, %d failed", report.Passed, report.Failed)
		if report.Skipped > 0 {
			summary += fmt.Sprintf(", %d routing cases skipped (they need a model)", report.Skipped)
		}
		a.out.Text(summary)
	})
	if err != nil || junit == "" {
		return err
	}
	text, err := report.JUnit()
	if err != nil {
		return err
	}
	return os.WriteFile(junit, text, 0o666)
}
