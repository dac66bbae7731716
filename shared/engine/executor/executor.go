// Package executor does one step of a run and answers with a verdict. It keeps
// nothing between tasks: each reads the journal, records every choice before
// acting on it, and starts over if another writer came first. So a task may be
// delivered twice, or to two processes at once, and no harm is done.
package executor

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"writ/shared/connect/model"
	"writ/shared/connect/tools"
	"writ/shared/engine/run"
	"writ/shared/lang/catalog"
	"writ/shared/lang/plan"
)

// Executor answers the Task states of every run's machine.
type Executor struct {
	Runs  *run.Runs
	Tools tools.Caller
	// Models gives an environment's model and embedder; each is nil if it has none.
	Models   func(ctx context.Context, env *catalog.Environment) (model.Model, model.Embedder, error)
	Children Children
	// RunAhead lets a task go on from one call to the write straight after it, or to
	// the run's end, so that the call's answer shares a commit with what follows. The
	// machine then finds that done. On AWS it is off, so that a state is its own step.
	RunAhead bool
}

// Children starts child runs.
type Children interface {
	// StartChild plans and starts the child that a step has recorded, unless it
	// has been started. One of package run's refusals fails the step.
	StartChild(ctx context.Context, t plan.Task) error
}

// visit is one task being done.
type visit struct {
	*run.Snapshot
	x      *Executor
	cursor int
	// from is the scope that the task came with.
	from string
	// after is the step to run ahead from, and ahead is set while that lasts.
	after *plan.Place
	ahead bool
}

// verdict is a plan.Verdict whose At is yet to be filled in.
type verdict struct {
	plan.Verdict
	// into is the pass that a loop enters.
	into *plan.Place
}

func say(word string) verdict { return verdict{Verdict: plan.Verdict{Verdict: word}} }

var (
	next = say(plan.Next)
	stop = say(plan.Stop)
	// again has the state machine ask once more, which renews a Lambda's time.
	again = say(plan.Sleep)
	// redo starts the task over on a fresh reading, without leaving the process.
	redo = say("redo")
	// proceed is no verdict: the helper that gives it has nothing to wait for.
	proceed = verdict{}
)

func (d verdict) is(other verdict) bool { return d.Verdict.Verdict == other.Verdict.Verdict }

// held reports whether a helper's answer has to be passed on.
func (d verdict) held() bool { return !d.is(proceed) }

// Handle does a task. An error means that the machinery failed, and that the
// task should be delivered again; a step that fails is a verdict like any other.
func (x *Executor) Handle(ctx context.Context, t plan.Task) (plan.Verdict, error) {
	if t.Op == plan.OpPark {
		if t.Park == nil {
			return plan.Verdict{}, fmt.Errorf("the task says nothing of what it waits for")
		}
		return plan.Verdict{}, x.Runs.Engine.Park(ctx, t)
	}
	r, err := x.Runs.Open(ctx, t.At.Run)
	if err != nil {
		return plan.Verdict{}, err
	}
	if r.Plan == nil {
		return plan.Verdict{Verdict: plan.Stop, At: t.At}, nil
	}
	p, err := r.Plan.At(t.Node, t.At.Scope, t.At.Epoch)
	if err != nil {
		return plan.Verdict{}, err
	}
	v := &visit{Snapshot: r.Read(ctx, t.At.Epoch), x: x, cursor: t.At.Cursor, from: t.At.Scope}
	do := map[plan.Op]func(*visit, *plan.Place) verdict{
		plan.OpStep: (*visit).step, plan.OpLeave: (*visit).leave, plan.OpUndo: (*visit).settle, plan.OpFinish: (*visit).finish,
	}[t.Op]
	if do == nil {
		return plan.Verdict{}, fmt.Errorf("unknown operation %q", t.Op)
	}
	d := v.repeat(do, p)
	d.At = plan.At{Run: r.ID, Epoch: t.At.Epoch, Scope: p.Scope()}
	if d.into != nil {
		d.At.Scope = d.into.Path
	} else if !d.is(next) && !d.is(stop) {
		d.At.Cursor = v.cursor
	}
	return d.Verdict, v.Err()
}

