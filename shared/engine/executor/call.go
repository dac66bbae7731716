package executor

import (
	"fmt"
	"time"

	"writ/shared/connect/tools"
	"writ/shared/engine/run"
	"writ/shared/lang/plan"
)

// ending is how a call stands after all its attempts so far.
type ending struct {
	// verdict is held while the call has to wait.
	verdict
	// answer is the entry with the result, if the call succeeded.
	answer *run.Entry
	// failure is set otherwise, and replaceable if a fallback may follow.
	failure     string
	replaceable bool
}

func failure(format string, args ...any) ending { return ending{failure: fmt.Sprintf(format, args...)} }

// callStep makes a step's call, else its fallback, and then verifies.
func (v *visit) callStep(p *plan.Place) verdict {
	site, fallback := p.Site(plan.RoleCall, nil), p.Site(plan.RoleFallback, nil)
	var e ending
	// A fallback that has taken effect stands, even once a resume could try the call again.
	if last := v.fallbackOutcome(fallback); last == nil || !last.Doubt && !run.TookEffect(last.Outcome) {
		e = v.call(site)
	} else {
		e.replaceable = true
	}
	if e.replaceable && fallback.Call != nil {
		first := e.failure
		if site, e = fallback, v.call(fallback); e.failure != "" && first != "" {
			e.failure = fmt.Sprintf("%s; then its fallback: %s", first, e.failure)
		}
	}
	if e.answer != nil && p.Verify != nil {
		if checked := v.verify(site, e.answer); checked.answer == nil {
			e = checked
		}
	}
	switch {
	case e.held():
		return e.verdict
	case e.answer == nil:
		return v.fail(p, e.failure)
	}
	done := run.Facts{Status: plan.Succeeded, From: e.answer.Key}
	// The answer is committed with the done entry, so no other writer can have failed the step.
	if v.x.RunAhead && (p.Then != nil || p.Last) && site.Role == plan.RoleCall && v.Staged(e.answer) {
		v.Stage(v.New(run.Key(p.Path, run.KindDone), done, run.Data{}))
		v.after = p
		return next
	}
	return v.conclude(p, done, run.Data{}, run.Batch{})
}

func (v *visit) fallbackOutcome(fallback plan.Site) *run.Entry {
	if fallback.Call == nil {
		return nil
	}
	return v.lastOutcome(fallback.Path)
}

func (v *visit) lastOutcome(path string) *run.Entry {
	if n := v.Count(run.Key(path, run.KindOutcome)); n > 0 {
		return v.Get(run.Key(path, run.KindOutcome, n-1))
	}
	return nil
}

// call brings a call as far as it can go now, attempt by attempt.
func (v *visit) call(s plan.Site) ending {
	for v.Err() == nil {
		n := v.Count(run.Key(s.Path, run.KindOutcome))
		if claim := v.Get(run.Key(s.Path, run.KindClaim, n)); claim != nil {
			return ending{verdict: v.inFlight(s, claim, n)}
		}
		a := attempt{Site: s, n: n}
		if n > 0 {
			a.previous = v.Get(run.Key(s.Path, run.KindOutcome, n-1))
			if e, over := v.review(&a); over {
				return e
			}
		}
		e := v.send(a, "")
		switch {
		case a.doubt && (e.failure != "" || e.is(stop)):
			return ending{verdict: v.unknown(a)}
		case e.is(stop) && n > 0 && a.previous.Epoch == v.Epoch:
			return failure("%s", v.Data(a.previous).Error)
		case e.held() || e.failure != "":
			return e
		}
	}
	return ending{verdict: redo}
}

// attempt is the next sending of a call.
type attempt struct {
	plan.Site
	n        int
	previous *run.Entry
	// doubt means that an earlier attempt may have written unseen.
	doubt bool
	reply *tools.Reply
}

// claimGrace is how long past its deadline a sender may take to record an answer.
const claimGrace = 45 * time.Second

