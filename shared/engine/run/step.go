package run

import (
	"writ/shared/connect/tools"
	"writ/shared/engine/attempt"
	"writ/shared/engine/entry"
	"writ/shared/lang/plan"
	"writ/shared/lang/playbook"
)

// StartKey is the key of the entry that shows a step, other than a call, to have begun.
func StartKey(p *plan.Place) entry.Key {
	if p.Kind == plan.KindPass && p.Outer.Kind == playbook.KindForeach {
		return entry.OpenedKey(p.Path, p.Epoch)
	}
	return entry.StartKey(p.Path)
}

// EndKeys gives the keys of the entries that would end a step in the place's epoch.
func EndKeys(p *plan.Place) []entry.Key {
	return []entry.Key{entry.DoneKey(p.Path), entry.FailedKey(p.Path, p.Epoch)}
}

// recorded gives the place that holds a step's entries. A pass of one call has none but that call's.
func recorded(p *plan.Place) *plan.Place {
	if p.Kind == plan.KindPass && p.Outer.OneCall() {
		return p.Inside()
	}
	return p
}

// Chosen gives what a step chose as it began, or nil. Calls and the run itself have no such entry.
func (r *Reader) Chosen(p *plan.Place) *entry.Start { return Get[*entry.Start](r, StartKey(p)) }

// Began gives the entry that a step began with, or nil.
func (r *Reader) Began(p *plan.Place) entry.Entry {
	p = recorded(p)
	if p.Kind != playbook.KindCall {
		return r.Get(StartKey(p))
	}
	if claim := r.Get(entry.ClaimKey(p.Path, 0)); claim != nil {
		return claim
	}
	return r.Get(entry.OutcomeKey(p.Path, 0))
}

// Over gives the entry that ended a step for good, or in the place's epoch, or nil.
func (r *Reader) Over(p *plan.Place) *entry.StepEnd {
	p = recorded(p)
	done := entry.DoneKey(p.Path)
	if r.all == nil && r.cached(done) == nil {
		r.Load(EndKeys(p)...)
	}
	if end := Get[*entry.StepEnd](r, done); end != nil {
		return end
	}
	return Get[*entry.StepEnd](r, entry.FailedKey(p.Path, p.Epoch))
}

// Status is succeeded, skipped or failed for a step that is over, and otherwise pending.
func (r *Reader) Status(p *plan.Place) string {
	end := r.Over(p)
	switch {
	case end == nil:
		return plan.Pending
	case p.Kind == plan.KindPass && end.Key == entry.DoneKey(p.Inside().Path):
		// The pass's one call was skipped, or its failure was tolerated.
		return plan.Succeeded
	}
	return end.Status
}

// AsLastWalked gives a place in the last epoch that had a say in it. A step inside
// one that is done is never looked at again, and a rollback reopens no step.
func (r *Reader) AsLastWalked(p *plan.Place) *plan.Place {
	if r.Epoch == 0 {
		return p
	}
	then := *p
	for outer := p; outer != nil; outer = outer.Outer {
		if done := r.Get(entry.DoneKey(outer.Path)); done != nil {
			then.Epoch = done.Base().Epoch
			return &then
		}
	}
	for !p.CleansUp() && then.Epoch > 0 && r.openerOf(then.Epoch).Rollback {
		then.Epoch--
	}
	return &then
}

// History gives the attempts of the call at a site, in all epochs.
func (r *Reader) History(site string) (h attempt.History) {
	for n := 0; ; n++ {
		r.Load(entry.ClaimKey(site, n), entry.OutcomeKey(site, n))
		a := attempt.Attempt{Outcome: Get[*entry.Outcome](r, entry.OutcomeKey(site, n))}
		a.Claim = Get[*entry.Claim](r, entry.ClaimKey(site, n))
		if a.Claim == nil && a.Outcome == nil {
			return h
		}
		if a.Outcome == nil {
			return append(h, a)
		}
		if mayBePutToAPerson(a.Outcome) {
			r.Load(entry.UnknownKey(site, n), entry.ResolutionKey(site, n))
			a.Unknown = Get[*entry.Unknown](r, entry.UnknownKey(site, n))
			a.Resolution = Get[*entry.Resolution](r, entry.ResolutionKey(site, n))
		}
		h = append(h, a)
	}
}

func mayBePutToAPerson(o *entry.Outcome) bool {
	return o.Delivery == tools.Asked || o.Writes() && o.Delivery != entry.Answered
}

// Outcomes counts the attempts at a site that are over, without reading them all.
func (r *Reader) Outcomes(site string) int {
	return r.Count(func(n int) entry.Key { return entry.OutcomeKey(site, n) })
}

// LastOutcome gives the newest of those, or nil.
func (r *Reader) LastOutcome(site string) *entry.Outcome {
	n := r.Outcomes(site)
	if n == 0 {
		return nil
	}
	return Get[*entry.Outcome](r, entry.OutcomeKey(site, n-1))
}

// Find gives the place that a path names, or nil.
func (r *Reader) Find(path string) *plan.Place {
	return r.Plan.Find(path, r.Epoch, func(p *plan.Place) int {
		if start := r.Chosen(p); start != nil {
			return start.Branch
		}
		return entry.NoBranch
	})
}
