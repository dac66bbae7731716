package run

import (
	"fmt"
	"maps"
	"slices"

	"writ/shared/engine/attempt"
	"writ/shared/engine/entry"
	"writ/shared/lang/plan"
)

// reversal says how a call is to be reversed by a rollback of some scope.
type reversal struct {
	// none is set if the call, or a step around it, says undo: none.
	none bool
	// whole is a group or a playbook whose undo takes the place of the call's.
	whole *plan.Place
	// unfinished is one that has an undo but did not go as it was written. What is inside
	// it has its own undos, and this one is only offered for what has none.
	unfinished *plan.Place
}

func (r *Reader) reversal(p *plan.Place, role plan.Role, scope *plan.Place, asWritten func(*plan.Place) bool) (how reversal) {
	_, how.none = p.UndoOf(role)
	for outer := p.Outer; outer != nil; outer = outer.Outer {
		switch {
		case outer.UndoNone:
			how = reversal{none: true}
		case outer.Undo != nil && (outer.Undo.AfterError || asWritten(outer)):
			how = reversal{whole: outer}
		case outer.Undo != nil:
			how.unfinished = outer
		}
		if outer.Node == scope.Node {
			break
		}
	}
	return how
}

// Undo is an undo that a rollback has come to.
type Undo struct {
	At *plan.Place
	// For is the newest of the writes that it reverses.
	For *Write
	// NeedsConsent means that what it reverses failed, and so may not have taken effect.
	NeedsConsent bool
}

// Rollback puts the undos of a scope in order, newest write first. It sends nothing.
//
// A write that took effect and cannot be undone is an obstacle: the writes before
// it stay too, since it may depend on them. Only those in a scope which did not
// finish, and does not hold the obstacle, are still undone, as that scope owes it.
type Rollback struct {
	// Obstacle is the path of the first write that was in the way, and Reason says why.
	Obstacle, Reason string

	read    *Reader
	scope   *plan.Place
	cause   *entry.Close
	writes  Ledger
	blocked []*plan.Place
	given   map[string]bool
	deviations
	// offered has the paths of the unfinished steps whose undos are to take the place of those inside.
	offered map[string]bool
	// withheld says, by path, why an undo cannot be trusted with the result that it reads.
	withheld map[string]string
	// takenBack is read when it is first needed.
	takenBack takenBack
}

// Rollback begins to roll back the writes of a ledger that lie in a scope. The
// cause is the closing in which a person asked for that, or nil.
func (r *Reader) Rollback(scope *plan.Place, ledger Ledger, cause *entry.Close) *Rollback {
	b := &Rollback{read: r, scope: scope, cause: cause, writes: ledger, given: map[string]bool{}, offered: map[string]bool{}, withheld: map[string]string{}}
	b.deviations = r.deviations(scope, ledger)
	for _, w := range ledger {
		if reason := r.doubtAboutResult(w); reason != "" {
			for _, path := range w.undoPaths() {
				b.withheld[path] = reason
			}
		}
	}
	if b.offers() {
		b.findOffers()
	}
	return b
}

// reversal says how the rollback is to reverse a write. The undo of a step around it reverses what
// that step was written to do, so it is no use for an extra attempt or a fallback, nor if the step did otherwise.
func (b *Rollback) reversal(w *Write) reversal {
	asWritten := func(p *plan.Place) bool { return w.isPlanned() && b.read.hasSucceeded(p) && !b.spoiled[p.Path] }
	how := b.read.reversal(w.At, w.Role, b.scope, asWritten)
	if !w.isPlanned() {
		how.unfinished = nil
	}
	return how
}

// doubtAboutResult says why a result that an undo reads may not tell how things were before the write, or is empty.
func (r *Reader) doubtAboutResult(w *Write) string {
	switch {
	case w.echoed && r.Plan.UndoReadsResult(w.At.Node, false):
		return fmt.Sprintf("step %s was sent again after it had written, so the result that an undo reads does not tell "+
			"how things were before; undo it by hand, and resolve its undo as done", w.Path())
	case w.echo && r.Plan.UndoReadsResult(w.At.Node, true):
		return fmt.Sprintf("an earlier attempt may have written, so the result that an undo reads may not tell how things were before; "+
			"resolve %s as failed if that attempt changed nothing, or as done with the result that it would have given", w.Path())
	}
	return ""
}

func (b *Rollback) findOffers() {
	for _, w := range b.writes.Where((*Write).Stands) {
		how := b.reversal(w)
		if how.unfinished != nil && how.whole == nil && w.Child == "" && w.ownUndo(nil) == nil && !b.undoneInside[how.unfinished.Path] {
			b.offered[how.unfinished.Path] = true
		}
	}
}

// offers reports whether a person is there to confirm the undos that do not run by themselves.
func (b *Rollback) offers() bool { return b.cause != nil && b.cause.Cause == entry.CauseRollback }

