package executor

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"writ/shared/base/value"
	"writ/shared/engine/run"
	"writ/shared/lang/plan"
	"writ/shared/lang/policy"
)

// approve waits for the people that an approve step names.
func (v *visit) approve(p *plan.Place) verdict {
	if v.Header.Dry {
		return v.planned(p)
	}
	if !v.begun(p) {
		if d := v.begin(p, run.Facts{}, nil); d.held() {
			return d
		}
	}
	key := run.Key(p.Path, run.KindGate, p.Epoch)
	gate := v.Get(key)
	if gate == nil && v.Closed(p) == nil {
		return v.openApproval(p, key)
	}
	if gate == nil || v.Closed(p) != nil && v.Get(run.DecisionKey(key)) == nil {
		return v.interrupted(p)
	}
	decision := v.Decision(gate)
	if decision == nil {
		return v.awaitGate(p, gate)
	}
	if decision.Status != run.Approved {
		return v.failAs(p, run.Facts{Status: run.Rejected, Step: p.Path}, refusal(decision))
	}
	by := []any{}
	votes, _ := v.Votes(gate)
	for _, vote := range append(votes, decision) {
		if vote.By != nil {
			by = append(by, vote.By.Name())
		}
	}
	form := v.Data(v.Get(run.FormKey(key))).Value
	if form == nil {
		form, _ = p.Approve.Form.Bind(nil)
	}
	return v.succeed(p, map[string]any{"by": by, "form": form}, run.Batch{})
}

func needOf(p *plan.Place, users any) policy.Need {
	return policy.Need{Rule: "step " + p.Path, Group: p.Approve.Group, Count: p.Approve.Count, Users: slices.Compact(slices.Sorted(slices.Values(leaves(nil, users))))}
}

// approvalsAhead words the approve steps that a dry run stopped short of. Passes that ask the same people count once.
func approvalsAhead(preview *plan.Preview) (notes []string) {
	const most = 20
	said := map[string]bool{}
	for _, a := range preview.Approvals {
		if !value.Known(a.Users) {
			a.Users = value.Unknown{}.String()
		}
		what := "would wait for " + needOf(a.At, a.Users).String()
		if a.Maybe {
			what += " if its condition holds"
		}
		if key := fmt.Sprint(a.At.Index, what); !said[key] {
			said[key], notes = true, append(notes, "step "+a.At.Path+" "+what)
		}
	}
	if len(notes) > most {
		notes = append(notes[:most], fmt.Sprintf("and %d more", len(notes)-most))
	}
	return notes
}

func (v *visit) openApproval(p *plan.Place, key string) verdict {
	users, err := v.eval(p, p.Approve.Users)
	if err != nil {
		return v.fail(p, err.Error())
	}
	need := needOf(p, users)
	if need.Group == "" && len(need.Users) < need.Count {
		return v.fail(p, fmt.Sprintf("%d people have to approve, but users names %d", need.Count, len(need.Users)))
	}
	shown := run.Shown{Form: p.Approve.Form, Message: p.Description}
	if p.Message != nil {
		if shown.Message, err = v.message(p); err != nil {
			return v.fail(p, err.Error())
		}
	}
	j, _ := v.policy(plan.Site{At: p})
	v.List("")
	preview := v.Preview(j, true)
	shown.Calls = preview.Calls
	within := cmp.Or[time.Duration](p.Approve.Within, v.Settings.Limits.GateExpiry)
	if !v.Fail(preview.Settle()) {
		v.OpenGate(key, p, run.Gate{Needs: policy.Needs{need}, Risk: preview.Risk, Expires: v.Clock.Now().Add(within)}, shown)
	}
	return redo
}
