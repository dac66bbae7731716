//go:build unix

package main

import (
	"os"
	"os/signal"
	"syscall"

	"writ/shared/backend/local"
)

// suspendBetweenCommits puts Ctrl-Z off until this process has no transaction open.
// Stopped in the middle of one, it would hold up every other process on the state directory.
func suspendBetweenCommits(d *local.Deployment) {
	suspensions, continuations := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(suspensions, syscall.SIGTSTP)
	go func() {
		for range suspensions {
			d.WhileIdle(func() {
				signal.Notify(continuations, syscall.SIGCONT)
				defer signal.Stop(continuations)
				// Other threads run on for a moment after the signal is sent.
				if syscall.Kill(os.Getpid(), syscall.SIGSTOP) == nil {
					<-continuations
				}
			})
		}
	}()
}
