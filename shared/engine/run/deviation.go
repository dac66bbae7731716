package run

import (
	"writ/shared/engine/attempt"
	"writ/shared/lang/plan"
)

// deviations says, by their paths, how steps that hold others have gone otherwise than they were written.
type deviations struct {
	// spoiled steps hold a write that failed, fell back, is in doubt, or has met an undo.
	spoiled map[string]bool
	// undoneInside has those of the last kind. Their own undo would undo that write again.
	undoneInside map[string]bool
	// undoBegun has the paths of the undos that have written, by the steps that they reverse.
	undoBegun map[string]string
}

func (r *Reader) deviations(scope *plan.Place, ledger Ledger) deviations {
	d := deviations{spoiled: map[string]bool{}, undoneInside: map[string]bool{}, undoBegun: map[string]string{}}
	for p := range r.failuresUnder(scope.Path) {
		if !p.CleansUp() && r.Plan.WritesInside(p.Node) {
			markAround(p, d.spoiled)
		}
	}
	for _, w := range ledger {
		switch {
		case w.At.InUndo() && w.Remains():
			undo := w.At.UndoAround()
			d.undoBegun[undo.Reversed.Path] = undo.Path
			markAround(undo.Reversed, d.spoiled, d.undoneInside)
		case w.Undone:
			markAround(w.At, d.spoiled, d.undoneInside)
		case w.main && w.Stands() && w.Child == "" && (w.Effect == attempt.MayHave || w.Role == plan.RoleFallback):
			markAround(w.At, d.spoiled)
		}
	}
	return d
}

func markAround(p *plan.Place, sets ...map[string]bool) {
	for outer := p.Outer; outer != nil; outer = outer.Outer {
		for _, set := range sets {
			set[outer.Path] = true
		}
	}
}

// begunAround gives the path of an undo that has written, and is of a step around a place, or is empty.
func (d deviations) begunAround(p *plan.Place) string {
	for outer := p.Outer; outer != nil; outer = outer.Outer {
		if undo := d.undoBegun[outer.Path]; undo != "" {
			return undo
		}
	}
	return ""
}
