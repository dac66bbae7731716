package executor

import (
	"fmt"

	"writ/shared/engine/run"
	"writ/shared/lang/plan"
)

// loop opens the first pass that is not over, or ends the loop.
func (v *visit) loop(p *plan.Place) verdict {
	if !v.begun(p) {
		if d := v.begin(p, run.Facts{}, nil); d.held() {
			return d
		}
	}
	done := func(n int) *run.Entry { return v.Get(run.Key(p.PassAt(n).Path, run.KindDone)) }
	n := run.Search(func(n int) bool { return done(n) != nil })
	pass := p.PassAt(n)
	if failed := v.Over(pass); failed != nil {
		if failed.Status != plan.Failed {
			return redo
		}
		return v.failFrom(p, failed)
	}
	if n > 0 && done(n-1).Last {
		return v.conclude(p, run.Facts{Status: plan.Succeeded, Items: n}, run.Data{}, run.Batch{})
	}
	// A pass that began is walked even in a closed loop, so that its calls settle, but only once.
	left := v.from == pass.Path
	if v.Closed(p) != nil && (left || !v.begun(pass)) {
		return v.interrupted(p)
	}
	if !v.begun(pass) {
		if n >= p.Loop.Max {
			return v.fail(p, fmt.Sprintf("after %d passes, this still does not hold: %s", n, p.Loop.Until))
		}
		if n > 0 && p.Loop.Every > 0 {
			if v.Header.Dry {
				return v.planned(p)
			}
			if d := v.until(p, done(n-1).At.Add(p.Loop.Every)); d.held() {
				return d
			}
		}
		if d := v.begin(pass, run.Facts{}, nil); d.held() {
			return d
		}
	}
	d := say(plan.Enter(0))
	d.into = pass
	return d
}