// inFlight waits for another delivery's call, or records that its sender is gone.
func (v *visit) inFlight(s plan.Site, claim *run.Entry, n int) verdict {
	if v.Engine.Alive(claim.Owner) && v.Clock.Now().Before(claim.Deadline.Add(claimGrace)) {
		return sleep(min(longestSleep, time.Second+v.Clock.Now().Sub(claim.At)/4))
	}
	f := claim.Facts
	f.Outcome, f.Doubt, f.Crashed, f.Owner, f.Deadline = tools.Lost, true, true, "", time.Time{}
	lost := run.Data{Error: fmt.Sprintf("%s was sent, but Writ stopped before it had recorded an answer", claim.Tool)}
	return v.commit(run.Add(v.New(run.Key(s.Path, run.KindOutcome, n), f, lost)), redo)
}

// crashAllowance is how many more attempts a call that is safe to repeat gets when Writ itself dies.
const crashAllowance = 3

// review decides what follows the previous attempt. When over is false, it is another.
func (v *visit) review(a *attempt) (e ending, over bool) {
	last := a.previous
	if last.Outcome == run.Answered {
		return ending{answer: last}, true
	}
	message := v.Data(last).Error
	if resolution := v.Get(run.Key(a.Path, run.KindResolution, a.n-1)); resolution != nil {
		switch {
		case resolution.Status == run.ResolvedDone && last.Outcome == tools.Asked:
			question, _ := v.Data(last).Value.(map[string]any)
			state, _ := question["state"].(string)
			a.reply = &tools.Reply{State: state, Content: v.Data(resolution).Value}
		case resolution.Status == run.ResolvedDone:
			return ending{answer: resolution}, true
		case resolution.Status == run.ResolvedFailed && resolution.Epoch == v.Epoch:
			return failure("%s resolved it as failed: %s", resolution.By.Name(), message), true
		}
		return ending{}, false
	}

	tool, err := v.Catalog.Tool(a.Server, a.Tool)
	if v.Fail(err) {
		return ending{verdict: redo}, true
	}
	safe := !plan.Writes(last.Effect) || tool.Idempotent || last.Outcome == tools.NotSent
	matches := false
	if a.Retry.When != nil {
		vars := a.Vars(v.World(a.At), a.Retry.When)
		vars["error"] = message
		matches, _, _ = a.Retry.When.Holds(vars)
	}
	retry := a.Retry.When == nil && safe || matches && (safe || !last.Doubt) || last.Crashed && safe
	tries, allowed := v.tries(a), max(1, a.Retry.Attempts)
	if last.Crashed {
		allowed += crashAllowance
	}
	a.doubt = last.Doubt

	switch {
	case last.Outcome == tools.Asked && !last.Doubt:
		return v.question(*a), true
	case last.Epoch != v.Epoch && !last.Doubt:
		// A resume sends the call again, unless it is known to have written.
		if run.TookEffect(last.Outcome) && !safe {
			return ending{verdict: v.unknown(*a)}, true
		}
		return ending{}, false
	case retry && tries < allowed && !v.stopped(a.Site) && v.Get(run.Key(a.Path, run.KindUnknown, a.n-1)) == nil:
		if d := v.until(a.At, last.At.Add(backoff(a, last, tries))); d.held() && !last.Crashed {
			return ending{verdict: d}, true
		}
		return ending{}, false
	case last.Doubt:
		return v.settleDoubt(*a), true
	}
	if tries > 1 {
		message += fmt.Sprintf(" (after %d attempts)", tries)
	}
	return ending{failure: message, replaceable: safe || matches}, true
}

// tries counts the attempts of this epoch.
func (v *visit) tries(a *attempt) (tries int) {
	for n := a.n - 1; n >= 0 && v.Err() == nil; n-- {
		if e := v.Get(run.Key(a.Path, run.KindOutcome, n)); e == nil || e.Epoch != v.Epoch {
			break
		}
		tries++
	}
	return tries
}

// backoff doubles the delay with each try, and obeys a server that asked for longer.
func backoff(a *attempt, last *run.Entry, tries int) time.Duration {
	if last.Crashed {
		return 0
	}
	delay := a.Retry.Delay
	for i := 1; i < tries && delay < a.Retry.MaxDelay; i++ {
		delay = min(2*delay, a.Retry.MaxDelay)
	}
	return max(delay, last.Pause)
}

// stopped reports whether a call may no longer be sent. An undo runs in a closed run.
func (v *visit) stopped(s plan.Site) bool { return s.Role != plan.RoleUndo && v.Closed(s.At) != nil }
