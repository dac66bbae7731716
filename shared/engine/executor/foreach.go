package executor

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"writ/shared/base/value"
	"writ/shared/engine/run"
	"writ/shared/lang/expr"
	"writ/shared/lang/plan"
	"writ/shared/lang/playbook"
)

// foreach hands out the passes that are not over, a window at a time.
func (v *visit) foreach(p *plan.Place) verdict {
	if !v.begun(p) {
		f, list, err := v.pace(p)
		if err != nil {
			return v.fail(p, err.Error())
		}
		if d := v.begin(p, f, list); d.held() {
			return d
		}
	}
	start := v.Get(startKey(p))
	size := start.Batch
	if size == 0 {
		// Between windows every pass has to finish, and after a halt the rest of a
		// window still costs transitions. A window's slices have to fit in a state's 256 KiB.
		if size = min(20*p.Width(), 200_000/(len(p.Path)+100)); p.OneCall() {
			size = 2000
		}
	}
	for v.cursor < start.Items && v.Err() == nil {
		end := min(v.cursor+size, start.Items)
		passes, fresh := v.window(p, v.cursor, end)
		stopped := v.Closed(p) != nil || v.halted(p)
		if stopped {
			passes = slices.DeleteFunc(passes, func(pass *plan.Place) bool { return !v.passBegun(pass) })
		} else if fresh && v.cursor > 0 && start.Pause > 0 {
			if d := v.until(p, v.lastEnd(p, v.cursor-size, v.cursor).Add(start.Pause)); d.held() {
				return d
			}
		}
		if len(passes) > 0 && p.OneCall() {
			if d := v.callEach(p, passes); d.held() {
				return d
			}
			v.Refresh()
		}
		if v.cursor = end; stopped && fresh {
			v.cursor = start.Items
		}
		if len(passes) > 0 && !p.OneCall() {
			d := say(plan.Slices)
			for _, pass := range passes {
				d.Slices = append(d.Slices, plan.Slice{At: plan.At{Run: v.ID, Epoch: p.Epoch, Scope: pass.Path}})
			}
			return d
		}
	}

	if last := v.Get(v.haltKey(p)); last != nil {
		first := v.Get(run.Key(p.Path, run.KindFailure, p.Epoch, 0))
		if start.MaxFailures == 0 {
			return v.failFrom(p, first)
		}
		return v.failAs(p, run.Facts{Status: run.Failed, Step: p.Path}, fmt.Sprintf(
			"more than %d of its passes failed; the first was %s: %s", start.MaxFailures, first.Step, v.Data(first).Error))
	}
	if v.Closed(p) != nil {
		return v.interrupted(p)
	}
	return v.conclude(p, run.Facts{Status: plan.Succeeded, Items: start.Items}, run.Data{}, run.Batch{Unless: run.CloseKeys(p)})
}

// pace evaluates a foreach's list and settings.
func (v *visit) pace(p *plan.Place) (f run.Facts, list []any, err error) {
	val, err := v.eval(p, p.Value)
	list, isList := val.([]any)
	switch {
	case err != nil:
		return f, nil, err
	case !isList:
		return f, nil, fmt.Errorf("foreach needs a list, and %s gave %s", p.Value, value.Describe(val))
	case len(list) > plan.MaxItems:
		return f, nil, fmt.Errorf("foreach was given %d items, and the limit is %d", len(list), plan.MaxItems)
	}
	f.Items = len(list)
	if f.Batch, err = v.number(p, "batch", p.Foreach.Batch, 1, playbook.MaxConcurrency); err != nil {
		return f, nil, err
	}
	if f.MaxFailures, err = v.number(p, "max_failures", p.Foreach.MaxFailures, 0, plan.MaxItems); err != nil {
		return f, nil, err
	}
	if p.Foreach.Pause != nil {
		f.Pause, err = v.duration(p, p.Foreach.Pause)
	}
	return f, list, err
}

func (v *visit) number(p *plan.Place, name string, t *expr.Template, least, most int64) (int, error) {
	value, err := v.eval(p, t)
	n, whole := value.(int64)
	if t != nil && err == nil && (!whole || n < least || n > most) {
		err = fmt.Errorf("%s: %s must be a whole number from %d to %d", t.Position(), name, least, most)
	}
	return int(n), err
}

func (v *visit) duration(p *plan.Place, t *expr.Template) (time.Duration, error) {
	val, err := v.eval(p, t)
	if err != nil {
		return 0, err
	}
	d, err := value.Duration(val)
	if err != nil {
		err = fmt.Errorf("%s: %w", t.Position(), err)
	}
	return d, p.Withhold(t, err)
}