func (v *visit) repeat(do func(*visit, *plan.Place) verdict, p *plan.Place) verdict {
	for {
		d := do(v, p)
		if v.after != nil && !v.runAhead() {
			d = redo
		}
		stored := v.Flush()
		if v.Err() != nil || stored && !d.is(redo) || v.Fail(v.Ctx.Err()) {
			return d
		}
		v.Refresh()
	}
}

// runAhead reports whether the step that it began from has been recorded as done.
func (v *visit) runAhead() bool {
	first := v.after
	for v.ahead = true; v.after != nil; {
		p := v.after
		if v.after = nil; p.Then != nil {
			v.step(p.Outer.Child(p.Then))
		} else if v.Whole(); v.Closed(p) == nil {
			v.end(p.Outer)
		}
	}
	v.ahead = false
	return v.Flush() && v.Over(first) != nil
}

// commit gives the verdict if the batch is stored, and otherwise starts over.
func (v *visit) commit(b run.Batch, then verdict) verdict {
	if v.Commit(b) {
		return then
	}
	return redo
}

const (
	// longestSleep bounds a Wait state, which nothing can interrupt.
	longestSleep = 5 * time.Second
	longestPark  = 24 * time.Hour
)

// until proceeds once a time has come. Closing a scope of the step cuts the wait short.
func (v *visit) until(p *plan.Place, t time.Time) verdict {
	left := t.Sub(v.Clock.Now())
	switch {
	case left <= 0:
		return proceed
	case left < time.Second:
		v.Flush()
		v.Fail(v.Clock.Sleep(v.Ctx, left))
		return redo
	case left <= longestSleep:
		return sleep(left)
	case v.Header.Dry:
		return v.planned(p)
	}
	return v.park(p, t)
}

func sleep(d time.Duration) verdict {
	return verdict{Verdict: plan.Verdict{Verdict: plan.Sleep, Seconds: int(d / time.Second)}}
}

// park waits for any of the entries, for a time if it is not zero, or for a
// scope of the step to close or run out of time.
func (v *visit) park(p *plan.Place, until time.Time, keys ...string) verdict {
	return v.parkOn(p, until, watches(keys...))
}

func (v *visit) parkOn(p *plan.Place, until time.Time, watch []plan.Watch) verdict {
	now := v.Clock.Now()
	limits := []time.Time{now.Add(longestPark), until}
	if v.Closed(p) == nil {
		_, deadline := v.deadline(p)
		limits, watch = append(limits, deadline), slices.Concat(watch, watches(run.CloseKeys(p)...))
	}
	until = slices.MinFunc(slices.DeleteFunc(limits, time.Time.IsZero), time.Time.Compare)
	return verdict{Verdict: plan.Verdict{
		Verdict: plan.Parks, Seconds: max(1, int(math.Ceil(until.Sub(now).Seconds()))),
		Park: &plan.Park{Until: until.UnixMilli() + 1, Watch: watch},
	}}
}

func watches(keys ...string) []plan.Watch {
	watch := make([]plan.Watch, len(keys))
	for i, key := range keys {
		watch[i].Key = key
	}
	return watch
}

// await shows what a step waits for, and parks it.
func (v *visit) await(p *plan.Place, w run.Wait) verdict {
	d := v.parkOn(p, w.Until, w.EndedBy)
	// A step whose undo waits is over already.
	if w.Path, w.EndedBy = p.Path, d.Park.Watch; v.Over(p) == nil {
		w.EndedBy = slices.Concat(w.EndedBy, watches(run.Key(p.Path, run.KindDone), run.Key(p.Path, run.KindFailed, p.Epoch)))
	}
	v.Announce(w)
	return d
}

// planned ends a dry run, which has come to something that it may not do.
func (v *visit) planned(p *plan.Place) verdict {
	v.Close("", run.Facts{Status: run.Planned, Step: p.Path}, run.Data{})
	return stop
}
