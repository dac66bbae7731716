package executor

import (
	"fmt"
	"strconv"
	"time"

	"writ/shared/expr"
	"writ/shared/plan"
	"writ/shared/run"
	"writ/shared/tools"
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
	if v.x.RunAhead && p.Then != nil && site.Role == plan.RoleCall && v.Staged(e.answer) {
		v.Stage(v.New(run.Key(p.Path, run.KindDone), done, run.Data{}))
		v.then = p.Outer.Child(p.Then)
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
		e := v.send(a)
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

// settleDoubt takes a verify that was false before the write, and holds now, as its answer.
func (v *visit) settleDoubt(a attempt) ending {
	if a.previous.Unverified && v.Get(run.Key(a.Path, run.KindUnknown, a.n-1)) == nil {
		if e := v.verify(a.Site, a.previous); e.held() && !e.is(stop) {
			return e
		} else if e.answer != nil {
			f := run.Facts{Status: run.ResolvedDone, Reason: "its verify did not hold before the write, and holds now"}
			return ending{verdict: v.commit(run.Add(v.New(run.Key(a.Path, run.KindResolution, a.n-1), f, run.Data{})), redo)}
		}
	}
	return ending{verdict: v.unknown(a)}
}

// unknown waits for a person, however the run is being stopped.
func (v *visit) unknown(a attempt) verdict {
	text := fmt.Sprintf("Nobody knows whether %s took effect in step %s.", a.previous.Tool, a.Path)
	return v.askPerson(a, run.WaitUnknown, run.NoticeUnknown, text)
}

// question waits for a person to give a tool the input that it asked for.
func (v *visit) question(a attempt) ending {
	if v.stopped(a.Site) || v.Header.Dry {
		return failure("%s asked for input: %s", a.previous.Tool, v.Data(a.previous).Error)
	}
	return ending{verdict: v.askPerson(a, run.WaitInput, run.NoticeWaiting, fmt.Sprintf("%s asks for input in step %s.", a.previous.Tool, a.Path))}
}

func (v *visit) askPerson(a attempt, kind, event, text string) verdict {
	key, resolution := run.Key(a.Path, run.KindUnknown, a.n-1), run.Key(a.Path, run.KindResolution, a.n-1)
	if v.Get(key) == nil {
		b := run.Add(v.New(key, run.Facts{Status: kind, From: a.previous.Key}, run.Data{}))
		b.Unless, b.Changes = []string{resolution, run.Key(a.Path, run.KindClaim, a.n)}, v.Notices(event, key, text)
		if !v.Commit(b) {
			return redo
		}
	}
	d := v.park(a.At, time.Time{}, resolution)
	w := run.Wait{Kind: kind, Path: a.Path, On: key, EndedBy: watches(resolution)}
	if kind == run.WaitInput {
		w.EndedBy = d.Park.Watch
	}
	v.Announce(w)
	return d
}

// verify looks until the step's verify holds, or its time is up. The write is
// the call that it follows, and after the entry that ended that call.
func (v *visit) verify(write plan.Site, after *run.Entry) ending {
	var result any
	if after.Outcome != tools.Lost {
		result = v.Data(after).Value
	}
	s := write.At.Site(plan.RoleVerify, result)
	round := fmt.Sprintf("%s/%d/%d", write.Role, v.Epoch, v.Count(run.Key(write.Path, run.KindOutcome)))
	deadline := v.Since(after.At).Add(s.Within)
	for v.Err() == nil {
		if look := v.lastOutcome(s.Path); look != nil && look.Round == round {
			switch {
			case look.Outcome == run.Answered:
				return ending{answer: look}
			case s.Within == 0:
				return failure("verify: %s", v.Data(look).Error)
			case !look.At.Before(deadline):
				return failure("verify, after %s: %s", s.Within, v.Data(look).Error)
			case v.stopped(s):
				return failure("the run was stopped before verify held: %s", v.Data(look).Error)
			}
			if d := v.until(s.At, earlier(look.At.Add(s.Every), deadline)); d.held() {
				return ending{verdict: d}
			}
		}
		if e := v.look(s, round); e.held() || e.failure != "" {
			return e
		}
	}
	return ending{verdict: redo}
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

// look makes one read for a precondition or a verify, and stages its outcome.
func (v *visit) look(s plan.Site, round string) ending {
	e := v.sendIn(attempt{Site: s, n: v.Count(run.Key(s.Path, run.KindOutcome))}, round)
	if e.failure != "" {
		e.failure = string(s.Role) + ": " + e.failure
	}
	return e
}

// prepare makes the reads that come just before a write: whether its verify
// holds already, and its precondition.
func (v *visit) prepare(a attempt, writes bool) (unverified bool, e ending) {
	if a.Role == plan.RoleUndo {
		return false, ending{}
	}
	round := "before/" + strconv.Itoa(a.n)
	if s := a.At.Site(plan.RoleVerify, expr.Unknown{}); s.Call != nil && writes {
		if a.doubt {
			unverified = a.previous.Unverified
		} else if c, err := v.Plan.Resolve(v.World(a.At), s, v.Header.Profile); err == nil && expr.Known(c.Args) && !readsOwn(s) {
			if e := v.look(s, round); e.held() {
				return false, e
			} else if look := v.lastOutcome(s.Path); e.failure == "" && look != nil {
				unverified = look.Outcome == run.Unmet || look.Outcome == tools.Failed
			}
		}
	}
	// After an attempt that may have written, a precondition proves nothing.
	s := a.At.Site(plan.RolePrecondition, nil)
	if s.Call == nil || a.doubt {
		return unverified, ending{}
	}
	if e := v.look(s, round); e.held() || e.failure != "" {
		return false, e
	}
	if look := v.lastOutcome(s.Path); look == nil || look.Outcome != run.Answered {
		return false, failure("precondition: %s", v.Data(look).Error)
	}
	return unverified, ending{}
}

// readsOwn reports whether a verify's expect needs the write's own result.
func readsOwn(s plan.Site) bool {
	for _, ref := range s.Expect.Refs() {
		if ref.Name == "steps" && ref.Field == s.At.ID {
			return true
		}
	}
	return false
}
