package run

import (
	"errors"
	"fmt"

	"writ/shared/base/journal"
	"writ/shared/lang/catalog"
)

// SpendTable counts what runs with a budget have used. It is the one counter
// that a run's branches share, so only runs with a budget pay for it.
const SpendTable = "spend"

// Budget is the tighter of the environment's budget and the agent's.
func (r *Run) Budget() catalog.Budget {
	b := r.Settings.Limits.Budget
	if agent := r.Catalog.Agent(r.Header.Target.Agent); agent != nil {
		a := agent.Budget
		b = catalog.Budget{Calls: tighter(a.Calls, b.Calls), Tokens: tighter(a.Tokens, b.Tokens), Cost: tighter(a.Cost, b.Cost), Time: tighter(a.Time, b.Time)}
	}
	return b
}

func tighter[T ~int64 | ~float64](a, b T) T {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}

// Spend counts usage against the run's budget, and says what is then exceeded, if anything.
func (s *Snapshot) Spend(more Usage) (exceeded string) {
	b := s.Budget()
	if b.Calls == 0 && b.Tokens == 0 && b.Cost == 0 {
		return ""
	}
	for s.err == nil {
		spent, stored, err := journal.Read[Usage](s.Ctx, s.Journal.Store, SpendTable, s.ID)
		if planning := s.Start().Usage; stored == nil && planning != nil {
			spent = *planning
		}
		spent.Add(more)
		if err == nil {
			err = journal.Apply(s.Ctx, s.Journal.Store, journal.Put(SpendTable, s.ID, spent).If(stored))
		}
		switch {
		case errors.Is(err, journal.ErrConflict) || s.Fail(err):
			continue
		case b.Calls > 0 && spent.Calls > b.Calls:
			return fmt.Sprintf("the run has used its budget of %d calls", b.Calls)
		case b.Tokens > 0 && spent.Tokens() > b.Tokens:
			return fmt.Sprintf("the run has used its budget of %d tokens", b.Tokens)
		case b.Cost > 0 && spent.Cost > b.Cost:
			return fmt.Sprintf("the run has used its budget of $%g", b.Cost)
		}
		break
	}
	return ""
}
