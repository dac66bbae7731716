package executor

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"writ/shared/lang/plan"
)

// The functions here take a step to its end inside one task, in place of the state
// machine. That is how undos run, and the passes of a foreach of one call.

// walkPatiently is walk, but sleeps through short pauses while the task has time.
func (t *task) walkPatiently(ctx context.Context, p *plan.Place) error {
	for {
		_, err := t.walk(ctx, p)
		wait, paused := errors.AsType[*pause](err)
		if !paused || wait.park != nil || wait.seconds == 0 {
			return err
		}
		length := time.Duration(wait.seconds) * time.Second
		if !hasTime(ctx, length) {
			return err
		}
		if err := t.x.Runs.Clock.Sleep(ctx, length); err != nil {
			return err
		}
		t.read.Refresh()
	}
}

// walk takes a step, and all inside it, as far as it can go now. It gives next or stop.
func (t *task) walk(ctx context.Context, p *plan.Place) (move, error) {
	at := &position{}
	for {
		m, err := t.do(ctx, plan.OpStep, p, at)
		if err != nil || !m.enters {
			return m, err
		}
		if m.into == nil {
			return t.walkInside(ctx, p, m.block)
		}
		if _, err := t.walkInside(ctx, m.into, m.block); err != nil {
			return stop, err
		}
		at.from = m.into.Path
	}
}

// walkInside takes a block's steps one at a time. While one waits, those that do not need it go on.
func (t *task) walkInside(ctx context.Context, p *plan.Place, block int) (move, error) {
	var waits *pause
	passed := map[*plan.Node]bool{}
	for _, child := range p.InOrder(block) {
		if slices.ContainsFunc(child.After, func(i int) bool { return !passed[p.Blocks[block][i]] }) {
			continue
		}
		m, err := t.walk(ctx, child)
		wait, paused := errors.AsType[*pause](err)
		if err != nil && !paused {
			return stop, err
		}
		waits = waits.or(wait)
		passed[child.Node] = err == nil && m.is(next)
	}
	if waits != nil {
		return stop, waits
	}
	if p.Finally != nil {
		if _, err := t.walk(ctx, p.Child(p.Finally)); err != nil {
			return stop, err
		}
	}
	return t.do(ctx, plan.OpLeave, p, &position{})
}

// walkPasses works through passes of a foreach, as many at once as that allows.
// A pass that has to wait keeps its worker, as it would keep its place in a Map.
func (t *task) walkPasses(ctx context.Context, p *plan.Place, passes []*plan.Place) error {
	if err := t.write.Flush(ctx); err != nil {
		return err
	}
	var taken atomic.Int64
	var workers sync.WaitGroup
	stopped := make([]error, min(p.Width(), len(passes)))
	for worker := range stopped {
		workers.Go(func() {
			defer recoverInto(&stopped[worker])
			for stopped[worker] == nil {
				i := int(taken.Add(1)) - 1
				if i >= len(passes) {
					return
				}
				own := t.x.newTask(t.read.Read(ctx, p.Epoch))
				own.undoing = t.undoing
				stopped[worker] = own.walkPass(ctx, passes[i])
			}
		})
	}
	workers.Wait()
	t.read.Refresh()

	var waits *pause
	for _, err := range stopped {
		wait, paused := errors.AsType[*pause](err)
		if err != nil && !paused {
			return err
		}
		waits = waits.or(wait)
	}
	if waits != nil {
		return waits
	}
	return nil
}

func (t *task) walkPass(ctx context.Context, pass *plan.Place) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if !pass.Outer.OneCall() {
		return t.walkPatiently(ctx, pass)
	}
	call := pass.Inside()
	t.prefetch(call, t.haltKey(pass.Outer))
	if t.halted(pass.Outer) && !t.passBegun(pass) {
		return t.read.Err()
	}
	return t.walkPatiently(ctx, call)
}
