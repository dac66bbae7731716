package executor

import (
	"cmp"
	"fmt"
	"slices"

	"writ/shared/engine/run"
	"writ/shared/lang/catalog"
	"writ/shared/lang/plan"
	"writ/shared/lang/policy"
)

// authorise holds a call, with its real values, against policy and the run's
// gates. It gives the facts for the call's entries.
func (v *visit) authorise(s plan.Site, c policy.Call) (run.Facts, ending) {
	j, revoked := v.policy(s)
	risk := v.Risk()
	j.Risk = &risk
	effect, _ := c.Tool.EffectOf(c.Args)
	f := run.Facts{Tool: c.Server + "." + c.Tool.Name, Profile: c.Profile, Effect: effect}
	// Until the first write, the risk is an upper bound, which rules are not held to.
	unreviewed := !v.Header.Free && v.Get(run.Key("", run.KindGate, 0)) == nil
	if unreviewed && plan.Writes(effect) && s.Role != plan.RoleUndo {
		j.Risk = nil
	}
	r := j.Rule(c)
	r.Denied = cmp.Or(r.Denied, revoked)
	switch {
	case v.Err() != nil:
		return f, ending{verdict: redo}
	case v.Header.Dry && (plan.Writes(effect) || r.Denied != "" || len(r.Needs) > 0):
		return f, ending{verdict: v.planned(s.At)}
	case r.Denied != "":
		return f, v.halt(s, run.Facts{Status: run.Denied}, r.Denied)
	}
	if r.Waived != "" {
		f.Waived = "rule " + r.Waived
	}
	if len(r.Needs) == 0 && (v.Header.Free || !plan.Writes(effect)) {
		return f, ending{}
	}
	e := v.passGate(s, v.Plan.Describe(s, c, r), &f)
	return f, e
}

// policy adds the newest catalog's denials and grants to the run's own rules.
func (v *visit) policy(s plan.Site) (j policy.Judge, revoked string) {
	j = v.Judge()
	newest, err := v.Catalogs.Current(v.Ctx)
	if v.Fail(err) || newest.Digest == v.Catalog.Digest {
		return j, ""
	}
	j.Newest = newest.Policy.Rules
	env, err := newest.Environment(v.Header.Env)
	if v.Fail(err) || s.Role == plan.RoleUndo || s.At.InFinally() {
		return j, ""
	}
	action := catalog.ActRun
	if v.Epoch > 0 {
		action = catalog.ActResume
	}
	if err := policy.Permit(newest.Policy, v.Header.Env, policy.Identify(env, *v.Opener().By), action, v.Header.Grant()); err != nil {
		return j, "no longer allowed: " + err.Error()
	}
	return j, ""
}

func phase(s plan.Site) string {
	switch {
	case s.Role == plan.RoleUndo:
		return "undo"
	case s.At.InFinally():
		return "finally"
	}
	return ""
}

// passGate finds the approved gate that covers a call, and notes it in the facts. If
// there is none it waits at the open gate, or opens the next.
func (v *visit) passGate(s plan.Site, call *plan.Call, f *run.Facts) ending {
	var approved policy.Needs
	for n := 0; v.Err() == nil; n++ {
		key := run.Key("", run.KindGate, n)
		gate := v.Get(key)
		if gate == nil {
			return v.nextGate(s, call, n, approved, f)
		}
		if len(gate.Gate.Needs) == 0 {
			continue
		}
		current := gate.Epoch == v.Epoch && gate.Gate.Phase == phase(s)
		decision := v.Get(run.DecisionKey(key))
		if current && decision == nil {
			decision = v.Decision(gate)
		}
		switch {
		case decision != nil && decision.Status == run.Approved:
			if approved = gate.Gate.Needs; approved.Include(call.Needs) && v.Covers(gate, call) && v.Stands(gate) {
				f.Digest = gate.Gate.Digest
				return ending{}
			}
		case !current:
		case decision != nil:
			return v.halt(s, run.Facts{Status: run.Rejected}, refusal(decision))
		case v.stopped(s):
			return ending{verdict: stop}
		default:
			return ending{verdict: v.awaitGate(s.At, gate)}
		}
	}
	return ending{verdict: redo}
}

