package run

import (
	"context"
	"errors"
	"fmt"

	"writ/shared/base/journal"
	"writ/shared/engine/entry"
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

func (r *Run) countsSpending() bool {
	b := r.Budget()
	return b.Calls > 0 || b.Tokens > 0 || b.Cost > 0
}

// Exceeded says which part of the run's budget a usage is over, or is empty.
func (r *Run) Exceeded(spent entry.Usage) string {
	switch b := r.Budget(); {
	case b.Calls > 0 && spent.Calls > b.Calls:
		return fmt.Sprintf("the run has used its budget of %d calls", b.Calls)
	case b.Tokens > 0 && spent.Tokens() > b.Tokens:
		return fmt.Sprintf("the run has used its budget of %d tokens", b.Tokens)
	case b.Cost > 0 && spent.Cost > b.Cost:
		return fmt.Sprintf("the run has used its budget of $%g", b.Cost)
	}
	return ""
}

// Spent gives what has been counted against the run's budget.
func (r *Run) Spent(ctx context.Context) (entry.Usage, error) {
	if !r.countsSpending() {
		return entry.Usage{}, nil
	}
	spent, _, err := r.readSpent(ctx)
	return spent, err
}

func (r *Run) readSpent(ctx context.Context) (spent entry.Usage, stored []byte, err error) {
	spent, stored, err = journal.Read[entry.Usage](ctx, r.Runs.Journal.Store, SpendTable, r.ID)
	if planning := r.Start().Planning; stored == nil && planning != nil {
		spent = *planning
	}
	return spent, stored, err
}

// Spend counts usage against the run's budget, and gives the total with it. The
// count shares a commit with an entry at the key, so that doing it again counts nothing.
func (w Writer) Spend(ctx context.Context, key entry.Key, more entry.Usage) (entry.Usage, error) {
	r := w.read
	for r.countsSpending() {
		if spent := Get[*entry.Spent](r, key); spent != nil {
			return spent.Total, nil
		}
		total, stored, err := r.readSpent(ctx)
		if err != nil {
			return total, err
		}
		total.Add(more)
		b := &Batch{Changes: []journal.Change{journal.Put(SpendTable, r.ID, total).If(stored)}}
		err = w.Commit(ctx, b.Add(key, &entry.Spent{Total: total}, entry.Data{}))
		if !errors.Is(err, journal.ErrConflict) || errors.Is(err, errOvertaken) {
			return total, err
		}
	}
	return entry.Usage{}, nil
}
