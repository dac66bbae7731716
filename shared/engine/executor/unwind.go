package executor

import (
	"context"
	"slices"

	"writ/shared/engine/entry"
	"writ/shared/engine/run"
	"writ/shared/lang/plan"
	"writ/shared/lang/playbook"
)

// unwinder gives the scope whose own undos the task for a place would see to, or
// nil. That is the place itself or, for the one call of a foreach, its pass.
func unwinder(p *plan.Place) *plan.Place {
	if p.Kind == playbook.KindCall && !p.Continue && p.Reversed == nil && p.Outer.Parent.OneCall() {
		p = p.Outer
	}
	if !p.MayUnwind() || p.CleansUp() {
		return nil
	}
	return p
}

func (t *task) isUnwinding(p *plan.Place) bool {
	return unwinder(p) != nil && t.read.Has(entry.UnwindingKey(p.Path, p.Epoch))
}

// unlessUnwinding gives the condition that keeps a scope from going on as if it were
// not undoing its writes, when another task has just decided that it is.
func (t *task) unlessUnwinding(p *plan.Place) []entry.Key {
	if unwinder(p) == nil || t.isUnwinding(p) {
		return nil
	}
	return []entry.Key{entry.UnwindingKey(p.Path, p.Epoch)}
}

// unwind undoes the writes of a scope inside the run, if it owes that. The verdict is
// how the scope has gone: nil, errStopped or a *failure.
func (t *task) unwind(ctx context.Context, p *plan.Place, verdict error) error {
	if unwinder(p) == nil {
		return nil
	}
	if !t.isUnwinding(p) {
		if !t.owesUndo(p, verdict) || !t.read.LedgerOf(p).Any((*run.Write).Remains) {
			return nil
		}
		if err := t.beginUnwinding(ctx, p, verdict); err != nil {
			return err
		}
	}
	return t.rollBack(ctx, p)
}

func (t *task) owesUndo(p *plan.Place, verdict error) bool {
	asked := t.askedToUndo() != nil
	if closed := t.read.ClosedAt(""); closed != nil && closed.Cause == entry.CauseCancelled && !asked {
		return false
	}
	if !asked && run.OptsOut(p) != "" {
		return false
	}
	if isFailure(verdict) {
		return p.Kind != plan.KindPass || p.Outer.Tolerated() || t.read.AllowsFailures(p.Outer)
	}

	// The scope has not failed, but something further out may be about to undo it.
	doomed := asked || slices.ContainsFunc(t.read.Closings(p), func(c *entry.Close) bool { return c.Cause.IsFailure() })
	if verdict == nil {
		// It has to come before a finally, unless the playbook as a whole has an undo.
		return doomed && p.Finally != nil && p.Undo == nil && !p.UndoNone
	}
	return doomed && (p.EndsWithCleanup() || p.Kind == plan.KindPass && p.Outer.Tolerated())
}

// askedToUndo gives the closing in which a person asked for the run's writes to be undone, or nil.
func (t *task) askedToUndo() *entry.Close {
	if closed := t.read.ClosedAt(""); closed != nil && closed.Undo {
		return closed
	}
	return nil
}

// beginUnwinding records the decision, unless another task has gone on without it.
func (t *task) beginUnwinding(ctx context.Context, p *plan.Place, verdict error) error {
	b := run.Unless(run.EndKeys(p)...)
	if p.Outer.OneCall() {
		b.Unless = slices.Concat(run.EndKeys(p.Inside()), t.nextClaims(p.Inside()))
	}
	if p.Finally != nil {
		finally := p.Child(p.Finally)
		b.Unless = append(b.Unless, run.StartKey(finally), entry.DoneKey(finally.Path))
	}
	if slices.ContainsFunc(b.Unless, t.read.Has) {
		// This task was delivered late.
		return errStopped
	}
	var data entry.Data
	if isFailure(verdict) {
		data.Error = verdict.Error()
	}
	return t.write.Commit(ctx, b.Add(entry.UnwindingKey(p.Path, p.Epoch), &entry.Mark{}, data))
}