func (v *visit) awaitGate(p *plan.Place, gate *run.Entry) verdict {
	return v.await(p, run.Wait{Kind: run.WaitGate, On: gate.Key, Until: gate.Gate.Expires, EndedBy: watches(run.DecisionKey(gate.Key))})
}

func refusal(decision *run.Entry) string {
	switch {
	case decision.Status == run.Expired:
		return "the gate expired with no decision"
	case decision.Reason == "":
		return "rejected by " + decision.By.Name()
	}
	return fmt.Sprintf("rejected by %s: %s", decision.By.Name(), decision.Reason)
}

// nextGate opens gate n for a call that no gate covers. In a run that has been
// gated, even a call that needs nothing itself is put to those who approved last.
func (v *visit) nextGate(s plan.Site, call *plan.Call, n int, approved policy.Needs, f *run.Facts) ending {
	needs, opener := call.Needs, v.Opener()
	if len(needs) == 0 {
		needs = approved
	}
	switch first := n == 0 && !v.Header.Free && s.Role != plan.RoleUndo; {
	case first:
	case len(needs) == 0:
		return ending{}
	case n > 0 && opener.BreakGlass != "":
		f.Waived = "break-glass"
		return ending{}
	case n > 0 && opener.Yes && needs.MetByYes(*opener.By):
		f.Waived = "confirmed beforehand"
		return ending{}
	}
	if v.stopped(s) {
		return ending{verdict: stop}
	}

	// One goroutine works the preview out; the others find its gate.
	defer v.Serialise()()
	key := run.Key("", run.KindGate, n)
	if v.Refresh(); v.Get(key) != nil {
		return ending{verdict: redo}
	}
	preview := v.toShow(s, call, n)
	if denied := preview.Denied(); denied != nil && s.Role != plan.RoleUndo {
		return v.halt(s, run.Facts{Status: run.Denied}, fmt.Sprintf("%s (at %s)", denied.Denied, denied.Path))
	}
	if doomed := preview.Doomed(); doomed != nil && n == 0 && doomed.Path != call.Path {
		return v.halt(s, run.Facts{Status: run.Failed}, fmt.Sprintf("nothing was written, because step %s would fail: %s", doomed.Path, doomed.Fault))
	}
	g := run.Gate{Needs: preview.Needs().With(needs...), Risk: preview.Risk, Expires: v.Clock.Now().Add(v.Settings.Limits.GateExpiry), Phase: phase(s)}
	if len(g.Needs) == 0 {
		preview.Calls = nil
	}
	if !v.Fail(preview.Settle()) {
		v.OpenGate(key, s.At, g, run.Shown{Calls: preview.Calls})
	}
	return ending{verdict: redo}
}

// toShow previews what gate n is to show: the call that it stands before, with
// its real values, and every later one that has not been approved yet.
func (v *visit) toShow(s plan.Site, call *plan.Call, n int) *plan.Preview {
	j, _ := v.policy(s)
	if risk := v.Risk(); n > 0 || s.Role == plan.RoleUndo {
		j.Risk = &risk
	}
	v.List("")
	var preview *plan.Preview
	if s.Role == plan.RoleUndo {
		preview = v.undoPreview(j)
	} else {
		preview = v.Preview(j, true)
	}
	if j.Risk != nil {
		preview.Risk = *j.Risk
	}

	at := slices.IndexFunc(preview.Calls, func(c *plan.Call) bool { return c.Path == call.Path })
	if at < 0 {
		preview.Calls = slices.Insert(preview.Calls, 0, call)
	} else {
		foreseen := preview.Calls[at]
		call.Undo, call.UndoNone, call.Fallback = foreseen.Undo, foreseen.UndoNone, foreseen.Fallback
		call.Needs, call.Denied, call.Undecided = call.Needs.With(foreseen.Needs...), foreseen.Denied, nil
		preview.Calls[at] = call
	}
	for earlier := range n {
		if gate := v.Get(run.Key("", run.KindGate, earlier)); gate != nil && v.Stands(gate) {
			preview.Calls = slices.DeleteFunc(preview.Calls, func(c *plan.Call) bool {
				return c != call && c.Denied == "" && gate.Gate.Needs.Include(c.Needs) && v.Covers(gate, c)
			})
		}
	}
	return preview
}
