package executor

import (
	"errors"
	"fmt"
	"strconv"

	"writ/shared/base/auth"
	"writ/shared/engine/run"
	"writ/shared/lang/plan"
	"writ/shared/lang/playbook"
)

// child starts a child run. A detached playbook is then on its own; an agent's
// plan is waited for.
func (v *visit) child(p *plan.Place) verdict {
	if v.Header.Dry {
		return v.planned(p)
	}
	key := run.Key(p.Path, run.KindChild, p.Epoch)
	if v.Get(key) == nil {
		if d := v.recordChild(p, key); d.held() {
			return d
		}
	}
	id := v.Get(key).Child
	child, err := v.Open(v.Ctx, id)
	if errors.Is(err, run.ErrNotFound) {
		if v.Closed(p) != nil {
			return v.interrupted(p)
		}
		err = v.x.Children.StartChild(v.Ctx, plan.Task{Node: p.Index, At: plan.At{Run: v.ID, Epoch: p.Epoch, Scope: p.Scope()}})
		if errors.Is(err, run.ErrInvalid) || errors.Is(err, run.ErrForbidden) {
			return v.fail(p, err.Error())
		}
		if err == nil {
			child, err = v.Open(v.Ctx, id)
		}
	}
	if v.Fail(err) {
		return redo
	}
	if p.Detach {
		return v.conclude(p, run.Facts{Status: plan.Succeeded, Child: id}, run.Data{Value: map[string]any{"run": id}}, run.Batch{})
	}
	return v.follow(p, child.Latest(v.Ctx))
}

func (v *visit) recordChild(p *plan.Place, key string) verdict {
	if v.Closed(p) != nil {
		return v.interrupted(p)
	}
	value, err := v.eval(p, p.Value)
	if err == nil && p.Detach {
		var pb *playbook.Playbook
		if pb, err = v.Catalog.Playbook(p.Name); err == nil {
			value, err = v.inputs(p, pb)
		}
	}
	if err != nil {
		return v.fail(p, err.Error())
	}
	if !v.Header.Free {
		if e := v.passGate(plan.Site{At: p, Path: p.Path, Role: plan.RoleRun}, v.Plan.DescribeRun(p, value), &run.Facts{}); e.held() {
			return e.verdict
		} else if e.failure != "" {
			return v.fail(p, e.failure)
		}
	}
	if !v.begun(p) {
		if d := v.begin(p, run.Facts{}, nil); d.held() {
			return d
		}
	}
	// A resume plans afresh after a child that failed, but keeps any other.
	id := run.ID("child", v.ID, p.Path, strconv.Itoa(p.Epoch))
	for epoch := p.Epoch - 1; epoch >= 0; epoch-- {
		if earlier := v.Get(run.Key(p.Path, run.KindChild, epoch)); earlier != nil {
			if child, err := v.Open(v.Ctx, earlier.Child); err == nil {
				if end := child.Latest(v.Ctx).Ended(); p.Detach || end == nil || end.Status == run.Succeeded {
					id = earlier.Child
				}
			} else if !errors.Is(err, run.ErrNotFound) {
				v.Fail(err)
			}
			break
		}
	}
	return v.commit(run.Batch{Entries: []*run.Entry{v.New(key, run.Facts{Child: id}, run.Data{Value: value})}, Unless: run.CloseKeys(p)}, proceed)
}

// follow waits for a child to end, and cancels it if the step is stopped.
func (v *visit) follow(p *plan.Place, child *run.Snapshot) verdict {
	end := child.Ended()
	if end == nil && v.Closed(p) != nil {
		if err := child.Cancel(auth.Principal{Identity: "run:" + v.ID}, "its parent was stopped", false); !errors.Is(err, run.ErrState) {
			v.Fail(err)
		}
	}
	d := child.Data(end)
	switch {
	case v.Fail(child.Err()):
		return redo
	case end == nil:
		return v.await(p, run.Wait{Kind: run.WaitChild, On: child.ID, EndedBy: []plan.Watch{{Run: child.ID, Key: run.Key("", run.KindEnd, child.Epoch)}}})
	case end.Status != run.Succeeded && v.Closed(p) != nil:
		return v.interrupted(p)
	case end.Status != run.Succeeded:
		return v.fail(p, fmt.Sprintf("its run %s ended as %s: %s", child.ID, end.Status, d.Error))
	}
	if e := v.spend(plan.Site{At: p}, *end.Usage); e.failure != "" {
		return v.fail(p, e.failure)
	}
	return v.conclude(p, run.Facts{Status: plan.Succeeded, Child: child.ID}, run.Data{Value: d.Value}, run.Batch{})
}
