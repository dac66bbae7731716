package executor

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"writ/shared/engine/run"
	"writ/shared/lang/expr"
	"writ/shared/lang/plan"
	"writ/shared/lang/playbook"
)

// step does what every kind of step has in common, and then its own part.
func (v *visit) step(p *plan.Place) verdict {
	if v.Opener().Undo && !p.InFinally() && p.Outer != nil {
		return stop
	}
	v.prefetch(p)
	if over := v.Over(p); over != nil {
		return v.passOn(p, over)
	}
	if d := v.enforceDeadline(p); d.held() {
		return d
	}
	if v.Closed(p) != nil {
		// What began just before the scope closed may not be in the reading yet.
		if v.Refresh(); v.Over(p) != nil {
			return redo
		}
		if !v.begun(p) {
			return stop
		}
	} else if !v.begun(p) {
		if d := v.admit(p); d.held() {
			return d
		}
	}

	switch {
	case p.StartsRun():
		return v.child(p)
	case p.Kind == playbook.KindCall:
		return v.callStep(p)
	case p.Kind == playbook.KindAsk:
		return v.ask(p)
	case p.Kind == playbook.KindApprove:
		return v.approve(p)
	case p.Kind == playbook.KindWait:
		return v.wait(p)
	case p.Kind == playbook.KindForeach:
		return v.foreach(p)
	case p.Kind == playbook.KindLoop:
		return v.loop(p)
	case len(p.Blocks) > 0:
		return v.enter(p)
	}
	return v.compute(p)
}

// prefetch reads, in one round trip, all that a step usually needs.
func (v *visit) prefetch(p *plan.Place, keys ...string) {
	keys = append(append(keys, run.CloseKeys(p)...), run.Key(p.Path, run.KindDone), run.Key(p.Path, run.KindFailed, p.Epoch))
	if p.Kind == playbook.KindCall {
		// After an attempt, the executor looks for a later one.
		for n := range 2 {
			keys = append(keys, run.Key(p.Path, run.KindClaim, n), run.Key(p.Path, run.KindOutcome, n))
		}
		if p.Precondition != nil {
			keys = append(keys, run.Key(p.Site(plan.RolePrecondition, nil).Path, run.KindOutcome, 0))
		}
		if first := run.Key("", run.KindGate, 0); !v.Header.Free {
			keys = append(keys, first, run.DecisionKey(first))
		}
	} else {
		keys = append(keys, startKey(p))
	}
	for _, other := range p.Reads() {
		keys = append(keys, run.Key(other.Path, run.KindDone), run.Key(other.Path, run.KindOutcome, 0))
	}
	v.Load(keys...)
}

// startKey is the key of the entry that shows a step, other than a call, to have begun.
func startKey(p *plan.Place) string {
	if p.Kind == plan.KindPass && p.Outer.Kind == playbook.KindForeach {
		return run.Key(p.Path, run.KindOpened, p.Epoch)
	}
	return run.Key(p.Path, run.KindStart)
}

func (v *visit) begun(p *plan.Place) bool {
	if p.Kind == playbook.KindCall {
		return v.Get(run.Key(p.Path, run.KindClaim, 0)) != nil || v.Get(run.Key(p.Path, run.KindOutcome, 0)) != nil
	}
	return v.Get(startKey(p)) != nil
}

// admit proceeds if a step that has not begun is to begin now.
func (v *visit) admit(p *plan.Place) verdict {
	for _, n := range p.Waits {
		if key := run.Key(p.Outer.Child(n).Path, run.KindDone); v.Get(key) == nil {
			return v.park(p, time.Time{}, key)
		}
	}
	holds, _, err := plan.Holds(v.World(p), p, p.If)
	if err != nil {
		return v.fail(p, err.Error())
	}
	if !holds {
		return v.conclude(p, run.Facts{Status: plan.Skipped}, run.Data{}, run.Batch{Unless: run.CloseKeys(p)})
	}
	return proceed
}

// begin records what a step chose as it began, and proceeds unless another writer came first.
func (v *visit) begin(p *plan.Place, f run.Facts, value any, unless ...string) verdict {
	start := v.New(startKey(p), f, run.Data{Value: value})
	unless = append(unless, run.Key(p.Path, run.KindDone), run.Key(p.Path, run.KindFailed, p.Epoch))
	return v.commit(run.Batch{Entries: []*run.Entry{start}, Unless: append(unless, run.CloseKeys(p)...)}, proceed)
}

func (v *visit) eval(p *plan.Place, t *expr.Template) (any, error) {
	return plan.Eval(v.World(p), p, t)
}

