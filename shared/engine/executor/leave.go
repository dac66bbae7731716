package executor

import (
	"context"
	"fmt"
	"time"

	"writ/shared/engine/entry"
	"writ/shared/engine/run"
	"writ/shared/lang/plan"
)

// leave ends a step whose block has been walked.
func (t *task) leave(ctx context.Context, p *plan.Place) (move, error) {
	t.prefetch(p)
	var err error
	if t.read.Over(p) == nil {
		err = t.endBlock(ctx, p)
	}
	m, err := t.wrapUp(ctx, p, next, err)
	if err != nil {
		return m, err
	}
	return m, t.unlock(ctx, p)
}

func (t *task) endBlock(ctx context.Context, p *plan.Place) error {
	start := t.read.Chosen(p)
	if start == nil {
		return errStopped
	}
	end, data, verdict := t.judge(p, start.Branch)
	// A playbook with a finally has done this before that.
	if p.Finally == nil {
		if err := t.unwind(ctx, p, verdict); err != nil {
			return err
		}
	}
	switch {
	case verdict != nil:
		return verdict
	case t.isUnwinding(p):
		return errStopped
	case p.Verify != nil:
		// This is an undo of several steps.
		if err := t.verify(ctx, p.Site(plan.RoleCall, nil), nil, t.lastEnd(p.Children(start.Branch))); err != nil {
			return err
		}
	case p.Reversed != nil:
		if failed := t.read.LeftUndone(p); failed != nil {
			return failf("it went on after step %s failed: %s; once you have seen to that, resolve %s as done",
				failed.Step, t.read.Data(failed).Error, p.Path)
		}
	}
	return t.conclude(ctx, p, end, data, run.Unless(t.unlessUnwinding(p)...))
}

// judge says how a step with a block has gone: it gives its end, a *failure or errStopped. It records nothing.
func (t *task) judge(p *plan.Place, block int) (*entry.StepEnd, entry.Data, error) {
	steps, own := t.tally(p, block), t.read.ClosedAt(p.Path)
	if p.Finally != nil && steps.failure == nil {
		if end := t.read.Over(p.Child(p.Finally)); end != nil && end.Status == plan.Failed {
			steps.failure = end
		}
	}
	var verdict error
	switch {
	case p.Join > 0 && steps.succeeded >= p.Join:
	case own != nil && own.Cause != entry.CauseReturned && own.Cause != entry.CauseJoined:
		verdict = t.interrupted(p)
	case p.Join > 0 && steps.succeeded+steps.pending < p.Join:
		verdict = t.joinFailure(p, steps)
	case p.Join == 0 && steps.failure != nil:
		verdict = t.failureOf(steps.failure)
	case own != nil && own.Cause == entry.CauseReturned:
		return &entry.StepEnd{Status: plan.Succeeded, From: own.From}, entry.Data{}, nil
	case steps.pending > 0 || t.returnedFrom(p):
		verdict = errStopped
	}
	if verdict != nil {
		return nil, entry.Data{}, verdict
	}
	return t.success(p, block)
}

// success evaluates what comes at the end of a block: a playbook's outputs, or a loop's until.
func (t *task) success(p *plan.Place, block int) (end *entry.StepEnd, data entry.Data, err error) {
	end = &entry.StepEnd{Status: plan.Succeeded, Branch: block}
	if p.Playbook != nil {
		data.Value, err = t.eval(p.Inside(), p.Playbook.Outputs)
	} else if p.Kind == plan.KindPass && p.Outer.Loop != nil {
		end.Last, err = t.holds(p.Inside(), p.Outer.Loop.Until)
	}
	if err != nil {
		return nil, data, failf("%s", t.concealAll(p.Inside(), err.Error()))
	}
	return end, data, nil
}

// returnedFrom reports whether a return has ended the playbook around a loop's
// pass, whose until is then beside the point.
func (t *task) returnedFrom(p *plan.Place) bool {
	if p.Kind != plan.KindPass || p.Outer.Loop == nil {
		return false
	}
	closed := t.read.Closed(p)
	return closed != nil && closed.Cause == entry.CauseReturned
}

// tally is how the steps of a block stand.
type tally struct {
	succeeded, pending int
	// failure is the earliest among those that did not say to continue.
	failure *entry.StepEnd
}

func (t *task) tally(p *plan.Place, block int) (steps tally) {
	children := p.Children(block)
	var keys []entry.Key
	for _, child := range children {
		keys = append(keys, run.EndKeys(child)...)
	}
	t.read.Load(keys...)
	for _, child := range children {
		switch end := t.read.Over(child); {
		case end == nil:
			steps.pending++
		case end.Status == plan.Succeeded:
			steps.succeeded++
		case end.Status == plan.Failed && !child.Continue && (steps.failure == nil || end.At.Before(steps.failure.At)):
			steps.failure = end
		}
	}
	return steps
}

// lastEnd gives the time at which the last of some steps ended.
func (t *task) lastEnd(steps []*plan.Place) (last time.Time) {
	for _, p := range steps {
		if end := t.read.Over(p); end != nil && end.At.After(last) {
			last = end.At
		}
	}
	return last
}

// join closes a parallel list once enough of its steps have succeeded, or too few still can.
func (t *task) join(ctx context.Context, p *plan.Place) error {
	t.read.Refresh()
	steps := t.tally(p, 0)
	decided := steps.succeeded >= p.Join || steps.succeeded+steps.pending < p.Join
	if !decided || steps.pending == 0 || t.read.Closed(p) != nil {
		return nil
	}
	return t.closeOnce(ctx, p.Path, &entry.Close{Cause: entry.CauseJoined}, "")
}

func (t *task) joinFailure(p *plan.Place, steps tally) *failure {
	f := failf("%d of its steps had to succeed, and %d did", p.Join, steps.succeeded)
	if steps.failure != nil {
		f.message += fmt.Sprintf("; %s: %s", steps.failure.Step, t.read.Data(steps.failure).Error)
	}
	return f
}
