package executor

import (
	"cmp"
	"context"
	"slices"

	"writ/shared/base/value"
	"writ/shared/engine/entry"
	"writ/shared/engine/run"
	"writ/shared/lang/expr"
	"writ/shared/lang/plan"
	"writ/shared/lang/playbook"
)

// foreach hands out the passes that are not over, a window at a time.
func (t *task) foreach(ctx context.Context, p *plan.Place, at *position) (move, error) {
	if !t.begun(p) {
		if err := t.beginForeach(ctx, p); err != nil {
			return stop, err
		}
	}
	start := t.read.Chosen(p)
	size := cmp.Or(start.Batch, windowSize(p))
	for at.cursor < start.Items && t.read.Err() == nil {
		end := min(at.cursor+size, start.Items)
		passes, fresh := t.openPasses(p, at.cursor, end)
		stopped := t.read.Closed(p) != nil || t.halted(p)
		if stopped {
			passes = slices.DeleteFunc(passes, func(pass *plan.Place) bool { return !t.passBegun(pass) })
		} else if fresh && at.cursor > 0 && start.Pause > 0 {
			previous := t.loadPasses(p, at.cursor-size, at.cursor)
			if err := t.until(ctx, p, t.lastEnd(previous).Add(start.Pause), "its next batch"); err != nil {
				return stop, err
			}
		}
		byMachine := !p.OneCall() && !p.InUndo()
		if len(passes) > 0 && !byMachine {
			if err := t.walkPasses(ctx, p, passes); err != nil {
				return stop, err
			}
		}
		at.cursor = end
		if stopped && fresh {
			// Windows begin in order, so no later one has.
			at.cursor = start.Items
		}
		if len(passes) > 0 && byMachine {
			return t.slices(passes), nil
		}
	}
	return next, t.endForeach(ctx, p, start)
}

// windowSize is how many passes are handed out together when there is no batch.
// Between windows every pass has to finish, and after a halt the rest of a window
// still costs transitions. A window's slices have to fit in a state's 256 KiB.
func windowSize(p *plan.Place) int {
	if p.OneCall() {
		return 2000
	}
	return min(20*p.Width(), 200_000/(len(p.Path)+100))
}

func (t *task) slices(passes []*plan.Place) move {
	m := move{Verdict: plan.Verdict{Verdict: plan.Slices}}
	for _, pass := range passes {
		m.Slices = append(m.Slices, plan.Slice{At: plan.At{Run: t.read.ID, Epoch: pass.Epoch, Scope: pass.Path}})
	}
	return m
}

func (t *task) endForeach(ctx context.Context, p *plan.Place, start *entry.Start) error {
	if t.halted(p) {
		first := run.Get[*entry.StepEnd](t.read, entry.FailureKey(p.Path, p.Epoch, 0))
		switch {
		case first == nil:
			return errChanged
		case start.MaxFailures == 0:
			return t.failureOf(first)
		}
		return failf("more than %d of its passes failed; the first was %s: %s", start.MaxFailures, first.Step, t.read.Data(first).Error)
	}
	if t.read.Closed(p) != nil {
		return t.interrupted(p)
	}
	end := &entry.StepEnd{Status: plan.Succeeded, Items: start.Items}
	return t.conclude(ctx, p, end, entry.Data{}, run.Unless(append(run.CloseKeys(p), t.haltKey(p))...))
}

// beginForeach evaluates and records a foreach's list and settings.
func (t *task) beginForeach(ctx context.Context, p *plan.Place) error {
	given, err := t.eval(p, p.Value)
	list, isList := given.([]any)
	switch {
	case err != nil:
		return err
	case !isList:
		return failf("foreach needs a list, and %s gave %s", p.Value, value.Describe(given))
	case len(list) > plan.MaxItems:
		return failf("foreach was given %d items, and the limit is %d", len(list), plan.MaxItems)
	}
	start := &entry.Start{Items: len(list)}
	if start.Batch, err = t.number(p, "batch", p.Foreach.Batch, 1, playbook.MaxConcurrency); err != nil {
		return err
	}
	if start.MaxFailures, err = t.number(p, "max_failures", p.Foreach.MaxFailures, 0, plan.MaxItems); err != nil {
		return err
	}
	if p.Foreach.Pause != nil {
		if start.Pause, err = t.duration(p, p.Foreach.Pause); err != nil {
			return err
		}
	}
	return t.begin(ctx, p, start, list)
}

// number evaluates a setting, which is zero if it is left out.
func (t *task) number(p *plan.Place, name string, template *expr.Template, least, most int64) (int, error) {
	given, err := t.eval(p, template)
	if template == nil || err != nil {
		return 0, err
	}
	n, whole := given.(int64)
	if !whole || n < least || n > most {
		return 0, failf("%s: %s must be a whole number from %d to %d", template.Position(), name, least, most)
	}
	return int(n), nil
}

// loadPasses gives the passes in a range, having read how they stand in one round trip.
func (t *task) loadPasses(p *plan.Place, from, to int) (passes []*plan.Place) {
	keys := []entry.Key{t.haltKey(p)}
	for i := from; i < to; i++ {
		pass := p.PassAt(i)
		passes = append(passes, pass)
		if p.OneCall() {
			pass = pass.Inside()
			keys = append(keys, entry.ClaimKey(pass.Path, 0), entry.OutcomeKey(pass.Path, 0))
		} else {
			keys = append(keys, run.StartKey(pass))
		}
		keys = append(keys, run.EndKeys(pass)...)
	}
	t.read.Load(keys...)
	return passes
}

// openPasses gives the passes in a range that are not over, and whether none of the range has begun.
func (t *task) openPasses(p *plan.Place, from, to int) (open []*plan.Place, fresh bool) {
	open = slices.DeleteFunc(t.loadPasses(p, from, to), func(pass *plan.Place) bool { return t.read.Over(pass) != nil })
	return open, len(open) == to-from && !slices.ContainsFunc(open, t.passBegun)
}

// passBegun reports whether a pass of a foreach began in this epoch.
func (t *task) passBegun(pass *plan.Place) bool {
	if !pass.Outer.OneCall() || !t.begun(pass) {
		return t.begun(pass)
	}
	call := pass.Inside()
	for _, role := range []plan.Role{plan.RoleCall, plan.RoleFallback} {
		history := t.read.History(plan.SitePath(call.Path, role))
		if last := history.Last(); len(history) > 0 && (last.Outcome == nil || last.Outcome.Epoch == pass.Epoch) {
			return true
		}
	}
	// A resume can put an earlier attempt to a person, or undo it.
	unknown := t.read.History(call.Path).Last().Unknown
	return unknown != nil && unknown.Epoch == pass.Epoch || t.isUnwinding(pass)
}

// haltKey is the key of the failure that is one more than a foreach allows.
func (t *task) haltKey(p *plan.Place) entry.Key {
	allowed := 0
	if start := t.read.Chosen(p); start != nil {
		allowed = start.MaxFailures
	}
	return entry.FailureKey(p.Path, p.Epoch, allowed)
}

func (t *task) halted(p *plan.Place) bool { return t.read.Has(t.haltKey(p)) }

// nextFailureKey takes the next free number, so failures are counted without a counter.
func (t *task) nextFailureKey(p *plan.Place) entry.Key {
	key := func(n int) entry.Key { return entry.FailureKey(p.Path, p.Epoch, n) }
	return key(t.read.Count(key))
}