// compute does a set, a check or a return.
func (v *visit) compute(p *plan.Place) verdict {
	b := run.Batch{Unless: run.CloseKeys(p)}
	if p.Kind == playbook.KindCheck {
		holds, _, err := plan.Holds(v.World(p), p, p.Value)
		if err != nil {
			return v.fail(p, err.Error())
		}
		if holds {
			return v.succeed(p, true, b)
		}
		if p.Message != nil {
			if message, err := v.message(p); err == nil {
				return v.fail(p, message)
			}
		}
		return v.fail(p, "this does not hold: "+p.Value.String())
	}
	value, err := v.eval(p, p.Value)
	if err != nil {
		return v.fail(p, err.Error())
	}
	if p.Kind == playbook.KindReturn {
		key := run.Key(p.PlaybookAround().Path, run.KindClose, p.Epoch)
		if !slices.Contains(b.Unless, key) {
			return v.fail(p, "return cannot be used in finally")
		}
		b.Entries = []*run.Entry{v.New(key, run.Facts{Status: run.Returned, Step: p.Path, From: run.Key(p.Path, run.KindDone)}, run.Data{})}
		b.Unless = slices.DeleteFunc(b.Unless, func(k string) bool { return k == key })
		if d := v.succeed(p, value, b); d.is(redo) {
			return d
		}
		v.Wake()
		return stop
	}
	return v.succeed(p, value, b)
}

func (v *visit) succeed(p *plan.Place, value any, b run.Batch) verdict {
	return v.conclude(p, run.Facts{Status: plan.Succeeded}, run.Data{Value: value}, b)
}

// conclude records that a step is over for good, along with a batch.
func (v *visit) conclude(p *plan.Place, f run.Facts, d run.Data, b run.Batch) verdict {
	done := v.New(run.Key(p.Path, run.KindDone), f, d)
	b.Entries, b.Unless = append(b.Entries, done), append(b.Unless, run.Key(p.Path, run.KindFailed, p.Epoch))
	if !v.Commit(b) {
		return redo
	}
	return v.passOn(p, done)
}

func (v *visit) fail(p *plan.Place, message string) verdict {
	return v.failAs(p, run.Facts{Status: run.Failed, Step: p.Path}, message)
}

// failAs records a failure and, in the same commit, closes the widest scope that
// it brings down. The cause says which step began it, and how the run would end.
func (v *visit) failAs(p *plan.Place, cause run.Facts, message string) verdict {
	f, d := run.Facts{Status: plan.Failed, Step: cause.Step, Reason: cause.Status}, run.Data{Error: message}
	if p.Continue {
		return v.conclude(p, f, d, run.Batch{})
	}
	failed := v.New(run.Key(p.Path, run.KindFailed, p.Epoch), f, d)
	b := run.Batch{Entries: []*run.Entry{failed}, Unless: []string{run.Key(p.Path, run.KindDone)}}
	scope := p
	for !run.Absorbs(scope) {
		scope = scope.Outer
	}
	closes := false
	if scope.Kind == plan.KindPass && (scope == p || scope.Outer.OneCall()) {
		b.Entries = append(b.Entries, v.countFailure(scope.Outer, f, d))
	} else if key := run.Key(scope.Path, run.KindClose, p.Epoch); scope != p && v.Get(key) == nil {
		b.Entries, closes = append(b.Entries, v.New(key, cause, d)), true
	}
	if !v.Commit(b) {
		return redo
	}
	if closes {
		v.Wake()
	}
	return v.passOn(p, failed)
}

// passOn gives the verdict of a step that is over, after telling whoever waits
// for it. It runs at every visit, so a crash in between loses nothing.
func (v *visit) passOn(p *plan.Place, over *run.Entry) verdict {
	if p.Wakes {
		v.Wake()
	}
	if p.Outer != nil && p.Outer.Join > 0 {
		v.join(p.Outer)
	}
	if over.Status == plan.Failed && !p.Continue {
		return stop
	}
	return next
}

// deadline gives the scope of a step that runs out of time first, and when.
func (v *visit) deadline(p *plan.Place) (first *plan.Place, when time.Time) {
	for _, scope := range run.Scopes(p) {
		limit := scope.Timeout
		if scope.Outer == nil {
			limit = v.Budget().Time
		}
		if limit == 0 {
			continue
		}
		if start := v.Get(startKey(scope)); start != nil {
			if t := v.Since(start.At).Add(limit); first == nil || t.Before(when) {
				first, when = scope, t
			}
		}
	}
	return first, when
}

// enforceDeadline closes a scope that is out of time.
func (v *visit) enforceDeadline(p *plan.Place) verdict {
	scope, when := v.deadline(p)
	if scope == nil || v.Clock.Now().Before(when) || v.Closed(p) != nil || v.Ended() != nil {
		return proceed
	}
	message := fmt.Sprintf("timed out after %s", scope.Timeout)
	if scope.Outer == nil {
		message = fmt.Sprintf("the run has used its budget of %s", v.Budget().Time)
	}
	v.Close(scope.Path, run.Facts{Status: run.Failed, Step: cmp.Or(scope.Path, p.Path)}, run.Data{Error: message})
	return redo
}

// interrupted ends a step that was under way when a scope closed. Only its own
// timeout fails it; otherwise it is left as it was, for a resume to go on with.
func (v *visit) interrupted(p *plan.Place) verdict {
	if own := v.Get(run.Key(p.Path, run.KindClose, p.Epoch)); own != nil {
		return v.failAs(p, run.Facts{Status: own.Status, Step: own.Step}, v.Data(own).Error)
	}
	return stop
}
