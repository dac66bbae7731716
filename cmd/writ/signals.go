package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// untilSignalled gives a context that ends at Ctrl-C, SIGTERM or the closing of the
// terminal. The command then waits for its writes in flight, unless a second Ctrl-C or
// SIGTERM ends it at once. A terminal that closes sends its signal twice, so that never does.
func untilSignalled() (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	// Under nohup, the user has asked for the run to outlive the terminal.
	if !signal.Ignored(syscall.SIGHUP) {
		hangups := make(chan os.Signal, 1)
		signal.Notify(hangups, syscall.SIGHUP)
		go func() {
			<-hangups
			stop()
		}()
	}
	return ctx, stop
}

// outliveReader keeps a closed pipe, as after `| head`, from ending a process that
// may have writes in flight. Its output then fails instead, and its run goes on.
func outliveReader() {
	// Ignoring the signal would pass that on to the programs that the run starts.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
}
