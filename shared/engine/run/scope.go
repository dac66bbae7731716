package run

import (
	"context"

	"writ/shared/engine/entry"
	"writ/shared/lang/plan"
	"writ/shared/lang/playbook"
)

// Scopes gives the places, innermost first, whose closing stops a step. The
// step's own comes first if it can close. Nothing outside a finally or an undo stops it.
func Scopes(p *plan.Place) (scopes []*plan.Place) {
	for ; p != nil; p = p.Outer {
		closes := p.Playbook != nil || p.Join > 0 || p.Timeout > 0 && p.Kind != playbook.KindCall
		if holdsSteps(p) && Absorbs(p) || closes || standsAlone(p) {
			scopes = append(scopes, p)
		}
		if standsAlone(p) {
			break
		}
	}
	return scopes
}

func standsAlone(p *plan.Place) bool { return p.Kind == plan.KindFinally || p.Reversed != nil }

func holdsSteps(p *plan.Place) bool {
	return p.Pass != nil || len(p.Blocks) > 0 && !p.Parent.OneCall()
}

// Absorbs reports whether a failure at or inside a place goes no further by
// itself: something around it decides what the failure means.
func Absorbs(p *plan.Place) bool {
	return p.Outer == nil || standsAlone(p) || p.Tolerated() || p.Outer.Kind == playbook.KindForeach
}

// CloseKeys gives the keys of the entries that would stop a step.
func CloseKeys(p *plan.Place) []entry.Key {
	scopes := Scopes(p)
	keys := make([]entry.Key, len(scopes))
	for i, scope := range scopes {
		keys[i] = entry.CloseKey(scope.Path, p.Epoch)
	}
	return keys
}

// Closings gives the entries that stop a step, innermost first.
func (r *Reader) Closings(p *plan.Place) (closings []*entry.Close) {
	keys := CloseKeys(p)
	r.Load(keys...)
	for _, key := range keys {
		if closed := Get[*entry.Close](r, key); closed != nil {
			closings = append(closings, closed)
		}
	}
	return closings
}

// Closed gives the innermost entry that stops a step, or nil.
func (r *Reader) Closed(p *plan.Place) *entry.Close {
	if closings := r.Closings(p); len(closings) > 0 {
		return closings[0]
	}
	return nil
}

// ClosedAt gives the entry that closed the very scope at a path, or nil. The run's path is empty.
func (r *Reader) ClosedAt(scope string) *entry.Close {
	return Get[*entry.Close](r, entry.CloseKey(scope, r.Epoch))
}

// RunClosing gives what decides how the run ends, or nil. That is what closed it, unless
// a return did so, and a step that was under way has failed since.
func (r *Reader) RunClosing() *entry.Close {
	closed := r.ClosedAt("")
	failure := r.failureAfterReturn(closed)
	if failure == nil {
		return closed
	}
	failed := &entry.Close{Cause: failure.Cause, Step: failure.Step}
	failed.Key, failed.At, failed.Stored = failure.Key, failure.At, failure.Stored
	return failed
}

// failureAfterReturn gives the end of a step that has failed its playbook, if the closing is a return from that.
func (r *Reader) failureAfterReturn(closed *entry.Close) *entry.StepEnd {
	if closed == nil || closed.Cause != entry.CauseReturned {
		return nil
	}
	scope := r.Plan.Top(r.Epoch)
	if path := closed.Key.Parts().Path; path != "" {
		scope = r.Find(path)
	}
	if scope == nil || r.overForGood(scope) {
		return nil
	}
	for _, step := range scope.Children(0) {
		if end := r.Over(step); end != nil && end.Status == plan.Failed && !step.Continue {
			return end
		}
	}
	return nil
}

// Close stops anything new from starting inside a scope, and wakes what is parked there.
func (w Writer) Close(ctx context.Context, scope string, closing *entry.Close, message string) error {
	b := Unless(entry.EndKey(w.read.Epoch))
	b.Add(entry.CloseKey(scope, w.read.Epoch), closing, entry.Data{Error: message})
	if err := w.Commit(ctx, b); err != nil {
		return err
	}
	w.read.Wake(ctx)
	return nil
}
