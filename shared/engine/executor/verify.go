package executor

import (
	"fmt"
	"strconv"
	"time"

	"writ/shared/base/value"
	"writ/shared/connect/tools"
	"writ/shared/engine/run"
	"writ/shared/lang/plan"
)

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
	e := v.send(attempt{Site: s, n: v.Count(run.Key(s.Path, run.KindOutcome))}, round)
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
	if s := a.At.Site(plan.RoleVerify, value.Unknown{}); s.Call != nil && writes {
		if a.doubt {
			unverified = a.previous.Unverified
		} else if c, err := v.Plan.Resolve(v.World(a.At), s, v.Header.Profile); err == nil && value.Known(c.Args) && !readsOwn(s) {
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
