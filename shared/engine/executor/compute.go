package executor

import (
	"context"
	"slices"

	"writ/shared/engine/entry"
	"writ/shared/engine/run"
	"writ/shared/lang/plan"
)

func (t *task) set(ctx context.Context, p *plan.Place) error {
	result, err := t.eval(p, p.Value)
	if err != nil {
		return err
	}
	return t.succeed(ctx, p, result, run.Unless(run.CloseKeys(p)...))
}

func (t *task) check(ctx context.Context, p *plan.Place) error {
	holds, err := t.holds(p, p.Value)
	if err != nil {
		return err
	}
	if holds {
		return t.succeed(ctx, p, true, run.Unless(run.CloseKeys(p)...))
	}
	if p.Message != nil {
		if message, err := t.message(p); err == nil {
			return failf("%s", message)
		}
	}
	return failf("this does not hold: %s", p.Value)
}

// returnEarly closes the playbook that the step was written in.
func (t *task) returnEarly(ctx context.Context, p *plan.Place) error {
	result, err := t.eval(p, p.Value)
	if err != nil {
		return err
	}
	key, others := entry.CloseKey(p.PlaybookAround().Path, p.Epoch), run.CloseKeys(p)
	if !slices.Contains(others, key) {
		return failf("return cannot be used in finally")
	}
	b := run.Unless(slices.DeleteFunc(others, func(other entry.Key) bool { return other == key })...)
	b.Add(key, &entry.Close{Cause: entry.CauseReturned, Step: p.Path, From: entry.DoneKey(p.Path)}, entry.Data{})
	return t.succeed(ctx, p, result, b)
}

// carryReturn closes a playbook around a step again, if a return had ended it before the run
// was reopened. That is left to its steps, so that the playbook has taken its lock by then.
func (t *task) carryReturn(ctx context.Context, p *plan.Place) error {
	if p.Epoch == 0 {
		return nil
	}
	for _, scope := range run.Scopes(p) {
		if scope == p || scope.Playbook == nil {
			continue
		}
		for epoch := range p.Epoch {
			earlier := run.Get[*entry.Close](t.read, entry.CloseKey(scope.Path, epoch))
			if earlier == nil || earlier.Cause != entry.CauseReturned {
				continue
			}
			again := &entry.Close{Cause: entry.CauseReturned, Step: earlier.Step, From: earlier.From}
			if err := t.closeOnce(ctx, scope.Path, again, ""); err != nil {
				return err
			}
		}
	}
	return nil
}
