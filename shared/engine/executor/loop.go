package executor

import (
	"context"

	"writ/shared/engine/entry"
	"writ/shared/engine/run"
	"writ/shared/lang/plan"
)

// loop opens the first pass that is not over, or ends the loop.
func (t *task) loop(ctx context.Context, p *plan.Place, at *position) (move, error) {
	if err := t.beginOnce(ctx, p); err != nil {
		return stop, err
	}
	doneKey := func(n int) entry.Key { return entry.DoneKey(p.PassAt(n).Path) }
	n := t.read.Count(doneKey)
	pass := p.PassAt(n)
	if end := t.read.Over(pass); end != nil {
		if end.Status != plan.Failed {
			return stop, errChanged
		}
		return stop, t.failureOf(end)
	}
	var previous *entry.StepEnd
	if n > 0 {
		previous = run.Get[*entry.StepEnd](t.read, doneKey(n-1))
	}
	if previous != nil && previous.Last {
		return next, t.conclude(ctx, p, &entry.StepEnd{Status: plan.Succeeded, Items: n}, entry.Data{}, &run.Batch{})
	}
	// A pass that began is walked even in a closed loop, so that its calls settle, but only once.
	if t.read.Closed(p) != nil && (at.from == pass.Path || !t.begun(pass)) {
		return stop, t.interrupted(p)
	}
	if !t.begun(pass) {
		if err := t.beginPass(ctx, pass, previous); err != nil {
			return stop, err
		}
	}
	m := enter(0)
	m.into = pass
	return m, nil
}

func (t *task) beginPass(ctx context.Context, pass *plan.Place, previous *entry.StepEnd) error {
	p := pass.Outer
	if pass.Number >= p.Loop.Max {
		return failf("after %d passes, this still does not hold: %s", pass.Number, p.Loop.Until)
	}
	if previous != nil && p.Loop.Every > 0 {
		if t.read.Header.Dry {
			return t.endDryRun(ctx, p)
		}
		if err := t.until(ctx, p, previous.At.Add(p.Loop.Every), "its next pass"); err != nil {
			return err
		}
	}
	return t.begin(ctx, pass, &entry.Start{}, nil)
}
