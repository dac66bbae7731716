package aws

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
	lambdatypes "github.com/aws/aws-sdk-go-v2/service/lambda/types"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"

	"writ/shared/backend/aws/stack"
	"writ/shared/base/journal"
	"writ/shared/engine/run"
	"writ/shared/service/api"
	"writ/shared/service/notify"
)

// ReconcilerEvent is what the reconciler is invoked with.
type ReconcilerEvent struct {
	// Job is repair, deliver or sweep. An event from Step Functions has none.
	Job string `json:"job,omitempty"`
	// Idle is how long sweep leaves an unused machine: 720h by default.
	Idle string `json:"idle,omitempty"`
	// Detail is that of an execution's change of status.
	Detail struct {
		Name string `json:"name"`
	} `json:"detail,omitzero"`
}

// What one repair takes on. The first is within the quota of DescribeExecution.
const (
	maxChecks   = 500
	maxParks    = 2000
	maxExpiries = 1500
	expiryTime  = 50 * time.Second
	// eagerRestarts is how often a run is restarted at once; later ones wait ever longer.
	eagerRestarts = 3
)

const (
	heartbeatTable = "reconciler"
	heartbeatKey   = "repaired"
)

// Reconciler gives the reconciler's handler. Any number may run at once.
func (d *Deployment) Reconciler(outbox *notify.Outbox) func(context.Context, ReconcilerEvent) error {
	d.Runs.Noticed = nil
	return func(ctx context.Context, e ReconcilerEvent) error {
		switch {
		case e.Job == "repair":
			beat := journal.Apply(ctx, d.Runs.Journal.Store, journal.Put(heartbeatTable, heartbeatKey, time.Now()))
			return errors.Join(beat, d.repairParks(ctx), d.repairRuns(ctx), outbox.Deliver(ctx), d.repairSync(ctx), d.expire(ctx))
		case e.Job == "deliver":
			return outbox.Deliver(ctx)
		case e.Job == "sweep":
			idle, err := time.ParseDuration(cmp.Or(e.Idle, "720h"))
			if err != nil {
				return err
			}
			return d.sweep(ctx, idle)
		case e.Job == "" && e.Detail.Name != "":
			id, _, _ := strings.Cut(e.Detail.Name, "-")
			open, err := d.openRuns(ctx, id+"/")
			open = slices.DeleteFunc(open, func(o opened) bool {
				return o.Wakes >= eagerRestarts || !strings.HasSuffix(o.Driver, ":"+e.Detail.Name)
			})
			return errors.Join(err, each(open, func(o opened) error { return d.revive(ctx, o) }))
		}
		return errors.New("the event's job is none of repair, deliver and sweep")
	}
}

// Hasten has a function do a job now, in the background. If that fails, the next repair sees to it.
func (f *Function) Hasten(ctx context.Context, function, job string) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	payload, _ := json.Marshal(ReconcilerEvent{Job: job})
	_, err := f.lambda.Invoke(ctx, &lambda.InvokeInput{
		FunctionName: new(f.FunctionName(function)), InvocationType: lambdatypes.InvocationTypeEvent, Payload: payload,
	})
	if err != nil {
		f.Log.WarnContext(ctx, "a job is left to the timer", "job", job, "error", err)
	}
}

// repairParks looks at every park that is due, and at a sample of the others for a wake-up that was lost.
func (d *Deployment) repairParks(ctx context.Context) error {
	parks, err := d.engine.parks(ctx, "")
	now, share := time.Now().UnixMilli(), maxParks/float64(len(parks))
	parks = slices.DeleteFunc(parks, func(p parked) bool { return p.Park.Until > now && rand.Float64() > share })
	return errors.Join(err, each(parks, func(p parked) error { return d.engine.callBack(ctx, p) }))
}

type opened struct {
	run.Open
	record journal.Record
}

func (d *Deployment) openRuns(ctx context.Context, prefix string) (open []opened, err error) {
	err = journal.Each(ctx, d.Runs.Journal.Store, journal.Query{Table: run.OpenTable, Prefix: prefix}, func(r journal.Record, o run.Open) error {
		open = append(open, opened{o, r})
		return nil
	})
	return open, err
}

func (d *Deployment) repairRuns(ctx context.Context) error {
	open, err := d.openRuns(ctx, "")
	if err != nil {
		return err
	}
	d.measure(ctx, stack.OpenRuns, len(open), "repairing")
	now := time.Now()
	open = slices.DeleteFunc(open, func(o opened) bool { return o.Due > now.UnixMilli() || now.Sub(o.Since) < grace })
	slices.SortFunc(open, func(a, b opened) int { return cmp.Compare(a.Due, b.Due) })
	return each(open[:min(len(open), maxChecks)], func(o opened) error { return d.revive(ctx, o) })
}

