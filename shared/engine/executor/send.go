package executor

import (
	"cmp"
	"context"
	"errors"
	"time"

	"writ/shared/connect/tools"
	"writ/shared/engine/run"
	"writ/shared/lang/plan"
	"writ/shared/lang/policy"
)

// send makes one attempt: evaluate, policy, claim, call, record. When it
// gives neither a verdict nor a failure, the attempt's outcome is staged.
func (v *visit) send(a attempt, round string) ending {
	look := a.Role == plan.RoleVerify || a.Role == plan.RolePrecondition
	if !look && v.stopped(a.Site) {
		return ending{verdict: stop}
	}
	c, err := v.Plan.Resolve(v.World(a.At), a.Site, v.Header.Profile)
	if err != nil {
		return failure("%s", err)
	}
	if err := c.Tool.CheckArgs(c.Args); err != nil {
		return failure("%s", err)
	}
	f, e := v.authorise(a.Site, c)
	writes := plan.Writes(f.Effect)
	switch {
	case e.held() || e.failure != "":
		return e
	case look && writes:
		return failure("%s is not a read with these arguments", f.Tool)
	}
	timeout := cmp.Or(a.Timeout, v.Settings.Limits.CallTimeout)
	if !v.hasTime(timeout) {
		return ending{verdict: again}
	}
	// Connecting can take long, and no answer should wait for that. A server that has just answered is connected.
	if (!v.ahead || a.n > 0) && !v.Flush() || v.Fail(v.Ctx.Err()) {
		return ending{verdict: redo}
	}

	req := tools.Request{Catalog: v.Catalog, Env: v.Header.Env, Server: c.Server, Tool: c.Tool.Name, Profile: c.Profile, Args: c.Args, Run: v.ID, Reply: a.reply}
	req.Progress = v.Progress(a.Path)
	f.Round, f.Doubt = round, a.doubt
	if err := v.ready(req, timeout); err != nil {
		if v.Fail(v.Ctx.Err()) {
			return ending{verdict: redo}
		}
		outcome := v.outcome(a, c, f, nil, err)
		b := run.Batch{Entries: []*run.Entry{outcome}, Unless: []string{run.Key(a.Path, run.KindClaim, a.n)}}
		return ending{verdict: v.commit(b, proceed)}
	}
	if !look {
		if f.Unverified, e = v.prepare(a, writes); e.held() || e.failure != "" {
			return e
		}
		if !v.hasTime(timeout) {
			return ending{verdict: again}
		}
	}
	if e := v.spend(a.Site, run.Usage{Calls: 1}); e.held() || e.failure != "" {
		return e
	}

	ctx, deadline := v.Ctx, time.Now().Add(timeout)
	if writes {
		if !v.claim(a, c, f, v.Clock.Now().Add(timeout)) {
			return ending{verdict: redo}
		}
		// Cutting a write short would only make its outcome unknown.
		ctx = context.WithoutCancel(ctx)
	} else if scope, when := v.deadline(a.At); scope != nil && !v.stopped(a.Site) {
		deadline = earlier(deadline, time.Now().Add(when.Sub(v.Clock.Now())))
	}
	if !writes && (!v.Flush() || v.Err() != nil) {
		return ending{verdict: redo}
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	began := time.Now()
	result, err := v.x.Tools.Call(run.With(ctx, v.Run), req)
	if f.Millis = time.Since(began).Milliseconds(); !writes && v.Fail(v.Ctx.Err()) {
		return ending{verdict: redo}
	}
	v.Stage(v.outcome(a, c, f, result, err))
	return ending{}
}

func (v *visit) ready(req tools.Request, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(v.Ctx, timeout)
	defer cancel()
	return v.x.Tools.Ready(ctx, req)
}

// claim records a write before it is sent. It fails once a scope has closed.
func (v *visit) claim(a attempt, c policy.Call, f run.Facts, deadline time.Time) bool {
	f.Owner, f.Deadline = v.Engine.Owner(), deadline
	b := run.Add(v.New(run.Key(a.Path, run.KindClaim, a.n), f, run.Data{Args: c.Args}))
	b.Unless = []string{run.Key(a.Path, run.KindOutcome, a.n)}
	if a.doubt {
		b.Unless = append(b.Unless, run.Key(a.Path, run.KindUnknown, a.n-1))
	}
	if a.Role == plan.RoleUndo {
		b.Unless = append(b.Unless, run.Key("", run.KindRollback, v.Epoch))
		if key := run.Key("", run.KindUndoing); v.Get(key) == nil {
			b.Entries = append(b.Entries, v.New(key, run.Facts{}, run.Data{}))
		}
	} else {
		b.Unless = append(append(b.Unless, run.Key(a.At.Path, run.KindFailed, v.Epoch), run.Key(a.At.Path, run.KindDone)), run.CloseKeys(a.At)...)
	}
	return v.Commit(b)
}

func (v *visit) outcome(a attempt, c policy.Call, f run.Facts, result any, err error) *run.Entry {
	d := run.Data{Value: result}
	f.Outcome = run.Answered
	if failed := (*tools.Error)(nil); errors.As(err, &failed) {
		f.Outcome, f.Pause, d.Error = failed.Delivery, failed.RetryAfter, failed.Message
		if q := failed.Question; q != nil {
			d.Value = map[string]any{"message": q.Message, "schema": q.Schema, "state": q.State}
		}
	} else if err != nil {
		f.Outcome, d.Error = tools.Lost, err.Error()
	} else if a.Expect != nil {
		vars := a.Vars(v.World(a.At), a.Expect)
		vars["result"] = result
		if holds, _, err := a.Expect.Holds(vars); err != nil {
			f.Outcome, d.Error = run.Unmet, a.At.Withhold(a.Expect, err).Error()
		} else if !holds {
			f.Outcome, d.Error = run.Unmet, f.Tool+" answered, but this does not hold: "+a.Expect.String()
		}
	}
	if d.Error != "" && c.Sensitive {
		d.Error = v.conceal(a.Site, c.Args, d.Error)
	}
	writes := plan.Writes(f.Effect)
	if !writes || f.Outcome == tools.NotSent {
		d.Args = c.Args
	}
	f.Doubt = writes && (f.Outcome == tools.Lost || f.Doubt && !run.TookEffect(f.Outcome))
	return v.New(run.Key(a.Path, run.KindOutcome, a.n), f, d)
}

// spend stops the run once it is over its budget. Cleaning up is never refused.
func (v *visit) spend(s plan.Site, more run.Usage) ending {
	if exceeded := v.Spend(more); exceeded != "" && s.Role != plan.RoleUndo && !s.At.InFinally() {
		return v.halt(s, run.Facts{Status: run.Failed}, exceeded)
	}
	return ending{}
}

// halt stops the whole run over a call, whatever its step says about errors.
func (v *visit) halt(s plan.Site, cause run.Facts, message string) ending {
	cause.Step = s.At.Path
	if v.Get(run.Key("", run.KindClose, v.Epoch)) == nil {
		v.Close("", cause, run.Data{Error: message})
	}
	return failure("%s", message)
}
