package service

import (
	"cmp"
	"context"
	"slices"
	"time"

	"writ/shared/connect/tools"
	"writ/shared/engine/run"
	"writ/shared/lang/catalog"
	"writ/shared/lang/plan"
	"writ/shared/lang/playbook"
	"writ/shared/service/api"
)

// walkInside lists the steps of a block, and of its playbook's finally. Live
// means that the block has been entered and the run goes on.
func (v *viewer) walkInside(p *plan.Place, block int, live bool) {
	children := p.Children(block)
	for _, child := range children {
		waiting := slices.ContainsFunc(child.After, func(i int) bool { return v.Get(run.Key(children[i].Path, run.KindDone)) == nil })
		v.walk(child, live && !waiting)
	}
	if p.Finally != nil {
		v.walk(p.Child(p.Finally), false)
	}
}

func (v *viewer) walk(p *plan.Place, due bool) {
	at := len(v.steps)
	v.steps = append(v.steps, v.step(p, due))
	status, start := v.steps[at].Status, v.Get(run.Key(p.Path, run.KindStart))
	live := status == plan.Running
	switch {
	case status == plan.Skipped && start == nil:
	case p.Pass != nil:
		open := 0
		for i := 0; start != nil && (i < start.Items || p.Loop != nil); i++ {
			pass := p.PassAt(i)
			if over := v.Over(pass); over != nil {
				if v.steps[at].Passes++; v.passes > 0 && i >= v.passes && over.Status != plan.Failed {
					continue
				}
			}
			if p.OneCall() {
				if v.Over(pass) == nil {
					open++
				}
				if step := v.step(pass.Inside(), live && start.Batch == 0 && open <= p.Width()); step.Attempts > 0 || step.Status != plan.Pending {
					v.steps = append(v.steps, step)
				}
			} else if v.began(pass) != nil {
				v.walk(pass, false)
			} else if p.Loop != nil {
				break
			}
		}
	case start != nil && len(p.Blocks) > 0:
		v.walkInside(p, start.Branch, live)
	case len(p.Blocks) > 0 && p.Kind != playbook.KindSwitch:
		v.walkInside(p, 0, live)
	}
}

// began gives the entry that a step began with, in whichever epoch.
func (v *viewer) began(p *plan.Place) *run.Entry {
	if p.Kind == playbook.KindCall {
		return cmp.Or(v.Get(run.Key(p.Path, run.KindClaim, 0)), v.Get(run.Key(p.Path, run.KindOutcome, 0)))
	}
	e := v.Get(run.Key(p.Path, run.KindStart))
	for epoch := 0; e == nil && p.Kind == plan.KindPass && epoch <= v.Epoch; epoch++ {
		e = v.Get(run.Key(p.Path, run.KindOpened, epoch))
	}
	return e
}

// step describes one step. A read leaves no entry until it is over, so a step
// that is due counts as running.
func (v *viewer) step(p *plan.Place, due bool) api.Step {
	s := api.Step{Path: p.Path, Kind: string(p.Kind), Status: plan.Pending}
	began, over := v.began(p), v.Over(p)
	// A rollback reopens no step, so they stand as they did before it.
	for then := *p; over == nil && then.Epoch > 0 && v.Read(v.Ctx, then.Epoch).Opener().Undo; over = v.Over(&then) {
		then.Epoch--
	}
	if began != nil {
		s.StartedAt, s.Items = began.At.Add(-time.Duration(began.Millis)*time.Millisecond), began.Items
	}
	if p.Call != nil {
		s.Tool, s.Attempts = p.Summary(), v.Count(run.Key(p.Path, run.KindOutcome))
		if v.Get(run.Key(p.Path, run.KindClaim, s.Attempts)) != nil {
			s.Attempts++
		}
	}
	if p.StartsRun() {
		if child := cmp.Or(v.Get(run.Key(p.Path, run.KindChild, p.Epoch)), over); child != nil {
			s.Child = child.Child
		}
	}
	switch {
	case over != nil:
		s.Status, s.EndedAt = over.Status, over.At
		if over.Status == plan.Failed {
			s.Error = v.data(over).Error
		}
	case v.end != nil && v.end.Status == run.Succeeded && !v.Header.Dry:
		s.Status = plan.Skipped
	case v.end == nil && !v.Opener().Undo && (began != nil || due && v.Closed(p) == nil):
		s.Status, s.Progress = plan.Running, v.Progressed(p.Path)
	}
	if w, ok := v.waits[p.Path]; ok {
		if s.Status = plan.Waiting; w.Kind == run.WaitUnknown {
			s.Status = plan.Unknown
		}
	}
	if p.Undo != nil && v.Get(run.Key(p.Path, run.KindUndone)) != nil {
		s.Status = plan.Undone
	}
	return s
}