// window gives the passes in a range that are not over, and whether none of the range has begun.
func (v *visit) window(p *plan.Place, from, to int) (open []*plan.Place, fresh bool) {
	var keys []string
	for i := from; i < to; i++ {
		pass := p.PassAt(i)
		open = append(open, pass)
		if p.OneCall() {
			pass = pass.Inside()
			keys = append(keys, run.Key(pass.Path, run.KindClaim, 0), run.Key(pass.Path, run.KindOutcome, 0))
		} else {
			keys = append(keys, startKey(pass))
		}
		keys = append(keys, run.Key(pass.Path, run.KindDone), run.Key(pass.Path, run.KindFailed, p.Epoch))
	}
	v.Load(append(keys, v.haltKey(p))...)
	open = slices.DeleteFunc(open, func(pass *plan.Place) bool { return v.Over(pass) != nil })
	return open, len(open) == to-from && !slices.ContainsFunc(open, v.passBegun)
}

// passBegun reports whether a pass of a foreach began in this epoch.
func (v *visit) passBegun(pass *plan.Place) bool {
	if !pass.Outer.OneCall() {
		return v.begun(pass)
	}
	path := pass.Inside().Path
	n := v.Count(run.Key(path, run.KindOutcome))
	if v.Get(run.Key(path, run.KindClaim, n)) != nil {
		return true
	}
	return n > 0 && v.Get(run.Key(path, run.KindOutcome, n-1)).Epoch == pass.Epoch
}

func (v *visit) lastEnd(p *plan.Place, from, to int) (last time.Time) {
	v.window(p, from, to)
	for i := from; i < to; i++ {
		if over := v.Over(p.PassAt(i)); over != nil && over.At.After(last) {
			last = over.At
		}
	}
	return last
}

// haltKey is the key of the failure that is one more than a foreach allows.
func (v *visit) haltKey(p *plan.Place) string {
	allowed := 0
	if start := v.Get(startKey(p)); start != nil {
		allowed = start.MaxFailures
	}
	return run.Key(p.Path, run.KindFailure, p.Epoch, allowed)
}

func (v *visit) halted(p *plan.Place) bool { return v.Get(v.haltKey(p)) != nil }

// countFailure takes the next free number, so failures are counted without a counter.
func (v *visit) countFailure(p *plan.Place, f run.Facts, d run.Data) *run.Entry {
	return v.New(run.Key(p.Path, run.KindFailure, p.Epoch, v.Count(run.Key(p.Path, run.KindFailure, p.Epoch))), f, d)
}

// callEach works through passes of a one-call foreach inside this task, and
// proceeds once all are over. A pass that has to wait keeps its worker, as it
// would keep its place in a Map.
func (v *visit) callEach(p *plan.Place, passes []*plan.Place) verdict {
	var taken atomic.Int64
	var mu sync.Mutex
	var waits []verdict
	var wg sync.WaitGroup
	for range min(p.Width(), len(passes)) {
		wg.Go(func() {
			for i := taken.Add(1) - 1; i < int64(len(passes)); i = taken.Add(1) - 1 {
				w := &visit{Snapshot: v.Read(v.Ctx, v.Epoch), x: v.x}
				if d := w.callOne(passes[i]); d.held() || w.Err() != nil {
					mu.Lock()
					defer mu.Unlock()
					waits = append(waits, d)
					v.Fail(w.Err())
					return
				}
			}
		})
	}
	wg.Wait()
	if len(waits) == 0 {
		return proceed
	}
	merged := waits[0]
	for _, d := range waits {
		if d.Park == nil {
			return again
		}
		merged.Seconds, merged.Park.Until = min(merged.Seconds, d.Seconds), min(merged.Park.Until, d.Park.Until)
		for _, w := range d.Park.Watch {
			if !slices.Contains(merged.Park.Watch, w) {
				merged.Park.Watch = append(merged.Park.Watch, w)
			}
		}
	}
	return merged
}

func (v *visit) callOne(pass *plan.Place) verdict {
	call := pass.Inside()
	v.prefetch(call, v.haltKey(pass.Outer))
	if v.Fail(v.Ctx.Err()) || v.halted(pass.Outer) && !v.passBegun(pass) {
		return proceed
	}
	for {
		d := v.repeat((*visit).step, call)
		pause := time.Duration(d.Seconds) * time.Second
		switch {
		case d.is(next) || d.is(stop):
			return proceed
		case !d.is(again) || pause == 0 || !v.hasTime(pause) || v.Err() != nil || v.Fail(v.Clock.Sleep(v.Ctx, pause)):
			return d
		}
		v.Refresh()
	}
}

// margin is kept at the end of a task's time, to record what it has done.
const margin = 20 * time.Second

// hasTime reports whether something that long still fits into this task.
func (v *visit) hasTime(d time.Duration) bool {
	deadline, limited := v.Ctx.Deadline()
	return !limited || time.Until(deadline) > d+margin
}
