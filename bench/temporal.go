//go:build temporal

package main

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
)

// A build tag keeps Temporal's libraries out of the process whose start is timed as DBOS's.
func init() { others = append(others, entrant{"Temporal dev server", openTemporal}) }

// temporal is its dev server on SQLite, with a worker in this process. Each step is an activity.
type temporal struct {
	*floor
	server *testsuite.DevServer
	worker worker.Worker
}

const queue = "bench"

func openTemporal(dir, url string) (contender, error) {
	program, err := exec.LookPath("temporal")
	if err != nil {
		return nil, err
	}
	t := &temporal{}
	if t.floor, err = openFloor(url); err != nil {
		return nil, err
	}
	args := []string{"--ip", "127.0.0.1"}
	// The server's own rate limits would be all that is measured.
	for _, setting := range []string{
		"frontend.enableServerVersionCheck=false", "frontend.rps=100000", "frontend.namespaceRPS=100000", "history.rps=100000", "matching.rps=100000",
		"history.persistenceMaxQPS=100000", "history.transferProcessorMaxPollRPS=100000", "history.timerProcessorMaxPollRPS=100000",
		"system.enableEagerWorkflowStart=true", "system.enableActivityEagerExecution=true",
	} {
		args = append(args, "--dynamic-config-value", setting)
	}
	if err := os.Setenv("TEMPORAL_VERSION_CHECK_DISABLED", "1"); err != nil {
		return nil, err
	}
	t.server, err = testsuite.StartDevServer(context.Background(), testsuite.DevServerOptions{
		ExistingPath: program, DBFilename: filepath.Join(dir, "temporal.db"), LogLevel: "never", ExtraArgs: args, Stdout: io.Discard,
		ClientOptions: &client.Options{Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))},
	})
	if err != nil {
		return nil, err
	}
	t.worker = worker.New(t.server.Client(), queue, worker.Options{MaxConcurrentActivityTaskPollers: 16, MaxConcurrentWorkflowTaskPollers: 16})
	t.worker.RegisterActivity(t.echo)
	t.worker.RegisterWorkflow(t.chainWorkflow)
	t.worker.RegisterWorkflow(t.fanWorkflow)
	return t, t.worker.Start()
}

func (t *temporal) step(ctx workflow.Context, text string) workflow.Future {
	return workflow.ExecuteActivity(workflow.WithStartToCloseTimeout(ctx, time.Minute), t.echo, text)
}

func (t *temporal) chainWorkflow(ctx workflow.Context, text string) (err error) {
	for i := 0; i < chainLength && err == nil; i++ {
		err = t.step(ctx, text).Get(ctx, &text)
	}
	return err
}

func (t *temporal) fanWorkflow(ctx workflow.Context, items int) (err error) {
	group := workflow.NewWaitGroup(ctx)
	for range fanWidth {
		group.Go(ctx, func(ctx workflow.Context) {
			for items > 0 && err == nil {
				items--
				if failure := t.step(ctx, payload).Get(ctx, nil); failure != nil {
					err = failure
				}
			}
		})
	}
	group.Wait(ctx)
	return err
}

func (t *temporal) run(definition, input any) error {
	run, err := t.server.Client().ExecuteWorkflow(context.Background(), client.StartWorkflowOptions{TaskQueue: queue, EnableEagerStart: true}, definition, input)
	if err != nil {
		return err
	}
	return run.Get(context.Background(), nil)
}

func (t *temporal) chain() error { return t.run(t.chainWorkflow, payload) }

// fan declines a list whose activities, at three events each, would come near the 51,200 that a history holds.
func (t *temporal) fan(items int) error {
	if items > 5000 {
		return errors.ErrUnsupported
	}
	return t.run(t.fanWorkflow, items)
}

func (t *temporal) close() error {
	t.worker.Stop()
	t.server.Client().Close()
	return errors.Join(t.server.Stop(), t.floor.close())
}
