package executor

import (
	"fmt"

	"writ/shared/base/value"
	"writ/shared/engine/run"
	"writ/shared/lang/plan"
	"writ/shared/lang/playbook"
)

// enter opens a group, a switch, a playbook, a finally block or a pass of a foreach.
func (v *visit) enter(p *plan.Place) verdict {
	if !v.begun(p) {
		if d := v.open(p); d.held() {
			return d
		}
	}
	start := v.Get(startKey(p))
	if start == nil {
		return redo
	}
	if p.Playbook != nil && p.Playbook.Lock != nil && !v.Header.Dry {
		if d := v.lock(p); d.held() {
			return d
		}
	}
	return say(plan.Enter(start.Branch))
}

func (v *visit) open(p *plan.Place) verdict {
	switch p.Kind {
	case playbook.KindSwitch:
		for i, b := range p.Step.Blocks {
			holds, _, err := plan.Holds(v.World(p), p, b.When)
			if err != nil {
				return v.fail(p, err.Error())
			}
			if holds {
				return v.begin(p, run.Facts{Branch: i}, nil)
			}
		}
		return v.conclude(p, run.Facts{Status: plan.Succeeded, Branch: -1}, run.Data{}, run.Batch{Unless: append(run.CloseKeys(p), startKey(p))})
	case playbook.KindPlaybook:
		inputs, err := v.inputs(p, p.Playbook)
		if err != nil {
			return v.fail(p, err.Error())
		}
		return v.begin(p, run.Facts{}, inputs)
	case plan.KindFinally:
		return v.openFinally(p)
	case plan.KindPass:
		if v.halted(p.Outer) {
			return stop
		}
		return v.begin(p, run.Facts{}, nil, v.haltKey(p.Outer))
	}
	return v.begin(p, run.Facts{}, nil)
}

func (v *visit) inputs(p *plan.Place, pb *playbook.Playbook) (map[string]any, error) {
	val, err := v.eval(p, p.Value)
	given, isMap := val.(map[string]any)
	if err != nil {
		return nil, err
	}
	if !isMap && val != nil {
		return nil, fmt.Errorf("with must be a map, not %s", value.Describe(val))
	}
	inputs, err := pb.Inputs.Bind(given)
	if err != nil {
		return nil, fmt.Errorf("playbook %s: %w", pb.Name, err)
	}
	return inputs, nil
}

// openFinally skips the block where there can be nothing to clean up: in a dry
// run, without the lock, or when the run was turned down before it wrote.
func (v *visit) openFinally(p *plan.Place) verdict {
	status := run.Succeeded
	if closed := v.Closed(p.Outer); closed != nil {
		status = endStatus(closed)
	}
	skip := v.Header.Dry || p.Outer.Playbook.Lock != nil && v.Get(run.Key(p.Outer.Path, run.KindLocked, p.Epoch)) == nil
	if status == run.Rejected || status == run.Denied {
		skip = skip || run.Used(v.List("")).Writes == 0
	}
	if skip {
		return v.conclude(p, run.Facts{Status: plan.Skipped}, run.Data{}, run.Batch{})
	}
	return v.begin(p, run.Facts{Status: status}, nil)
}

// tally is how the steps of a block stand.
type tally struct {
	succeeded, pending int
	// failure is the earliest among those that did not say to continue.
	failure *run.Entry
}

func (v *visit) tally(p *plan.Place, block int) (t tally) {
	children := p.Children(block)
	var keys []string
	for _, child := range children {
		keys = append(keys, run.Key(child.Path, run.KindDone), run.Key(child.Path, run.KindFailed, p.Epoch))
	}
	v.Load(keys...)
	for _, child := range children {
		switch over := v.Over(child); {
		case over == nil:
			t.pending++
		case over.Status == plan.Succeeded:
			t.succeeded++
		case over.Status == plan.Failed && !child.Continue && (t.failure == nil || over.At.Before(t.failure.At)):
			t.failure = over
		}
	}
	return t
}

// join closes a parallel list once enough of its steps have succeeded, or too few still can.
func (v *visit) join(p *plan.Place) {
	v.Refresh()
	t := v.tally(p, 0)
	if decided := t.succeeded >= p.Join || t.succeeded+t.pending < p.Join; decided && t.pending > 0 && v.Closed(p) == nil {
		v.Close(p.Path, run.Facts{Status: run.Joined}, run.Data{})
	}
}

// leave ends a step whose block has been walked.
func (v *visit) leave(p *plan.Place) verdict {
	v.prefetch(p)
	if over := v.Over(p); over != nil {
		v.unlock(p)
		return v.passOn(p, over)
	}
	start := v.Get(startKey(p))
	if start == nil {
		return stop
	}
	d := v.judge(p, start)
	if !d.is(redo) {
		v.unlock(p)
	}
	return d
}

func (v *visit) judge(p *plan.Place, start *run.Entry) verdict {
	t, own := v.tally(p, start.Branch), v.Get(run.Key(p.Path, run.KindClose, p.Epoch))
	if p.Finally != nil && t.failure == nil {
		if over := v.Over(p.Child(p.Finally)); over != nil && over.Status == plan.Failed {
			t.failure = over
		}
	}
	switch {
	case p.Join > 0 && t.succeeded >= p.Join:
	case own != nil && own.Status != run.Returned && own.Status != run.Joined:
		return v.interrupted(p)
	case p.Join > 0 && t.succeeded+t.pending < p.Join:
		message := fmt.Sprintf("%d of its steps had to succeed, and %d did", p.Join, t.succeeded)
		if t.failure != nil {
			message += fmt.Sprintf("; %s: %s", t.failure.Step, v.Data(t.failure).Error)
		}
		return v.failAs(p, run.Facts{Status: run.Failed, Step: p.Path}, message)
	case p.Join == 0 && t.failure != nil:
		return v.failFrom(p, t.failure)
	case own != nil && own.Status == run.Returned:
		return v.conclude(p, run.Facts{Status: plan.Succeeded, From: own.From}, run.Data{}, run.Batch{})
	case t.pending > 0 || v.returnedFrom(p):
		return stop
	}

	f, d := run.Facts{Status: plan.Succeeded, Branch: start.Branch}, run.Data{}
	var err error
	if p.Playbook != nil {
		d.Value, err = v.eval(p.Inside(), p.Playbook.Outputs)
	} else if p.Kind == plan.KindPass && p.Outer.Loop != nil {
		f.Last, _, err = plan.Holds(v.World(p), p.Inside(), p.Outer.Loop.Until)
	}
	if err != nil {
		return v.failAs(p, run.Facts{Status: run.Failed, Step: p.Path}, v.concealAll(p.Inside(), err.Error()))
	}
	return v.conclude(p, f, d, run.Batch{})
}

// returnedFrom reports whether a return has ended the playbook around a loop's
// pass, whose until is then beside the point.
func (v *visit) returnedFrom(p *plan.Place) bool {
	if p.Kind != plan.KindPass || p.Outer.Loop == nil {
		return false
	}
	closed := v.Closed(p)
	return closed != nil && closed.Status == run.Returned
}

// failFrom fails a step because of a failure inside it.
func (v *visit) failFrom(p *plan.Place, inner *run.Entry) verdict {
	return v.failAs(p, run.Facts{Status: inner.Reason, Step: inner.Step}, v.Data(inner).Error)
}
