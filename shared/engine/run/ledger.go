package run

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"writ/shared/engine/attempt"
	"writ/shared/engine/entry"
	"writ/shared/lang/plan"
)

// Write is a line of the ledger: one attempt of a write, or the start of a child run.
type Write struct {
	At *plan.Place
	// Role is call or fallback.
	Role plan.Role
	// Number counts the attempts in that role from zero.
	Number  int
	Attempt attempt.Attempt
	// Child is the id of a child run, which has no Attempt.
	Child string
	Time  time.Time

	Effect attempt.Effect
	// Repeat marks an attempt of an idempotent tool for which another attempt
	// stands. Together they are one change, with one undo.
	Repeat bool
	Undone bool
	// Kept marks a write that is not meant to be undone: it says undo: none, or is part of a finally or an undo.
	Kept bool

	// main marks the attempt whose undo has the plain path. That of any other has its number.
	main bool
	// echo marks an attempt of an idempotent tool that came after one which may have
	// written. Its result may tell of that attempt's work, and not of how things were before.
	echo bool
	// echoed marks one after which another attempt gave the step its result.
	echoed bool
}

// Remains reports whether the write has left a change on its target, or may have.
func (w *Write) Remains() bool { return w.Effect != attempt.None && !w.Repeat && !w.Undone }

// Stands reports whether the write keeps its run from counting as rolled back.
func (w *Write) Stands() bool { return w.Remains() && !w.Kept }

// Path names the call.
func (w *Write) Path() string { return plan.SitePath(w.At.Path, w.Role) }

// ownUndo gives the place of the undo that is written with the call, or nil.
func (w *Write) ownUndo(result any) *plan.Place {
	undo := w.At.UndoAt(w.Role, result)
	if undo == nil || w.main {
		return undo
	}
	return undo.ForAttempt(w.Number)
}

// isPlanned reports whether the write is what its step was written to do: neither an extra attempt nor a fallback.
func (w *Write) isPlanned() bool { return w.main && w.Role == plan.RoleCall }

// undoPaths gives the paths of all the undos that would reverse the write: its own, and those
// of steps around it. Unless it is safe after errors, one of those reverses only what was planned.
func (w *Write) undoPaths() (paths []string) {
	if own := w.ownUndo(nil); own != nil {
		paths = append(paths, own.Path)
	}
	for outer := w.At.Outer; outer != nil; outer = outer.Outer {
		if undo := outer.UndoAt(plan.RoleCall, nil); undo != nil && (w.isPlanned() || undo.AfterError) {
			paths = append(paths, undo.Path)
		}
	}
	return paths
}

// Ledger lists every attempt of every write, newest first. Statuses, rollbacks and
// views take what a run did to its targets from here, and from nowhere else.
type Ledger []*Write

// Where gives the writes of which something holds.
func (l Ledger) Where(holds func(*Write) bool) (writes Ledger) {
	for _, w := range l {
		if holds(w) {
			writes = append(writes, w)
		}
	}
	return writes
}

// Any reports whether something holds of any write.
func (l Ledger) Any(holds func(*Write) bool) bool { return slices.ContainsFunc(l, holds) }

// AllUndone reports whether something has been undone, and nothing stands.
func (l Ledger) AllUndone() bool {
	return l.Any(func(w *Write) bool { return w.Undone }) && !l.Any((*Write).Stands)
}

// Ledger derives the ledger of the whole run.
func (r *Reader) Ledger() Ledger {
	if r.ledger == nil {
		r.ledger = r.LedgerOf(r.Plan.Top(r.Epoch))
	}
	return r.ledger
}

// LedgerOf derives the part of the ledger that lies in a step.
func (r *Reader) LedgerOf(scope *plan.Place) Ledger {
	ledger, seen := Ledger{}, map[string]bool{}
	for _, e := range r.List(scope.Path) {
		site := e.Base().Key.Parts().Path
		switch e := e.(type) {
		case *entry.Child:
			// A resume may name the same child again.
			if !seen[e.Run] {
				seen[e.Run] = true
				ledger = append(ledger, r.childWrite(site, e))
			}
		case interface{ Writes() bool }:
			if e.Writes() && !seen[site] {
				seen[site] = true
				ledger = append(ledger, r.writesAt(site)...)
			}
		}
	}
	ledger = slices.DeleteFunc(ledger, func(w *Write) bool { return w == nil || !scope.Holds(w.At) })
	slices.SortFunc(ledger, func(a, b *Write) int { return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(b.At.Path, a.At.Path)) })
	return ledger
}

