package executor

import (
	"context"
	"fmt"
	"time"

	"writ/shared/base/value"
	"writ/shared/engine/entry"
	"writ/shared/engine/run"
	"writ/shared/lang/expr"
	"writ/shared/lang/plan"
)

// wait waits for a time or an event.
func (t *task) wait(ctx context.Context, p *plan.Place) error {
	if t.read.Header.Dry {
		return t.endDryRun(ctx, p)
	}
	if !t.begun(p) {
		deadline, err := t.wakeTime(p)
		if err != nil {
			return err
		}
		if err := t.begin(ctx, p, &entry.Start{Deadline: deadline}, nil); err != nil {
			return err
		}
	}
	if t.read.Closed(p) != nil {
		return t.interrupted(p)
	}
	start := t.read.Chosen(p)
	if p.Wait.Event != "" {
		return t.takeEvent(ctx, p, start.At)
	}
	if err := t.until(ctx, p, start.Deadline, ""); err != nil {
		return err
	}
	return t.succeed(ctx, p, nil, &run.Batch{})
}

// wakeTime gives the time at which a wait is over, which is zero for an event.
func (t *task) wakeTime(p *plan.Place) (time.Time, error) {
	if p.Wait.For != nil {
		length, err := t.duration(p, p.Wait.For)
		return t.now().Add(length), err
	}
	given, err := t.eval(p, p.Wait.Until)
	if err != nil || p.Wait.Until == nil {
		return time.Time{}, err
	}
	when, err := time.Parse(time.RFC3339, value.Text(given))
	if err != nil {
		err = fmt.Errorf("%s: until must be a time with its zone, such as 2030-01-31T22:00:00Z, not %q", p.Wait.Until.Position(), value.Text(given))
		return when, failf("%v", p.Withhold(p.Wait.Until, err))
	}
	return when, nil
}

func (t *task) duration(p *plan.Place, template *expr.Template) (time.Duration, error) {
	given, err := t.eval(p, template)
	if err != nil {
		return 0, err
	}
	length, err := value.Duration(given)
	if err != nil {
		return 0, failf("%v", p.Withhold(template, fmt.Errorf("%s: %w", template.Position(), err)))
	}
	return length, nil
}

// takeEvent takes the oldest signal that no other step has taken.
func (t *task) takeEvent(ctx context.Context, p *plan.Place, began time.Time) error {
	name := p.Wait.Event
	n := t.read.Count(func(n int) entry.Key { return entry.TakenKey(name, n) })
	key := entry.EventKey(name, n)
	var deadline time.Time
	if p.Wait.Within > 0 {
		deadline = t.read.Since(began).Add(p.Wait.Within)
	}
	inTime := func(at time.Time) bool { return deadline.IsZero() || at.Before(deadline) }
	if signal := t.read.Get(key); signal != nil && inTime(signal.Base().At) {
		b := new(run.Batch).Add(entry.TakenKey(name, n), &entry.Taken{Step: p.Path}, entry.Data{})
		return t.conclude(ctx, p, &entry.StepEnd{Status: plan.Succeeded, From: key}, entry.Data{}, b)
	}
	if !inTime(t.now()) {
		return failf("the event %s did not come within %s", name, p.Wait.Within)
	}
	return t.await(ctx, p, run.Wait{Kind: run.WaitEvent, On: name, Until: deadline, EndedBy: run.Watches(key)})
}