// Step implements api.Service.
func (s *Service) Step(ctx context.Context, req *api.StepRequest) (*api.StepDetail, error) {
	_, snapshot, err := s.open(ctx, req.ID, catalog.ActRead)
	if err != nil {
		return nil, err
	}
	v, _ := newViewer(snapshot, snapshot.Ended() == nil)
	if v.expired {
		return nil, run.Refuse(run.ErrState, "the values of run %s have expired; `writ audit %[1]s` still shows what was called", v.ID)
	}
	p := v.Find(req.Path)
	if p == nil || !v.holds(p) {
		return nil, run.Refuse(run.ErrNotFound, "run %s has no step %q", v.ID, req.Path)
	}
	detail := &api.StepDetail{Step: v.step(p, false), Result: api.JSON(v.result(p.Taint, v.Result(p))), Calls: []api.Attempt{}}
	// Only a walk counts passes, and knows what is due.
	if v.end == nil || p.Pass != nil {
		v.Whole()
		v.walkInside(v.Plan.Top(v.Epoch), 0, v.end == nil)
		if i := slices.IndexFunc(v.steps, func(s api.Step) bool { return s.Path == p.Path }); i >= 0 {
			detail.Step = v.steps[i]
		}
	}
	for _, role := range plan.Roles {
		detail.Calls = append(detail.Calls, v.attempts(p, role)...)
	}
	slices.SortStableFunc(detail.Calls, func(a, b api.Attempt) int { return a.At.Compare(b.At) })
	return detail, v.Err()
}

// holds reports whether each pass around a place is one that the run has.
func (v *viewer) holds(p *plan.Place) bool {
	for ; p != nil; p = p.Outer {
		if p.Kind == plan.KindPass && v.began(p) == nil {
			if start := v.began(p.Outer); start == nil || p.Number >= start.Items {
				return false
			}
		}
	}
	return true
}

func (v *viewer) result(taint plan.Taint, value any) any {
	if value != nil && (taint.Sensitive || v.Header.Taint.Sensitive) {
		return plan.Masked
	}
	return value
}

// attempts lists the sendings of a step's call in a role; its own if none is named.
func (v *viewer) attempts(p *plan.Place, role plan.Role) (attempts []api.Attempt) {
	site := p.Site(cmp.Or(role, plan.RoleCall), nil)
	for n := 0; site.Call != nil; n++ {
		claim, outcome := v.Get(run.Key(site.Path, run.KindClaim, n)), v.Get(run.Key(site.Path, run.KindOutcome, n))
		first := cmp.Or(claim, outcome)
		if first == nil {
			break
		}
		args, _ := v.Data(first).Args.(map[string]any)
		d := v.Data(outcome)
		a := api.Attempt{
			Role: string(site.Role), Tool: first.Tool, Profile: first.Profile, Effect: string(first.Effect), At: first.At, Error: d.Error,
			Args: api.JSON(v.Plan.Mask(p.Node, site.With, args, p.Sensitive)), Result: api.JSON(nil),
		}
		if outcome != nil {
			if a.Outcome, a.Millis = string(outcome.Outcome), outcome.Millis; outcome.Outcome != tools.Asked {
				a.Result = api.JSON(v.result(p.Taint.With(v.Plan.TaintOf(p.Node, site.With)), d.Value))
			}
		}
		attempts = append(attempts, a)
	}
	return attempts
}
