package view

import (
	"maps"

	"writ/shared/engine/entry"
	"writ/shared/lang/plan"
	"writ/shared/lang/policy"
	"writ/shared/service/api"
	"writ/shared/service/authorisation"
)

func (v *viewer) gate(c *authorisation.Caller, gate *entry.Gate) *api.Gate {
	shown := v.read.Shown(gate)
	g := &api.Gate{
		Digest: gate.Digest, Run: v.read.ID, Step: gate.Step, Message: shown.Message, Risk: gate.Risk, Expires: gate.Expires,
		Calls: redact(shown.Calls), Form: shown.Form,
	}
	votes, unmet := v.read.Votes(gate)
	mayVote := c.PermitVote(v.read, "") == nil
	for _, vote := range votes {
		g.Votes = append(g.Votes, api.Vote{By: vote.By.Name(), At: vote.At, Reason: vote.Reason})
		mayVote = mayVote && !vote.By.Same(c.Principal)
	}
	for _, need := range gate.Needs {
		met := !unmet.Include(policy.Needs{need})
		g.Needs = append(g.Needs, api.Need{Need: need, Text: need.String(), Met: met})
		if mayVote && !met && need.Admits(c.Principal, v.read.Askers()) {
			g.Yours = true
		}
	}
	if filled, ok := v.read.DataAt(entry.FormKey(gate.Key)).Value.(map[string]any); ok {
		filled = maps.Clone(filled)
		for _, field := range shown.Form {
			if field.Sensitive {
				filled[field.Name] = plan.Masked
			}
		}
		g.Filled = api.JSON(filled)
	}
	return g
}
