package executor

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"writ/shared/base/journal"
	"writ/shared/engine/entry"
	"writ/shared/lang/plan"
)

// The errors that steer a task. Any other is a fault of the machinery.
//
//	*failure            the step fails, and that is yet to be recorded
//	*pause              the step has to wait, and will be asked again
//	errStopped          a scope around the step has closed; the step is left as it is
//	errChanged          the task starts over on a fresh reading
//	journal.ErrConflict the same, because another writer came first
var (
	errStopped = errors.New("a scope around the step has closed")
	errChanged = errors.New("the run has changed since it was read")
)

func startsOver(err error) bool {
	return errors.Is(err, errChanged) || errors.Is(err, journal.ErrConflict)
}

// failure is why a step fails.
type failure struct {
	message string
	// cause is how the run would end, and step is where the failure began. They
	// are empty for a plain failure of the step itself.
	cause entry.Cause
	step  string
	// mayFallBack lets the fallback of a call follow.
	mayFallBack bool
	// unless lists entries that would show the failure to be out of date.
	unless []entry.Key
}

func (f *failure) Error() string { return f.message }

func failf(format string, args ...any) *failure {
	return &failure{message: fmt.Sprintf(format, args...)}
}

func isFailure(err error) bool {
	_, failed := errors.AsType[*failure](err)
	return failed
}

// pause is a wait: a short sleep, or a park until something wakes the step.
type pause struct {
	seconds int
	park    *plan.Park
}

func (*pause) Error() string { return "the step has to wait" }

func (p *pause) move() move {
	if p.park == nil {
		return move{Verdict: plan.Verdict{Verdict: plan.Sleep, Seconds: p.seconds}}
	}
	return move{Verdict: plan.Verdict{Verdict: plan.Parks, Seconds: p.seconds, Park: p.park}}
}

// or gives the pause that ends as soon as either does. Either may be nil.
func (p *pause) or(other *pause) *pause {
	if p == nil || other == nil {
		return cmp.Or(p, other)
	}
	either := &pause{seconds: min(p.seconds, other.seconds)}
	if p.park == nil || other.park == nil {
		return either
	}
	either.park = &plan.Park{
		Until: min(p.park.Until, other.park.Until), Watch: slices.Clone(p.park.Watch),
		Tickets: slices.Concat(p.park.Tickets, other.park.Tickets),
	}
	for _, watch := range other.park.Watch {
		if !slices.Contains(either.park.Watch, watch) {
			either.park.Watch = append(either.park.Watch, watch)
		}
	}
	return either
}

// move is where the machine goes after a task that did not have to wait.
type move struct {
	plan.Verdict
	// enters is set if it goes into a block of the step.
	enters bool
	block  int
	// into is the pass whose block that is, for a loop.
	into *plan.Place
}

var (
	next = move{Verdict: plan.Verdict{Verdict: plan.Next}}
	stop = move{Verdict: plan.Verdict{Verdict: plan.Stop}}
)

func enter(block int) move {
	return move{Verdict: plan.Verdict{Verdict: plan.Enter(block)}, enters: true, block: block}
}

func (m move) is(other move) bool { return m.Verdict.Verdict == other.Verdict.Verdict }
