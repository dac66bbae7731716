package driver

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"writ/shared/base/journal"
	"writ/shared/engine/run"
	"writ/shared/lang/asl"
	"writ/shared/lang/plan"
)

// retryAfter is the pause before a walk that failed is begun again.
const retryAfter = 30 * time.Second

// walk is one execution of a run's machine.
type walk struct {
	d         *Driver
	r         *run.Run
	epoch     int
	key       string
	execution asl.Execution
	ctx       context.Context
	cancel    context.CancelFunc

	// mu is held while the walk decides to let go, so no wake-up falls in between.
	mu       sync.Mutex
	parked   map[string]plan.Park
	released bool
}

func newWalk(d *Driver, r *run.Run, epoch int) *walk {
	w := &walk{d: d, r: r, epoch: epoch, key: run.OpenKey(r.ID, epoch), parked: map[string]plan.Park{}}
	w.ctx, w.cancel = context.WithCancel(d.Runs.Life)
	w.execution = asl.Execution{ID: w.key, Sleep: d.Runs.Clock.Sleep, Idle: w.rest, Invoke: func(ctx context.Context, payload map[string]any) (any, error) {
		verdict, err := d.Handle(ctx, plan.TaskOf(payload))
		if err != nil && ctx.Err() == nil {
			d.Runs.Log.Warn("a step will be tried again", "run", r.ID, "error", err)
		}
		return verdict.Data(), err
	}}
	return w
}

func (w *walk) run() {
	defer w.d.finished(w)
	defer w.cancel()
	if w.r.Plan == nil {
		// Only a run that has ended can have lost its plan.
		if err := w.r.Read(w.ctx, w.epoch).Writer().WindUp(w.ctx); err != nil {
			w.stall(err)
		}
		return
	}
	err := w.d.Store.Hold(w.ctx, w.r.ID)
	if err == nil {
		err = w.execution.Run(w.ctx, w.r.Plan.Machine(), map[string]any{"at": plan.At{Run: w.r.ID, Epoch: w.epoch}})
	}
	if err != nil {
		w.stall(err)
	}
}

// stall puts aside a run whose machine has failed, to be tried again later.
func (w *walk) stall(cause error) {
	if w.ctx.Err() != nil {
		return
	}
	err := fmt.Errorf("run %s cannot go on for now: %w", w.r.ID, cause)
	w.d.Runs.Log.Error("a run is stalled", "run", w.r.ID, "error", err)
	if w.d.Stalled != nil {
		w.d.Stalled(err)
	}
	// The run stays this process's until it can say otherwise, as it cannot with a full disk.
	for w.ctx.Err() == nil {
		w.mu.Lock()
		clear(w.parked)
		err := w.release(w.d.Runs.Clock.Now().Add(retryAfter).UnixMilli(), stallReason(cause), func() bool { return true })
		w.mu.Unlock()
		if err != nil {
			_ = run.RealClock{}.Sleep(w.ctx, time.Second)
		}
	}
}

func (w *walk) park(ctx context.Context, token string, p plan.Park) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.parked[token] = p
	return w.callBack(ctx, token)
}

func (w *walk) callBack(ctx context.Context, token string) error {
	over, err := w.d.Runs.Over(ctx, w.r.ID, w.parked[token])
	if over {
		delete(w.parked, token)
		w.execution.Send(token)
	}
	return err
}

func (w *walk) callAllBack(ctx context.Context) (err error) {
	for token := range w.parked {
		err = errors.Join(err, w.callBack(ctx, token))
	}
	return err
}

// wake reports false if the walk has let go of the run.
func (w *walk) wake(ctx context.Context) (driven bool, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.released {
		return false, nil
	}
	return true, w.callAllBack(ctx)
}

// rest lets go of a run whose every branch is parked.
func (w *walk) rest() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.d.Store.Release(w.r.ID)
	due := int64(math.MaxInt64)
	for _, p := range w.parked {
		due = min(due, p.Until)
	}
	err := w.release(due, "", func() bool { return w.callAllBack(w.ctx) == nil && w.execution.IsIdle() })
	if err != nil && w.ctx.Err() == nil {
		w.d.Runs.Log.Warn("a waiting run stays in memory", "run", w.r.ID, "error", err)
	}
}

// release reads the open record before it asks whether to let go, so a wake-up
// from another process either is seen or makes the write conflict.
func (w *walk) release(due int64, stalled string, still func() bool) error {
	for !w.released {
		o, stored, err := journal.Read[run.Open](w.ctx, w.d.Store, run.OpenTable, w.key)
		if err != nil || !still() {
			return err
		}
		o.Driver, o.Due, o.Stalled = "", due, stalled
		if stored != nil {
			err = journal.Apply(w.ctx, w.d.Store, o.Change().If(stored))
		}
		if err == nil {
			w.released = true
			w.d.drop(w)
			w.cancel()
		} else if !errors.Is(err, journal.ErrConflict) {
			return err
		}
	}
	return nil
}
