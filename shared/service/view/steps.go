package view

import (
	"slices"
	"time"

	"writ/shared/engine/entry"
	"writ/shared/engine/run"
	"writ/shared/lang/plan"
	"writ/shared/lang/playbook"
	"writ/shared/service/api"
)

// walkInside lists the steps of a block, and of its playbook's finally. Live
// means that the block has been entered and the run goes on.
func (v *viewer) walkInside(p *plan.Place, block int, live bool) {
	children := p.Children(block)
	for _, child := range children {
		held := slices.ContainsFunc(child.After, func(i int) bool { return !v.read.Has(entry.DoneKey(children[i].Path)) })
		v.walk(child, live && !held)
	}
	if p.Finally != nil {
		v.walk(v.lastFinally(p), false)
	}
}

// lastFinally gives the place of a playbook's finally in the last epoch that walked the playbook.
func (v *viewer) lastFinally(p *plan.Place) *plan.Place {
	if p.Outer == nil {
		return p.Child(p.Finally)
	}
	return v.read.AsLastWalked(p).Child(p.Finally)
}

func (v *viewer) walk(p *plan.Place, due bool) {
	at := len(v.steps)
	v.steps = append(v.steps, v.step(p, due))
	start, _ := v.began(p).(*entry.Start)
	status := v.steps[at].Status
	switch live := status == plan.Running; {
	case start == nil && (status == plan.Skipped || p.Kind == playbook.KindSwitch || p.Pass != nil):
	case p.Pass != nil:
		over := v.walkPasses(p, start, live)
		v.steps[at].Passes = over
	case start != nil && len(p.Blocks) > 0:
		v.walkInside(p, start.Branch, live)
	case len(p.Blocks) > 0:
		v.walkInside(p, 0, live)
	}
	v.walkUndos(p)
}

// walkPasses lists the passes that have begun, and counts those that are over.
func (v *viewer) walkPasses(p *plan.Place, start *entry.Start, live bool) (over int) {
	open := 0
	for i := 0; i < start.Items || p.Loop != nil; i++ {
		pass := p.PassAt(i)
		end := v.read.Over(v.read.AsLastWalked(pass))
		if end == nil {
			open++
		} else {
			over++
		}
		switch {
		case end != nil && end.Status != plan.Failed && v.passes > 0 && i >= v.passes:
		case p.OneCall():
			// The executor takes the passes in order, so the first few that are open are under way.
			call := pass.Inside()
			if step := v.step(call, live && start.Batch == 0 && open <= p.Width()); step.Attempts > 0 || step.Status != plan.Pending {
				v.steps = append(v.steps, step)
				v.walkUndos(call)
			}
		case v.began(pass) != nil:
			v.walk(pass, false)
		case p.Loop != nil:
			return over
		}
	}
	return over
}

// walkUndos lists a step's undos that have begun. One call that has succeeded is left out: the step's status tells of it.
func (v *viewer) walkUndos(p *plan.Place) {
	for _, undo := range v.undosOf(p) {
		if v.began(undo) == nil && v.lastEnd(undo) == nil {
			continue
		}
		if undo.Kind != playbook.KindCall || !v.read.Has(entry.DoneKey(undo.Path)) && !v.isUndone(p) {
			v.walk(undo, false)
		}
	}
}

// undosOf gives every place at which an undo of the step can have run.
func (v *viewer) undosOf(p *plan.Place) (undos []*plan.Place) {
	for _, role := range []plan.Role{plan.RoleCall, plan.RoleFallback} {
		undo := p.UndoAt(role, nil)
		if undo == nil {
			continue
		}
		undos = append(undos, undo)
		if attempts := v.read.Outcomes(plan.SitePath(p.Path, role)); attempts > 1 {
			for n := range attempts {
				undos = append(undos, undo.ForAttempt(n))
			}
		}
	}
	return undos
}

// began gives the entry that a step began with. That of a pass may be of any epoch.
func (v *viewer) began(p *plan.Place) entry.Entry {
	then := *p
	for then.Epoch = 0; p.Kind == plan.KindPass && then.Epoch <= v.read.Epoch; then.Epoch++ {
		if e := v.read.Began(&then); e != nil {
			return e
		}
	}
	return v.read.Began(p)
}

func (v *viewer) lastEnd(p *plan.Place) *entry.StepEnd { return v.read.Over(v.read.AsLastWalked(p)) }

// step describes one step. A read leaves no entry until it is over, so a step
// that is due counts as running.
func (v *viewer) step(p *plan.Place, due bool) api.Step {
	s := api.Step{Path: p.Path, Kind: string(p.Kind), Status: plan.Pending}
	began, end := v.began(p), v.lastEnd(p)
	switch began := began.(type) {
	case *entry.Start:
		s.StartedAt, s.Items = began.At, began.Items
	case *entry.Claim:
		s.StartedAt = began.At
	case *entry.Outcome:
		s.StartedAt = began.At.Add(-time.Duration(began.Millis) * time.Millisecond)
	}
	if p.Call != nil {
		s.Tool, s.Attempts = p.Summary(), len(v.read.History(p.Path))
	}
	if p.StartsRun() {
		s.Child = v.childOf(p, end)
	}

	walked := !v.read.Opener().Rollback || p.CleansUp()
	switch {
	case end != nil:
		s.Status, s.EndedAt = end.Status, end.At
		if end.Status == plan.Failed {
			s.Error = v.data(end).Error
		}
	case v.end != nil && v.end.Status == run.Succeeded && !v.read.Header.Dry:
		s.Status = plan.Skipped
	case v.end == nil && walked && (began != nil || due && v.read.Closed(p) == nil):
		s.Status, s.Progress = plan.Running, (*api.Progress)(v.read.Progressed(p.Path))
	}
	if w, waits := v.waits[p.Path]; waits && w.Kind == run.WaitUnknown {
		s.Status = plan.Unknown
	} else if waits {
		s.Status = plan.Waiting
	}
	if began != nil && v.isUndone(p) {
		s.Status = plan.Undone
	}
	return s
}

func (v *viewer) childOf(p *plan.Place, end *entry.StepEnd) string {
	if child := run.Get[*entry.Child](v.read, entry.ChildKey(p.Path, v.read.AsLastWalked(p).Epoch)); child != nil {
		return child.Run
	}
	if end != nil {
		return end.Child
	}
	return ""
}