func (r *Reader) writesAt(site string) (writes Ledger) {
	path, role := plan.SplitSitePath(site)
	p := r.placeOfWrite(path)
	history := r.History(site)
	if p == nil || len(history) == 0 {
		return nil
	}
	kept := p.CleansUp() || r.reversal(p, role, r.Plan.Top(r.Epoch), r.hasSucceeded).none
	for n, a := range history {
		w := &Write{At: p, Role: role, Number: n, Attempt: a, Time: a.First().At, Effect: history.Effect(n), Kept: kept}
		if a.Outcome != nil {
			w.Time = a.Outcome.At
		}
		writes = append(writes, w)
	}

	call := p.CallAs(role)
	tool, err := r.Catalog.Tool(call.Server, call.Tool)
	if r.failed(err) {
		return nil
	}
	if tool.Idempotent {
		markRepeats(writes)
	} else {
		markMain(writes)
	}
	for _, w := range writes {
		w.Undone = w.Effect != attempt.None && r.undone(w)
	}
	return writes
}

// placeOfWrite fails the reading rather than leave a write out of the ledger.
func (r *Reader) placeOfWrite(path string) *plan.Place {
	p := r.Find(path)
	if p == nil {
		// A listing can have a write without the start of the switch around it, which came before.
		again := r.Read(r.ctx, r.Epoch)
		p = again.Find(path)
		r.failed(again.err)
	}
	if p == nil {
		r.failed(fmt.Errorf("the journal of run %s has a write at %s, which is no step of its plan", r.ID, path))
	}
	return p
}

// markRepeats lets one attempt stand for all those of an idempotent tool: the first
// that took effect, whose result tells how things were before, or else the last that may have.
func markRepeats(writes Ledger) {
	var standsForAll *Write
	for _, w := range writes {
		if w.Effect != attempt.None && (standsForAll == nil || standsForAll.Effect != attempt.Took) {
			w.echo = standsForAll != nil && w.Effect == attempt.Took && w.Attempt.Resolution == nil
			standsForAll = w
		}
	}
	for _, w := range writes {
		w.main, w.Repeat = true, w != standsForAll
		if w.Repeat && w.Effect == attempt.Took {
			standsForAll.echoed = true
		}
	}
}

// markMain picks the newest attempt that took effect, or else the last. What a
// person says later of an attempt that errored must not move the choice, since an
// undo may have been journalled under it by then.
func markMain(writes Ledger) {
	main := writes[len(writes)-1]
	for _, w := range writes {
		if w.Effect == attempt.Took && !w.Attempt.Errored() {
			main = w
		}
	}
	main.main = true
}

func (r *Reader) undone(w *Write) bool {
	if w.At.CleansUp() {
		return false
	}
	// In format 1, a step's undo was that of its fallback too.
	if w.main && r.Header.Version == 1 && r.Has(entry.UndoneKey(w.At.Path)) {
		return true
	}
	return slices.ContainsFunc(w.undoPaths(), r.succeeded)
}

func (r *Reader) hasSucceeded(p *plan.Place) bool { return r.succeeded(p.Path) }

func (r *Reader) succeeded(path string) bool {
	done := Get[*entry.StepEnd](r, entry.DoneKey(path))
	return done != nil && done.Status == plan.Succeeded
}

// childWrite stands for all that a child run has written, or still may.
func (r *Reader) childWrite(path string, started *entry.Child) *Write {
	p := r.placeOfWrite(path)
	child, err := r.Runs.Open(r.ctx, started.Run)
	if p == nil || errors.Is(err, ErrNotFound) || r.failed(err) {
		return nil
	}
	w := &Write{At: p, Role: plan.RoleCall, Child: child.ID, Time: started.At, Effect: attempt.None, main: true}
	w.Kept = p.CleansUp() || r.reversal(p, plan.RoleCall, r.Plan.Top(r.Epoch), r.hasSucceeded).none

	read := child.Latest(r.ctx)
	switch end := read.Ended(); {
	case end == nil:
		w.Effect = attempt.MayHave
	case child.Plan == nil:
		// Its plan has expired, so its end is all that there is to go by.
		if end.Usage.Writes > 0 {
			w.Effect, w.Undone = attempt.Took, end.Undone
		}
	case read.Ledger().AllUndone():
		w.Effect, w.Undone = attempt.Took, true
	case read.Ledger().Any((*Write).Stands):
		w.Effect = attempt.Took
	}
	r.failed(read.err)
	return w
}
