package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"writ/shared/base/journal"
	"writ/shared/engine/entry"
	"writ/shared/engine/run"
	"writ/shared/lang/plan"
	"writ/shared/lang/playbook"
)

const (
	// longestSleep bounds a Wait state, which nothing can interrupt.
	longestSleep = 5 * time.Second
	longestPark  = 24 * time.Hour
	// margin is kept at the end of a task's time, to record what it has done.
	margin = 20 * time.Second
)

// hasTime reports whether something that long still fits into this task.
func hasTime(ctx context.Context, d time.Duration) bool {
	deadline, limited := ctx.Deadline()
	return !limited || time.Until(deadline) > d+margin
}

// errOutOfTime has the machine ask again at once, which renews a Lambda's time.
var errOutOfTime = &pause{}

func sleep(d time.Duration) *pause { return &pause{seconds: int(d / time.Second)} }

// until is nil once a time has come. Closing a scope of the step cuts the wait
// short. Before says what the step does next, and is empty for a wait step.
func (t *task) until(ctx context.Context, p *plan.Place, when time.Time, before string) error {
	left := when.Sub(t.now())
	switch {
	case left <= 0:
		return nil
	case left < time.Second:
		if err := t.write.Flush(ctx); err != nil {
			return err
		}
		return cmp.Or(t.x.Runs.Clock.Sleep(ctx, left), errChanged)
	case left <= longestSleep:
		return sleep(left)
	case t.read.Header.Dry:
		return t.endDryRun(ctx, p)
	}
	return t.await(ctx, p, run.Wait{Kind: run.WaitTimer, On: before, Until: when})
}

// park waits for any of the entries, for a time if it is not zero, or for a
// scope of the step to close or run out of time.
func (t *task) park(p *plan.Place, until time.Time, watch []plan.Watch) *pause {
	now := t.now()
	limits := []time.Time{now.Add(longestPark), until}
	if t.read.Closed(p) == nil {
		_, deadline := t.deadline(p)
		limits = append(limits, deadline)
		watch = slices.Concat(watch, run.Watches(run.CloseKeys(p)...))
	}
	until = slices.MinFunc(slices.DeleteFunc(limits, time.Time.IsZero), time.Time.Compare)
	return &pause{
		seconds: max(1, int(math.Ceil(until.Sub(now).Seconds()))),
		park:    &plan.Park{Until: until.UnixMilli() + 1, Watch: watch},
	}
}

// await shows what a step waits for, and parks it.
func (t *task) await(ctx context.Context, p *plan.Place, w run.Wait) error {
	parked := t.park(p, w.Until, w.EndedBy)
	if w.Ticket != "" {
		parked.park.Tickets = []string{w.Ticket}
	}
	w.Path = p.Path
	w.EndedBy = slices.Concat(parked.park.Watch, run.Watches(run.EndKeys(p)...))
	return t.announce(ctx, w, parked)
}

func (t *task) announce(ctx context.Context, w run.Wait, parked *pause) error {
	err := t.write.Announce(ctx, w)
	if errors.Is(err, journal.ErrConflict) && t.read.Ended() != nil {
		// This task was delivered late, and nobody waits for its answer.
		return parked
	}
	if err != nil {
		return err
	}
	return parked
}

// deadline gives the scope of a step that runs out of time first, and when.
func (t *task) deadline(p *plan.Place) (first *plan.Place, when time.Time) {
	for _, scope := range run.Scopes(p) {
		limit := scope.Timeout
		if scope.Outer == nil {
			limit = t.read.Budget().Time
		}
		if limit == 0 || scope.Kind == playbook.KindCall {
			continue
		}
		began := t.read.Began(scope)
		if began == nil {
			continue
		}
		if due := t.read.Since(began.Base().At).Add(limit); first == nil || due.Before(when) {
			first, when = scope, due
		}
	}
	return first, when
}

// enforceDeadline closes a scope that is out of time.
func (t *task) enforceDeadline(ctx context.Context, p *plan.Place) error {
	scope, when := t.deadline(p)
	if scope == nil || t.now().Before(when) || t.read.Closed(p) != nil || t.read.Ended() != nil {
		return nil
	}
	message := fmt.Sprintf("timed out after %s", scope.Timeout)
	if scope.Outer == nil {
		message = fmt.Sprintf("the run has used its budget of %s", t.read.Budget().Time)
	}
	closing := &entry.Close{Cause: entry.CauseFailed, Step: cmp.Or(scope.Path, p.Path)}
	return cmp.Or(t.write.Close(ctx, scope.Path, closing, message), errChanged)
}
