package run

import (
	"writ/shared/engine/entry"
	"writ/shared/lang/plan"
)

// Tolerated counts the failures that a run has gone on after. Succeeded says whether the run itself did.
func (r *Reader) Tolerated(succeeded bool) (t entry.Tolerated) {
	foreaches := map[string]bool{}
	writeFailed := false
	for _, e := range r.List("") {
		switch e := e.(type) {
		case *entry.Outcome:
			writeFailed = writeFailed || e.Writes() && e.Delivery != entry.Answered
		case *entry.StepEnd:
			t.Add(e.Tolerated)
			if e.Status != plan.Failed {
				continue
			}
			p := r.toleratedAt(e, succeeded)
			if p == nil {
				continue
			}
			if p.Kind != plan.KindPass || p.Outer.Foreach == nil {
				t.Steps++
				continue
			}
			t.Passes++
			if start := r.Chosen(p.Outer); start != nil && !foreaches[p.Outer.Path] {
				foreaches[p.Outer.Path] = true
				t.AllPasses += start.Items
			}
		}
	}
	if writeFailed {
		t.Attempts += len(r.Ledger().Where(r.isSurplus))
	}
	return t
}

// toleratedAt gives the place of a step or pass that failed, if the failure went no further.
func (r *Reader) toleratedAt(failure *entry.StepEnd, runSucceeded bool) *plan.Place {
	parts := failure.Key.Parts()
	if parts.Kind == entry.KindFailure {
		// It repeats the end of a pass.
		return nil
	}
	p := r.Find(parts.Path)
	switch {
	case p == nil || p.InUndo():
		return nil
	case parts.Kind == entry.KindDone:
		return p
	case p.Outer.Parent.OneCall():
		p = p.Outer
	}
	for outer := p.Outer; outer.Outer != nil; outer = outer.Outer {
		then := *outer
		then.Epoch = failure.Epoch
		if end := r.Over(&then); end != nil {
			if end.Status == plan.Succeeded && end.Epoch == failure.Epoch {
				return p
			}
			return nil
		}
	}
	// Nothing around it has ended, but perhaps the run.
	underWay := r.Ended() == nil && r.Closed(p.Outer) == nil && r.allowsFailures(p.Outer)
	if failure.Epoch == r.AsLastWalked(p).Epoch && (runSucceeded || underWay) {
		return p
	}
	return nil
}

// LeftUndone gives the first failure that an undo went on after, if that may have cost it a write, or nil.
// Such an undo has not done all its work. The branches of a join are another matter: it needs only some.
func (r *Reader) LeftUndone(undo *plan.Place) (first *entry.StepEnd) {
	entries := r.List(undo.Path + ".")
	leftOut := r.leftWritesOut(undo, entries)
	for _, e := range entries {
		end, isEnd := e.(*entry.StepEnd)
		if !isEnd || end.Status != plan.Failed || first != nil && first.At.Before(end.At) {
			continue
		}
		p := r.Find(end.Key.Parts().Path)
		if p == nil || r.Status(r.AsLastWalked(p)) != plan.Failed || !leftOut && !r.Plan.WritesInside(p.Node) {
			continue
		}
		for p.Reversed == nil && (p.Outer.Join == 0 || leftOut) {
			p = p.Outer
		}
		if p.Reversed != nil {
			first = end
		}
	}
	return first
}

// leftWritesOut reports whether an undo with these entries skipped any of its writes, or made none of them.
func (r *Reader) leftWritesOut(undo *plan.Place, entries []entry.Entry) bool {
	wrote := false
	for _, e := range entries {
		switch e := e.(type) {
		case *entry.Claim:
			wrote = true
		case *entry.StepEnd:
			if p := r.Find(e.Key.Parts().Path); e.Status == plan.Skipped && p != nil && r.Plan.WritesInside(p.Node) {
				return true
			}
		}
	}
	return !wrote && r.Plan.WritesInside(undo.Node)
}

func (r *Reader) allowsFailures(p *plan.Place) bool {
	start := r.Chosen(p)
	return p.Join > 0 || start != nil && start.MaxFailures > 0
}

// isSurplus reports whether a write remains although another attempt did its step.
func (r *Reader) isSurplus(w *Write) bool {
	end := r.Over(w.At)
	if !w.Remains() || w.At.InUndo() || end == nil || end.Status != plan.Succeeded {
		return false
	}
	if w.Child != "" {
		return w.Child != end.Child
	}
	answer := end.From.Parts()
	if answer.Path != w.Path() {
		return true
	}
	// The attempts of an idempotent tool are one change.
	return answer.Number != w.Number && !r.idempotent(w)
}

func (r *Reader) idempotent(w *Write) bool {
	call := w.At.CallAs(w.Role)
	tool, err := r.Catalog.Tool(call.Server, call.Tool)
	return err == nil && tool.Idempotent
}

// LeftBehind gives the writes that stand and were not meant to, in a run with a
// status. In one that succeeded, they are those of its tolerated failures.
func (r *Reader) LeftBehind(status string) Ledger {
	standing := r.Ledger().Where((*Write).Stands)
	if status != Succeeded {
		return standing
	}
	return standing.Where(func(w *Write) bool {
		if r.isSurplus(w) {
			return true
		}
		for p := w.At; p.Outer != nil; p = p.Outer {
			if r.Status(r.AsLastWalked(p)) == plan.Failed {
				return true
			}
		}
		end := r.Over(w.At)
		return end != nil && end.Tolerated != entry.Tolerated{}
	})
}
