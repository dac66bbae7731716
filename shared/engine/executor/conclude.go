package executor

import (
	"cmp"
	"context"

	"writ/shared/engine/entry"
	"writ/shared/engine/run"
	"writ/shared/lang/plan"
	"writ/shared/lang/playbook"
)

// succeed records that a step is done, with its result.
func (t *task) succeed(ctx context.Context, p *plan.Place, result any, b *run.Batch) error {
	return t.conclude(ctx, p, &entry.StepEnd{Status: plan.Succeeded}, entry.Data{Value: result}, b)
}

// conclude records that a step is over for good, along with a batch.
func (t *task) conclude(ctx context.Context, p *plan.Place, end *entry.StepEnd, data entry.Data, b *run.Batch) error {
	b.Unless = append(b.Unless, entry.FailedKey(p.Path, p.Epoch))
	return t.write.Commit(ctx, b.Add(entry.DoneKey(p.Path), end, data))
}

// fail records a failure and, in the same commit, closes the widest scope that it brings down.
func (t *task) fail(ctx context.Context, p *plan.Place, f *failure) error {
	if pass := unwinder(p); pass != nil && p.Kind == playbook.KindCall {
		// A pass of one call has no end of its own at which to do this.
		if err := t.unwind(ctx, pass, f); err != nil {
			return err
		}
	}
	cause, origin := cmp.Or(f.cause, entry.CauseFailed), cmp.Or(f.step, p.Path)
	newEnd := func() *entry.StepEnd { return &entry.StepEnd{Status: plan.Failed, Step: origin, Cause: cause} }
	data := entry.Data{Error: f.message}
	b := run.Unless(f.unless...)
	if p.Continue {
		return t.conclude(ctx, p, newEnd(), data, b)
	}
	b.Unless = append(b.Unless, entry.DoneKey(p.Path))
	b.Add(entry.FailedKey(p.Path, p.Epoch), newEnd(), data)

	scope := p
	for !run.Absorbs(scope) {
		scope = scope.Outer
	}
	passFails := scope.Kind == plan.KindPass && (scope == p || scope.Outer.OneCall())
	closes := !passFails && scope != p && t.read.ClosedAt(scope.Path) == nil
	if passFails {
		b.Add(t.nextFailureKey(scope.Outer), newEnd(), data)
	}
	if closes {
		b.Add(entry.CloseKey(scope.Path, p.Epoch), &entry.Close{Cause: cause, Step: origin}, data)
	}
	if err := t.write.Commit(ctx, b); err != nil {
		return err
	}
	if closes {
		t.read.Wake(ctx)
	}
	return nil
}

// failureOf passes on a failure that is on record.
func (t *task) failureOf(end *entry.StepEnd) *failure {
	return &failure{message: t.read.Data(end).Error, cause: end.Cause, step: end.Step}
}

// interrupted ends a step that was under way when a scope closed. Only the closing
// of its own scope fails it; otherwise it is left as it was, for a resume to go on with.
func (t *task) interrupted(p *plan.Place) error {
	if own := t.read.ClosedAt(p.Path); own != nil && p.Outer != nil {
		return &failure{message: t.read.Data(own).Error, cause: own.Cause, step: own.Step}
	}
	return errStopped
}

// passOn gives the move after a step that is over, having told whoever waits
// for it. It runs at every visit, so a crash in between loses nothing.
func (t *task) passOn(ctx context.Context, p *plan.Place) (move, error) {
	end := t.read.Over(p)
	if end == nil {
		return stop, errChanged
	}
	// What closed the playbook with a return may have died before it woke the other branches.
	if p.Wakes || p.Kind == playbook.KindReturn {
		t.read.Wake(ctx)
	}
	if p.Outer != nil && p.Outer.Join > 0 && p.Reversed == nil {
		if err := t.join(ctx, p.Outer); err != nil {
			return stop, err
		}
	}
	if end.Status == plan.Failed && !p.Continue || end.Status == plan.Succeeded && p.Kind == playbook.KindReturn {
		return stop, nil
	}
	return next, nil
}
