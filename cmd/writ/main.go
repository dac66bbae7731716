// Command writ is the CLI. It holds an api.Service, local or remote, and each
// file here adds the commands for one part of it.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"os"
	"runtime/debug"
	"syscall"
	_ "time/tzdata" // zones for cron and CEL, on machines that have none

	"github.com/spf13/cobra"

	"writ/shared/lang/catalog"
	"writ/shared/lang/playbook"
	"writ/shared/service/api"
)

// Exit statuses.
const (
	exitFailed  = 1
	exitRefused = 2
	exitWaiting = 3
)

// exit is an error that has been reported already, and only sets the status.
type exit int

func (e exit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// refusef makes the error of a command that was turned down before anything ran.
func refusef(format string, args ...any) error {
	return &api.Error{Status: http.StatusUnprocessableEntity, Message: fmt.Sprintf(format, args...)}
}

// The groups of the help page.
const (
	groupAuthor = "Author"
	groupRun    = "Run"
	groupFollow = "Follow"
	groupDecide = "Decide"
	groupServe  = "Serve"
)

var commands = map[string][]func(*app) *cobra.Command{}

// register adds commands to a group. Each file calls it from its init.
func register(group string, makers ...func(*app) *cobra.Command) {
	commands[group] = append(commands[group], makers...)
}

// version is set by the linker in a release.
var version = "development"

func main() {
	// The live heap is a few megabytes, so at Go's default the collector would hardly pause.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(300)
	}
	os.Exit(execute(os.Args[1:]))
}

func execute(args []string) int {
	ctx, stop := untilSignalled()
	defer stop()

	a := newApp()
	root := rootCommand(a)
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !a.began {
		err = refusef("%v\nSee: %s --help", err, cmd.CommandPath())
	}
	status := a.report(err)
	return max(status, a.report(a.close()))
}

func rootCommand(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "writ",
		Short: "Run operations requests as checked, approved and audited plans",
		Long: `Writ turns a request, in plain words or as a playbook, into a plan that is checked and
approved, runs each step as an MCP tool call, and leaves a signed record.

Exit status: 0 succeeded, 1 did not, 2 refused before anything ran, 3 waiting for a person.`,
		Example:       "  writ init ops && cd ops\n  writ ask \"disable dormant accounts\"",
		Version:       versionText(),
		SilenceErrors: true, SilenceUsage: true,
	}
	flags := root.PersistentFlags()
	flags.StringVarP(&a.dir, "workspace", "C", ".", "the workspace, or a folder inside it")
	flags.StringVar(&a.env, "env", cmp.Or(os.Getenv("WRIT_ENV"), catalog.Local), "the deployment to talk to (WRIT_ENV)")
	flags.BoolVar(&a.json, "json", false, "print JSON, and ask nothing")
	remoteFlags(flags)
	for _, group := range []string{groupAuthor, groupRun, groupFollow, groupDecide, groupServe} {
		root.AddGroup(&cobra.Group{ID: group, Title: group + ":"})
		for _, maker := range commands[group] {
			cmd := maker(a)
			cmd.GroupID = group
			root.AddCommand(cmd)
		}
	}
	root.InitDefaultCompletionCmd()
	noteBeginning(a, root)
	return root
}

// noteBeginning tells the errors of a command from those of its command line.
func noteBeginning(a *app, cmd *cobra.Command) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			a.began = true
			cmd.SetContext(a.signIn(cmd.Context()))
			return run(cmd, args)
		}
	} else if cmd.HasParent() {
		// Left to itself, cobra answers a misspelt subcommand with the help, and success.
		cmd.Args, cmd.RunE = cobra.NoArgs, func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
	for _, sub := range cmd.Commands() {
		noteBeginning(a, sub)
	}
}

func versionText() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return version + " (" + info.GoVersion + ")"
	}
	return version
}

// report prints an error and gives the exit status.
func (a *app) report(err error) int {
	var status exit
	if err == nil || errors.As(err, &status) {
		return int(status)
	}
	if errors.Is(err, syscall.EPIPE) {
		// Whoever read the output has seen enough.
		return exitFailed
	}
	failure := api.ErrorOf(err)
	var faults playbook.Diagnostics
	if errors.As(err, &faults) {
		failure.Status = http.StatusUnprocessableEntity
	}
	if a.json {
		_ = a.printJSON(map[string]any{"error": failure.Message, "missing": failure.Missing.Names()})
	}
	a.err.Error(failure.Message)
	if failure.Status < http.StatusInternalServerError {
		return exitRefused
	}
	return exitFailed
}
