package aws

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sfn"

	"writ/shared/backend/aws/stack"
	"writ/shared/connect/model"
	"writ/shared/connect/tools"
	"writ/shared/engine/executor"
	"writ/shared/engine/run"
	"writ/shared/lang/catalog"
	"writ/shared/lang/plan"
)

// ExecutorEvent is a state machine's task, or else a request to probe the servers of the catalog with a digest.
type ExecutorEvent struct {
	plan.Task
	Probe string `json:"probe,omitempty"`
}

// Models gives an environment's model and embedder.
type Models = func(context.Context, *catalog.Environment) (model.Model, model.Embedder, error)

// Executor gives the shared executor's handler. The pool reaches the servers that have no function of their own.
func (d *Deployment) Executor(pool *tools.Pool, models Models) func(context.Context, ExecutorEvent) (any, error) {
	servers := &servers{Pool: pool, f: d.Function}
	x := &executor.Executor{Runs: d.Runs, Tools: servers, Models: models, Children: remotePlanner{d.Function}}
	return func(ctx context.Context, e ExecutorEvent) (any, error) {
		if e.Probe != "" {
			return answer(servers.probe(ctx, e.Probe))
		}
		if e.Protocol != plan.Protocol && e.Op != plan.OpPark {
			return d.replaceExecution(ctx, e.Task)
		}
		began := time.Now()
		verdict, err := x.Handle(ctx, e.Task)
		log := d.Log.With("run", e.At.Run, "op", e.Op, "node", e.Node, "scope", e.At.Scope, "millis", time.Since(began).Milliseconds())
		if err != nil {
			log.ErrorContext(ctx, "a task will be tried again", "error", err)
			return nil, &scrubbed{d.Secrets.Scrub(err.Error())}
		}
		log.InfoContext(ctx, "did a task", "verdict", verdict.Verdict)
		if e.Op == plan.OpFinish && verdict.Verdict == plan.Next {
			d.ended(ctx, e.At)
		} else if err := d.handOver(ctx, e.Task, verdict); err != nil {
			log.WarnContext(ctx, "the length of the history went unchecked", "error", err)
		}
		return verdict, nil
	}
}

// replaceExecution answers a task of a machine that an earlier release compiled. The run
// goes on in a fresh execution, and the old one, should it outlive that, is told to stop at every state.
func (d *Deployment) replaceExecution(ctx context.Context, t plan.Task) (any, error) {
	d.Log.InfoContext(ctx, "replacing the execution of an earlier release", "run", t.At.Run)
	if err := d.engine.launch(ctx, Launch{Run: t.At.Run, Epoch: t.At.Epoch, Replaces: t.Execution}); err != nil {
		return nil, &scrubbed{d.Secrets.Scrub(err.Error())}
	}
	return plan.Verdict{Verdict: plan.Stop, At: t.At}, nil
}

// scrubbed is an error that is fit for an execution's history.
type scrubbed struct{ message string }

func (e *scrubbed) Error() string { return e.message }

func (d *Deployment) ended(ctx context.Context, at plan.At) {
	r, err := d.Runs.Open(ctx, at.Run)
	if err != nil || r.Header.Dry {
		return
	}
	if end := r.Read(ctx, at.Epoch).Ended(); end != nil {
		d.measure(ctx, stack.RunsEnded, 1, "a run ended", "run", r.ID, "playbook", r.Header.Name, "status", end.Status)
		if end.Status == run.Failed || end.Status == run.RolledBack {
			d.measure(ctx, stack.RunsFailed, 1, "a run failed", "run", r.ID)
		}
	}
}

// eventsPerSample makes one task in 32 look at the history when the limit is
// 20,000: some twenty looks in the 5,000 events that are left.
const eventsPerSample = 625

// handOver moves a run whose history is long to a fresh execution. Only what
// repeats can fill a history: the steps in a scope, and those that ask again.
func (d *Deployment) handOver(ctx context.Context, t plan.Task, v plan.Verdict) error {
	repeats := t.At.Scope != "" || v.Verdict != plan.Next
	if !repeats || t.Op == plan.OpPark || rand.Int64N(max(1, d.HandOver/eventsPerSample)) != 0 {
		return nil
	}
	history, err := d.sfn.GetExecutionHistory(ctx, &sfn.GetExecutionHistoryInput{
		ExecutionArn: &t.Execution, ReverseOrder: true, MaxResults: 1, IncludeExecutionData: new(false),
	})
	if err != nil || len(history.Events) == 0 || history.Events[0].Id < d.HandOver {
		return err
	}
	d.measure(ctx, stack.HandOvers, 1, "handing over to a fresh execution", "run", t.At.Run)
	return d.engine.launch(ctx, Launch{Run: t.At.Run, Epoch: t.At.Epoch, Replaces: t.Execution})
}
