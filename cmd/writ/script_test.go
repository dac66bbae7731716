package main

import (
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"writ/shared/backend/local/localtest"
	"writ/test/scenario"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"writ": main}) }

type targetKey struct{}

func targetOf(ts *testscript.TestScript) *scenario.Target {
	return ts.Value(targetKey{}).(*scenario.Target)
}

// TestScripts runs testdata/script. Each script's workspace has the server s, a scenario.Target.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			target := scenario.NewTarget(t)
			env.Values[targetKey{}] = target
			env.Setenv("AWS_EC2_METADATA_DISABLED", "true")
			env.Setenv("WRIT_CONFIG_DIR", env.WorkDir+"/.config")
			localtest.Write(t, env.WorkDir, target.Files("s"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// status N COMMAND... requires an exit status.
			"status": func(ts *testscript.TestScript, _ bool, args []string) {
				got, err := 0, ts.Exec(args[1], args[2:]...)
				if exited := (*exec.ExitError)(nil); errors.As(err, &exited) {
					got = exited.ExitCode()
				} else {
					ts.Check(err)
				}
				if strconv.Itoa(got) != args[0] {
					ts.Fatalf("the exit status is %d, not %s", got, args[0])
				}
			},
			// capture NAME PATTERN sets a variable to the pattern's group in standard output.
			"capture": func(ts *testscript.TestScript, _ bool, args []string) {
				found := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
				if found == nil {
					ts.Fatalf("nothing matches %s", args[1])
				}
				ts.Setenv(args[0], found[1])
			},
			// calls LOG requires the server's log.
			"calls": func(ts *testscript.TestScript, _ bool, args []string) {
				if got, want := strings.Join(targetOf(ts).Log(), " "), strings.Join(args, " "); got != want {
					ts.Fatalf("the calls were %q, not %q", got, want)
				}
			},
			// hangup sends SIGHUP to the last command that was started in the background.
			"hangup": func(ts *testscript.TestScript, _ bool, _ []string) {
				started := ts.BackgroundCmds()
				ts.Check(started[len(started)-1].Process.Signal(syscall.SIGHUP))
			},
			// unread COMMAND... requires a command to succeed with nobody reading its output.
			"unread": func(ts *testscript.TestScript, _ bool, args []string) {
				reader, writer, err := os.Pipe()
				ts.Check(errors.Join(err, reader.Close()))
				cmd := exec.Command(args[0], args[1:]...)
				cmd.Dir, cmd.Stdout, cmd.Stderr = ts.MkAbs("."), writer, writer
				cmd.Env = append(os.Environ(), "WRIT_STATE_DIR=", "WRIT_ENV=")
				ts.Check(errors.Join(cmd.Run(), writer.Close()))
			},
			"arrived": func(ts *testscript.TestScript, _ bool, args []string) { <-targetOf(ts).Arrived(args[0]) },
			"release": func(ts *testscript.TestScript, _ bool, args []string) { targetOf(ts).Release(args[0]) },
			// until PATTERN COMMAND... repeats a command until its output matches.
			"until": func(ts *testscript.TestScript, _ bool, args []string) {
				for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
					if ts.Exec(args[1], args[2:]...) == nil && regexp.MustCompile(args[0]).MatchString(ts.ReadFile("stdout")) {
						return
					}
				}
				ts.Fatalf("the output never matched %s", args[0])
			},
			// replace FILE OLD NEW edits a file.
			"replace": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.Replace(ts.ReadFile(args[0]), args[1], args[2], 1)), 0o644))
			},
		},
	})
}
