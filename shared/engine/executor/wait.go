package executor

import (
	"fmt"
	"strconv"
	"time"

	"writ/shared/base/value"
	"writ/shared/engine/run"
	"writ/shared/lang/plan"
)

// wait waits for a time or an event.
func (v *visit) wait(p *plan.Place) verdict {
	if v.Header.Dry {
		return v.planned(p)
	}
	if !v.begun(p) {
		deadline, err := v.wakeTime(p)
		if err != nil {
			return v.fail(p, err.Error())
		}
		if d := v.begin(p, run.Facts{Deadline: deadline}, nil); d.held() {
			return d
		}
	}
	if v.Closed(p) != nil {
		return v.interrupted(p)
	}
	start := v.Get(startKey(p))
	if p.Wait.Event != "" {
		return v.event(p, start)
	}
	d := v.until(p, start.Deadline)
	if d.Park != nil {
		return v.await(p, run.Wait{Kind: run.WaitTimer, Until: start.Deadline})
	}
	if d.held() {
		return d
	}
	return v.succeed(p, nil, run.Batch{})
}

func (v *visit) wakeTime(p *plan.Place) (time.Time, error) {
	if p.Wait.For != nil {
		d, err := v.duration(p, p.Wait.For)
		return v.Clock.Now().Add(d), err
	}
	val, err := v.eval(p, p.Wait.Until)
	if err != nil || p.Wait.Until == nil {
		return time.Time{}, err
	}
	t, err := time.Parse(time.RFC3339, value.Text(val))
	if err != nil {
		err = fmt.Errorf("%s: until must be a time with its zone, such as 2030-01-31T22:00:00Z, not %q", p.Wait.Until.Position(), value.Text(val))
	}
	return t, p.Withhold(p.Wait.Until, err)
}

// event takes the oldest signal that no other step has taken.
func (v *visit) event(p *plan.Place, start *run.Entry) verdict {
	name := p.Wait.Event
	taken := run.EventKey(run.KindTaken, name)
	number := "/" + strconv.Itoa(v.Count(taken))
	key := run.EventKey(run.KindEvent, name) + number
	var deadline time.Time
	if p.Wait.Within > 0 {
		deadline = v.Since(start.At).Add(p.Wait.Within)
	}
	if signal := v.Get(key); signal != nil && (deadline.IsZero() || signal.At.Before(deadline)) {
		b := run.Add(v.New(taken+number, run.Facts{Step: p.Path}, run.Data{}))
		return v.conclude(p, run.Facts{Status: plan.Succeeded, From: key}, run.Data{}, b)
	}
	if !deadline.IsZero() && !v.Clock.Now().Before(deadline) {
		return v.fail(p, fmt.Sprintf("the event %s did not come within %s", name, p.Wait.Within))
	}
	return v.await(p, run.Wait{Kind: run.WaitEvent, On: name, Until: deadline, EndedBy: watches(key)})
}
