package executor

import (
	"cmp"
	"context"
	"errors"

	"writ/shared/base/value"
	"writ/shared/engine/entry"
	"writ/shared/engine/run"
	"writ/shared/lang/plan"
	"writ/shared/lang/playbook"
)

// enter opens a group, a switch, a playbook, a finally block or a pass of a foreach.
func (t *task) enter(ctx context.Context, p *plan.Place) (move, error) {
	if !t.begun(p) {
		if err := t.open(ctx, p); err != nil {
			return stop, err
		}
	}
	if p.Playbook != nil && p.Playbook.Lock != nil && !t.read.Header.Dry {
		if err := t.lock(ctx, p); err != nil {
			return stop, err
		}
	}
	if t.read.Over(p) != nil {
		// No branch held, or the step was skipped.
		return next, nil
	}
	if start := t.read.Chosen(p); start != nil {
		return enter(start.Branch), nil
	}
	return enter(0), nil
}

func (t *task) open(ctx context.Context, p *plan.Place) error {
	switch p.Kind {
	case playbook.KindSwitch:
		return t.chooseBranch(ctx, p)
	case playbook.KindPlaybook:
		inputs, err := t.inputs(p, p.Playbook)
		if err != nil {
			return err
		}
		return t.begin(ctx, p, &entry.Start{}, inputs)
	case plan.KindFinally:
		return t.openFinally(ctx, p)
	case plan.KindPass:
		if t.halted(p.Outer) {
			return errStopped
		}
		return t.begin(ctx, p, &entry.Start{}, nil, t.haltKey(p.Outer))
	default:
		return t.begin(ctx, p, &entry.Start{}, nil)
	}
}

func (t *task) chooseBranch(ctx context.Context, p *plan.Place) error {
	for i, branch := range p.Step.Blocks {
		holds, err := t.holds(p, branch.When)
		if err != nil {
			return err
		}
		if holds {
			return t.begin(ctx, p, &entry.Start{Branch: i}, nil)
		}
	}
	none := &entry.StepEnd{Status: plan.Succeeded, Branch: entry.NoBranch}
	return t.conclude(ctx, p, none, entry.Data{}, run.Unless(append(run.CloseKeys(p), run.StartKey(p))...))
}

// inputs evaluates the with of a step that runs a playbook.
func (t *task) inputs(p *plan.Place, pb *playbook.Playbook) (map[string]any, error) {
	with, err := t.eval(p, p.Value)
	if err != nil {
		return nil, err
	}
	given, isMap := with.(map[string]any)
	if !isMap && with != nil {
		return nil, failf("with must be a map, not %s", value.Describe(with))
	}
	inputs, err := pb.Inputs.Bind(given)
	if err != nil {
		return nil, failf("playbook %s: %v", pb.Name, err)
	}
	return inputs, nil
}

// openFinally begins a finally block, once its playbook has undone whatever it has to.
func (t *task) openFinally(ctx context.Context, p *plan.Place) error {
	owner := p.Outer
	var err error
	if owner.Outer == nil {
		_, err = t.settle(ctx, owner)
	} else {
		err = t.settleInlined(ctx, owner)
	}
	if err != nil {
		return err
	}
	status := run.Succeeded
	// A failure further out counts for more than a return or a join further in.
	for _, closed := range t.read.Closings(owner) {
		if status == run.Succeeded {
			status = run.StatusAfter(closed.Cause)
		}
	}
	if closed := t.read.RunClosing(); owner.Outer == nil && closed != nil {
		status = run.StatusAfter(closed.Cause)
	}
	if status == run.RolledBack && !t.read.Ledger().AllUndone() {
		status = run.Failed
	}
	// Once it has been decided not to undo, no other task may begin to.
	unless := t.unlessUnwinding(owner)
	if t.nothingToCleanUp(owner, status) {
		return t.conclude(ctx, p, &entry.StepEnd{Status: plan.Skipped}, entry.Data{}, run.Unless(append(unless, run.StartKey(p))...))
	}
	return t.begin(ctx, p, &entry.Start{RunStatus: status}, nil, unless...)
}

// settleInlined fixes how an inlined playbook went, ahead of its finally block.
func (t *task) settleInlined(ctx context.Context, p *plan.Place) error {
	_, _, verdict := t.judge(p, 0)
	if f, failed := errors.AsType[*failure](verdict); failed && t.read.Closed(p) == nil {
		// Its outputs failed, which no step has recorded.
		if err := t.write.Close(ctx, p.Path, &entry.Close{Cause: entry.CauseFailed, Step: p.Path}, f.message); err != nil {
			return cmp.Or(t.stopIfEnded(), err)
		}
	}
	return t.unwind(ctx, p, verdict)
}

// stopIfEnded keeps a task that was delivered late from trying for ever.
func (t *task) stopIfEnded() error {
	if t.read.Ended() != nil {
		return errStopped
	}
	return nil
}

// nothingToCleanUp holds in a dry run, without the lock, and when the run was turned down before it wrote.
func (t *task) nothingToCleanUp(p *plan.Place, status string) bool {
	if t.read.Header.Dry || p.Playbook.Lock != nil && !t.read.Has(entry.LockedKey(p.Path, p.Epoch)) {
		return true
	}
	return (status == run.Rejected || status == run.Denied) && t.read.Used().Writes == 0
}
