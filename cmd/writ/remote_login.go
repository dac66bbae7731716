package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"writ/shared/backend/aws/login"
	"writ/shared/lang/catalog"
	"writ/shared/service/api"
)

func init() { register(groupServe, loginCommand) }

func loginCommand(a *app) *cobra.Command {
	var address, user string
	cmd := &cobra.Command{
		Use: "login", Short: "Sign in to a deployment", Args: cobra.NoArgs,
		Long:    "The login is kept in your configuration directory, or in WRIT_CONFIG_DIR, and is renewed as needed.",
		Example: "  writ login --env prod --url URL\n  writ login --env prod --user ana@example.com\n  writ login --env prod --iam",
	}
	cmd.Flags().StringVar(&address, "url", "", "the `URL` that the deploy printed; needed only the first time")
	cmd.Flags().StringVar(&user, "user", "", "sign in to Cognito as this `e-mail` address, with a password and no browser")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		known, _, err := a.address()
		switch address = cmp.Or(address, known); {
		case err != nil:
			return err
		case a.env == catalog.Local:
			return refusef("name the deployment with --env; local needs no login")
		case useIAM && user != "":
			return refusef("give one of --user and --iam")
		case address == "" && !useIAM:
			return refusef("give --url, as `cdk deploy` printed it")
		}
		l, err := a.discover(ctx, address)
		switch {
		case err != nil:
			return err
		case l.IAM:
		case user != "":
			err = l.Password(ctx, user, passwordReader(ctx))
		default:
			err = l.Browser(ctx, a.openBrowser)
		}
		if err != nil {
			return refusef("%v", err)
		}
		l.Declared = a.declaredURL()
		return a.welcome(ctx, l)
	}
	return cmd
}

// welcome saves a login once the deployment has accepted it.
func (a *app) welcome(ctx context.Context, l *login.Login) error {
	svc, err := l.Client(ctx)
	if err != nil {
		return err
	}
	me, err := svc.Me(ctx, &api.Nothing{})
	if err == nil {
		err = l.Save()
	}
	if err != nil {
		return err
	}
	return a.print(me, func() {
		a.out.Text(fmt.Sprintf("Signed in to %s as %s. Groups: %s.", me.Env, me.Name(), cmp.Or(strings.Join(me.Groups, ", "), "none")))
	})
}

func (a *app) openBrowser(address string) {
	a.err.Text("Sign in at:\n\n" + address + "\n")
	if !a.interactive() {
		return
	}
	opener := map[string][]string{"darwin": {"open"}, "windows": {"rundll32", "url.dll,FileProtocolHandler"}}[runtime.GOOS]
	if opener == nil {
		opener = []string{"xdg-open"}
	}
	// The address has been shown, for when there is no browser to open.
	_ = exec.Command(opener[0], append(opener[1:], address)...).Start()
}

// passwordReader asks a terminal without echo, and otherwise reads a line for each answer.
func passwordReader(ctx context.Context) func(prompt string) (string, error) {
	lines, fd := bufio.NewScanner(os.Stdin), int(os.Stdin.Fd())
	return func(prompt string) (string, error) {
		state, err := term.GetState(fd)
		if err != nil {
			if !lines.Scan() {
				return "", errors.New("standard input has no line for: " + prompt)
			}
			return lines.Text(), nil
		}
		// Ctrl-C does not end the read, and must not leave the echo off.
		defer context.AfterFunc(ctx, func() {
			_ = term.Restore(fd, state)
			os.Exit(exitFailed)
		})()
		fmt.Fprint(os.Stderr, prompt+": ")
		defer fmt.Fprintln(os.Stderr)
		text, err := term.ReadPassword(fd)
		return string(text), err
	}
}
