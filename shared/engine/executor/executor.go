// Package executor does one step of a run and answers with a verdict. It keeps
// nothing between tasks: each reads the journal, records every choice before
// acting on it, and starts over if another writer came first. So a task may be
// delivered twice, or to two processes at once, and no harm is done.
//
// A function here returns nil when its part of the work is done. Otherwise the
// type of its error says what comes next, as signal.go lists.
package executor

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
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

// Handle does a task. An error means that the machinery failed, and that the
// task should be delivered again; a step that fails is a verdict like any other.
func (x *Executor) Handle(ctx context.Context, given plan.Task) (verdict plan.Verdict, err error) {
	defer recoverInto(&err)
	if given.Op == plan.OpPark {
		if given.Park == nil {
			return verdict, errors.New("the task says nothing of what it waits for")
		}
		return verdict, x.Runs.Engine.Park(ctx, given)
	}
	r, err := x.Runs.Open(ctx, given.At.Run)
	if err != nil {
		return verdict, err
	}
	if r.Plan == nil {
		return plan.Verdict{Verdict: plan.Stop, At: given.At}, nil
	}
	p, err := r.Plan.At(given.Node, given.At.Scope, given.At.Epoch)
	if err != nil {
		return verdict, err
	}
	t := x.newTask(r.Read(ctx, given.At.Epoch))
	at := &position{cursor: given.At.Cursor, from: given.At.Scope}
	m, err := t.do(ctx, given.Op, p, at)
	if wait, ok := errors.AsType[*pause](err); ok {
		m, err = wait.move(), nil
	}

	verdict = m.Verdict
	verdict.At = plan.At{Run: r.ID, Epoch: given.At.Epoch, Scope: p.Scope()}
	switch {
	case m.into != nil:
		verdict.At.Scope = m.into.Path
	case !m.is(next) && !m.is(stop):
		verdict.At.Cursor = at.cursor
	}
	return verdict, err
}

// recoverInto turns a panic into the error of one task, so that other runs go on.
func recoverInto(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("a fault in Writ: %v\n%s", cause, debug.Stack())
	}
}

// task is one goroutine's work on a run.
type task struct {
	x     *Executor
	read  *run.Reader
	write run.Writer
	// undoing is set while the task works on an undo.
	undoing *undoing
	// aheadFrom is the step to run ahead from, and ahead is set while that lasts.
	aheadFrom *plan.Place
	ahead     bool
}

func (x *Executor) newTask(read *run.Reader) *task {
	return &task{x: x, read: read, write: read.Writer()}
}

func (t *task) now() time.Time { return t.x.Runs.Clock.Now() }

// position is what a step that repeats carries from one task to the next. It only saves reads.
type position struct {
	// cursor is where a foreach goes on.
	cursor int
	// from is the pass of a loop that has just been left.
	from string
}

// do carries an operation out, and starts it over for as long as another writer
// comes first. Its error is a *pause, or a fault of the machinery.
func (t *task) do(ctx context.Context, op plan.Op, p *plan.Place, at *position) (move, error) {
	for {
		m, err := t.once(ctx, op, p, at)
		if t.aheadFrom != nil {
			err = t.runAhead(ctx)
		}
		// Whatever came of the operation rests on its staged entries, and on its reading.
		if flushed := t.write.Flush(ctx); flushed != nil {
			err = flushed
		}
		if t.read.Err() != nil {
			return m, t.read.Err()
		}
		if !startsOver(err) {
			return m, err
		}
		if ctx.Err() != nil {
			return m, ctx.Err()
		}
		t.read.Refresh()
	}
}

func (t *task) once(ctx context.Context, op plan.Op, p *plan.Place, at *position) (move, error) {
	switch op {
	case plan.OpStep:
		return t.step(ctx, p, at)
	case plan.OpLeave:
		return t.leave(ctx, p)
	case plan.OpFinish:
		return next, t.finish(ctx, p)
	case plan.OpPark:
	}
	return stop, fmt.Errorf("unknown operation %q", op)
}

// runAhead goes on from a call whose end is staged. Whatever the later steps have
// to wait for, they find again when the machine comes to them.
func (t *task) runAhead(ctx context.Context) error {
	first := t.aheadFrom
	t.ahead = true
	defer func() { t.ahead, t.aheadFrom = false, nil }()
	var err error
	for t.aheadFrom != nil && err == nil {
		p := t.aheadFrom
		t.aheadFrom = nil
		if p.Then != nil {
			_, err = t.step(ctx, p.Outer.Child(p.Then), &position{})
			continue
		}
		t.read.LoadAll()
		if t.read.Closed(p) == nil {
			err = t.end(ctx, p.Outer)
		}
	}
	if _, paused := errors.AsType[*pause](err); err != nil && !paused && !startsOver(err) {
		return err
	}
	if err := t.write.Flush(ctx); err != nil {
		return err
	}
	if t.read.Over(first) == nil {
		return errChanged
	}
	return nil
}
