package run

import (
	"context"
	"errors"
	"regexp"
	"slices"

	"writ/shared/base/auth"
	"writ/shared/base/journal"
	"writ/shared/base/value"
	"writ/shared/engine/entry"
	"writ/shared/lang/plan"
)

// act begins something that a person does to a run. From then on this process sees
// the run through, if it drives only some.
func (r *Run) act(ctx context.Context) (*Reader, error) {
	open, err := r.Runs.OpenRecord(ctx, r.ID)
	if err != nil {
		return nil, err
	}
	if open.Held {
		return nil, r.refuseOutdated()
	}
	r.Runs.Engine.Adopt(r.ID)
	read := r.Latest(ctx)
	return read, read.err
}

func (r *Reader) refuseEnded(end *entry.End) error {
	return Refuse(ErrState, "run %s has ended already, as %s", r.ID, end.Status)
}

// Cancel stops new steps from starting. Calls in flight settle first. In a run that
// is ending already, it stops any undo or finally that could wait for ever.
func (r *Run) Cancel(ctx context.Context, by auth.Principal, reason string, undo bool) error {
	r.Runs.Engine.Adopt(r.ID)
	read := r.Latest(ctx)
	err := read.Writer().Close(ctx, "", &entry.Close{Cause: entry.CauseCancelled, By: &by, Reason: reason, Undo: undo}, "")
	if errors.Is(err, journal.ErrConflict) {
		err = read.Writer().cancelAgain(ctx, by, reason, undo)
	}
	if err != nil {
		return err
	}
	// A run that is held has to be driven in order to end.
	open, err := r.Runs.OpenRecord(ctx, r.ID)
	if open.Held {
		return r.trust(ctx, by)
	}
	return err
}

func (w Writer) cancelAgain(ctx context.Context, by auth.Principal, reason string, undo bool) error {
	r := w.read
	waits, err := r.Runs.Waits(ctx, r.ID)
	if err != nil {
		return err
	}
	stuck := r.WaitingCleanups(waits)
	if undo || len(stuck) == 0 {
		return r.whyNotCancelled(undo)
	}
	for _, scope := range stuck {
		closing := &entry.Close{Cause: entry.CauseCancelled, Step: scope.Path, By: &by, Reason: reason}
		if err := w.Close(ctx, scope.Path, closing, "cancelled by "+by.Name()); err != nil && !errors.Is(err, journal.ErrConflict) {
			return err
		}
	}
	return nil
}

// WaitingCleanups gives the undos and finally blocks in which any of some waits is for a lock or an event.
func (r *Reader) WaitingCleanups(waits []Wait) (scopes []*plan.Place) {
	for _, wait := range waits {
		if wait.Run != r.ID || wait.Kind != WaitLock && wait.Kind != WaitEvent {
			continue
		}
		if p := r.Find(wait.Path); p != nil && p.CleansUp() {
			around := Scopes(p)
			scopes = append(scopes, around[len(around)-1])
		}
	}
	return scopes
}

func (r *Reader) whyNotCancelled(undo bool) error {
	end, closed := r.Ended(), r.ClosedAt("")
	switch {
	case r.err != nil:
		return r.err
	case end != nil:
		return r.refuseEnded(end)
	case closed != nil && closed.Cause == entry.CauseCancelled && closed.Undo == undo:
		return nil
	}
	return Refuse(ErrState, "run %s is ending already; `writ show %[1]s` says what it waits for, and `writ reject` stops a rollback at its gate", r.ID)
}

var eventName = regexp.MustCompile(`^[^\x00-\x20/#]{1,128}$`)

// Signal stores an event for a step that waits for it, now or later.
func (r *Run) Signal(ctx context.Context, by auth.Principal, name string, data any) error {
	var awaited []string
	for _, n := range r.Plan.Nodes {
		if n.Wait != nil && n.Wait.Event != "" {
			awaited = append(awaited, n.Wait.Event)
		}
	}
	if !slices.Contains(awaited, name) || !eventName.MatchString(name) {
		return Refuse(ErrInvalid, "no step of run %s waits for an event %q%s", r.ID, name, value.Suggest(name, awaited))
	}
	read, err := r.act(ctx)
	if err != nil {
		return err
	}
	key := func(n int) entry.Key { return entry.EventKey(name, n) }
	for {
		if end := read.Ended(); end != nil {
			return read.refuseEnded(end)
		}
		b := Unless(entry.EndKey(read.Epoch))
		b.Add(key(read.Count(key)), &entry.Given{By: by}, entry.Data{Value: data})
		err := read.Writer().Commit(ctx, b)
		if err == nil {
			r.Wake(ctx)
		}
		if !errors.Is(err, journal.ErrConflict) {
			return err
		}
	}
}