// revive launches a run that has no live execution. One that has is left for
// longer the older it is, up to a quarter of an hour.
func (d *Deployment) revive(ctx context.Context, o opened) error {
	if o.Held {
		return nil
	}
	l := Launch{Run: o.Run, Epoch: o.Epoch}
	if o.Driver != noExecution {
		l.Replaces = o.Driver
		execution, err := d.sfn.DescribeExecution(ctx, &sfn.DescribeExecutionInput{ExecutionArn: &o.Driver})
		if err != nil && !Refused(err, "ExecutionDoesNotExist") {
			return err
		}
		if err == nil && execution.Status == types.ExecutionStatusRunning {
			o.Due = time.Now().Add(min(time.Since(o.Since)/4, 15*time.Minute)).UnixMilli()
			err := journal.Apply(ctx, d.Runs.Journal.Store, o.Change().If(o.record.Value))
			if errors.Is(err, journal.ErrConflict) {
				return nil
			}
			return err
		}
	}
	// The run may have ended, or been handed over, since it was listed.
	if now, err := d.Runs.Journal.Store.Record(ctx, run.OpenTable, o.record.Key); err != nil || string(now) != string(o.record.Value) {
		return err
	}
	if held, err := d.holdIfRestored(ctx, o.Open); held || err != nil {
		return err
	}
	d.measure(ctx, stack.Restarts, 1, "restarting a run that has no live execution", "run", o.Run, "execution", l.Replaces)
	return d.engine.launch(ctx, l)
}

// holdIfRestored holds a run whose execution is gone because the run went on, while its tables were put back from a backup.
func (d *Deployment) holdIfRestored(ctx context.Context, o run.Open) (held bool, err error) {
	r, err := d.Runs.Open(ctx, o.Run)
	if err != nil {
		return false, err
	}
	outdated, err := r.Outdated(ctx)
	if err != nil || !outdated {
		return false, err
	}
	return r.Hold(ctx, o)
}

// expire stops before the next repair begins, which goes on with what is left.
func (d *Deployment) expire(ctx context.Context) error {
	limited, cancel := context.WithTimeout(ctx, expiryTime)
	defer cancel()
	if _, err := d.Runs.Expire(limited, maxExpiries); limited.Err() == nil {
		return err
	}
	return nil
}

// sweep deletes the machines that no open run needs and none has started for a while.
func (d *Deployment) sweep(ctx context.Context, idle time.Duration) error {
	open, err := d.openRuns(ctx, "")
	if err != nil {
		return err
	}
	for pages := sfn.NewListStateMachinesPaginator(d.sfn, &sfn.ListStateMachinesInput{MaxResults: 1000}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return err
		}
		for _, m := range page.StateMachines {
			needed := func(o opened) bool { return strings.Contains(o.Driver, ":"+*m.Name+":") }
			if !strings.HasPrefix(*m.Name, d.MachinePrefix()) || time.Since(*m.CreationDate) < idle || slices.ContainsFunc(open, needed) {
				continue
			}
			latest, err := d.sfn.ListExecutions(ctx, &sfn.ListExecutionsInput{StateMachineArn: m.StateMachineArn, MaxResults: 1})
			if err != nil {
				return err
			}
			if e := latest.Executions; len(e) > 0 && (e[0].Status == types.ExecutionStatusRunning || time.Since(*e[0].StartDate) < idle) {
				continue
			}
			if _, err := d.sfn.DeleteStateMachine(ctx, &sfn.DeleteStateMachineInput{StateMachineArn: m.StateMachineArn}); err != nil {
				return err
			}
			d.Log.InfoContext(ctx, "deleted an unused machine", "machine", *m.Name)
		}
	}
	return nil
}

func (d *Deployment) checkReconciler(ctx context.Context) api.Check {
	last, stored, err := journal.Read[time.Time](ctx, d.Runs.Journal.Store, heartbeatTable, heartbeatKey)
	switch {
	case err != nil:
		return api.Check{Name: "reconciler", Detail: err.Error()}
	case stored == nil:
		return api.Check{Name: "reconciler", Detail: "it has not run yet"}
	}
	age := time.Since(last).Round(time.Second)
	return api.Check{Name: "reconciler", OK: age < 5*time.Minute, Detail: fmt.Sprintf("it runs every minute, and last did %s ago", age)}
}