// Next gives the next undo, or nil when there is none left.
func (b *Rollback) Next() *Undo {
	for len(b.writes) > 0 {
		w := b.writes[0]
		b.writes = b.writes[1:]
		if !w.Remains() || w.At.CleansUp() || b.isBlocked(w) || b.isSeenTo(w) {
			continue
		}
		undo, obstacle := b.undoOf(w)
		if obstacle != "" {
			b.Stop(w, obstacle)
		}
		if undo == nil {
			continue
		}
		if begun := b.begunAround(undo.At.Reversed); begun != "" && w.isPlanned() {
			b.Stop(w, fmt.Sprintf("%s has done part of its work; do the rest by hand, and resolve %[1]s as done", begun))
			continue
		}
		b.given[undo.At.Path] = true
		if reason := b.withheld[undo.At.Path]; reason != "" {
			b.Stop(w, reason)
			continue
		}
		older := b.wouldRedo(undo)
		if older == nil {
			return undo
		}
		b.Note(w, fmt.Sprintf("its undo would put back what step %s wrote, which has been undone since; "+
			"if nothing is left to undo, resolve %s as done", older.Path(), undo.At.Path))
	}
	return nil
}

// isSeenTo reports whether the rollback has come to an undo of the write already, for a newer write in the same step.
func (b *Rollback) isSeenTo(w *Write) bool {
	return slices.ContainsFunc(w.undoPaths(), func(path string) bool { return b.given[path] })
}

// Rest gives the undos that are still to come, if each of them succeeds.
func (b *Rollback) Rest() (undos []*Undo) {
	rest := *b
	rest.blocked, rest.given = slices.Clone(b.blocked), maps.Clone(b.given)
	for undo := rest.Next(); undo != nil; undo = rest.Next() {
		undos = append(undos, undo)
	}
	return undos
}

// Stop makes an obstacle of a write.
func (b *Rollback) Stop(w *Write, reason string) {
	b.Note(w, reason)
	b.blocked = append(b.blocked, w.At)
}

// Note says why a write stands, without holding back the writes before it.
func (b *Rollback) Note(w *Write, reason string) {
	if b.Reason == "" {
		b.Obstacle, b.Reason = w.Path(), reason
	}
}

// Abandon gives up on every undo that is left.
func (b *Rollback) Abandon(w *Write, reason string) {
	b.Note(w, reason)
	b.writes = nil
}

func (b *Rollback) isBlocked(w *Write) bool {
	if len(b.blocked) == 0 {
		return false
	}
	unfinished := w.At.Outer
	for unfinished.Node != b.scope.Node && b.read.Status(b.read.AsLastWalked(unfinished)) == plan.Succeeded {
		unfinished = unfinished.Outer
	}
	return slices.ContainsFunc(b.blocked, unfinished.Holds)
}

// undoOf gives a write's undo, or why it is an obstacle, or neither if the rollback passes it by.
func (b *Rollback) undoOf(w *Write) (undo *Undo, obstacle string) {
	how := b.reversal(w)
	optsOut := OptsOut(w.At)
	stops := optsOut != "" && b.cause == nil
	switch {
	case how.none, stops && w.Effect == attempt.MayHave && w.Child == "":
		return nil, ""
	case stops:
		return nil, fmt.Sprintf("playbook %s says to stop on failure", optsOut)
	case w.Child != "":
		return nil, fmt.Sprintf("it started run %s, which has to be rolled back first", w.Child)
	case how.unfinished != nil && b.offered[how.unfinished.Path]:
		return &Undo{At: how.unfinished.UndoAt(plan.RoleCall, nil), For: w, NeedsConsent: true}, ""
	case how.whole != nil:
		return &Undo{At: how.whole.UndoAt(plan.RoleCall, b.read.Result(how.whole)), For: w}, ""
	}

	var result any
	if w.Effect == attempt.Took {
		result = b.read.Data(w.Attempt.Answer()).Value
	}
	own := w.ownUndo(result)
	switch {
	case own != nil && (w.Effect == attempt.Took || own.AfterError):
		return &Undo{At: own, For: w}, ""
	case own != nil && b.offers():
		return &Undo{At: own, For: w, NeedsConsent: true}, ""
	case w.Effect == attempt.MayHave:
		return nil, ""
	case how.unfinished != nil:
		return nil, fmt.Sprintf("it has no undo but that of %s, which did not go as written; `writ rollback` offers that one "+
			"if nothing inside has been undone, and otherwise you can undo the rest by hand and resolve %[1]s:undo as done", how.unfinished.Path)
	}
	return nil, "it has no undo"
}

// OptsOut names the playbook at or around a place that says on_failure: stop, or is empty.
func OptsOut(p *plan.Place) string {
	for ; p != nil; p = p.Outer {
		if p.Playbook != nil && p.Playbook.StopOnFailure {
			return p.Playbook.Name
		}
	}
	return ""
}
