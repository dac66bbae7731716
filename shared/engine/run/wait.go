package run

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"time"

	"writ/shared/base/journal"
	"writ/shared/engine/entry"
	"writ/shared/lang/plan"
)

// WaitTable says, by run, what is being waited for.
const WaitTable = "waits"

// What a step, or a run, can wait for.
const (
	WaitGate    = "gate"
	WaitUnknown = "unknown"
	WaitInput   = "input"
	WaitEvent   = "event"
	WaitTimer   = "timer"
	WaitLock    = "lock"
	WaitChild   = "child"
	// WaitRestored is a run that is held, because its journal may be out of date.
	WaitRestored = "restored"
)

// Wait is a step that waits. The record is only a pointer: it counts for as
// long as none of its EndedBy entries exists, so nobody has to remove it in time.
type Wait struct {
	Run  string `json:"run"`
	Kind string `json:"kind"`
	Path string `json:"path"`
	// On is the key of the gate or of the unknown outcome, the name of the event, the id
	// of the child run, or what comes after a timer that is no wait step.
	On string `json:"on,omitempty"`
	// Ticket is the place in the queue of a lock.
	Ticket  string       `json:"ticket,omitempty"`
	Until   time.Time    `json:"until,omitzero"`
	EndedBy []plan.Watch `json:"ended_by"`
}

// NeedsPerson reports whether the wait can only end by somebody's doing.
func (w Wait) NeedsPerson() bool {
	return slices.Contains([]string{WaitGate, WaitUnknown, WaitInput, WaitEvent, WaitRestored}, w.Kind)
}

// isPause reports whether the wait is between two attempts, looks, passes or batches.
func (w Wait) isPause() bool { return w.Kind == WaitTimer && w.On != "" }

func (w Wait) change() journal.Change { return journal.Put(WaitTable, w.Run+"/"+w.Path+"/"+w.Kind, w) }

// Watches names entries of the waiting run itself.
func Watches(keys ...entry.Key) []plan.Watch {
	watches := make([]plan.Watch, len(keys))
	for i, key := range keys {
		watches[i].Key = string(key)
	}
	return watches
}

// Announce seals the run and then shows a wait, unless that has been done.
func (w Writer) Announce(ctx context.Context, wait Wait) error {
	r := w.read
	end := entry.EndKey(r.Epoch)
	wait.Run, wait.EndedBy = r.ID, slices.Concat(wait.EndedBy, Watches(end))
	change := wait.change()
	stored, err := r.Runs.Journal.Store.Record(ctx, WaitTable, change.Key)
	if err != nil || bytes.Equal(stored, change.Value) {
		return err
	}
	// Sealing reads the whole run, which what repeats cannot afford at every pause.
	repeats := wait.isPause() || strings.Contains(wait.Path, "[")
	if wait.NeedsPerson() || !repeats {
		if err := w.Seal(ctx); err != nil {
			return err
		}
	}
	if err := w.Commit(ctx, &Batch{Changes: []journal.Change{change}, Unless: []entry.Key{end}}); err != nil {
		return err
	}
	r.announce()
	return nil
}

// Waits gives what a run waits for now, or every run when id is empty.
func (rs *Runs) Waits(ctx context.Context, id string) (waits []Wait, err error) {
	err = journal.Each(ctx, rs.Journal.Store, journal.Query{Table: WaitTable, Prefix: id}, func(r journal.Record, w Wait) error {
		ended, err := rs.anyExists(ctx, w.Run, w.EndedBy)
		if ended || w.isPause() && !rs.Clock.Now().Before(w.Until) {
			// Failing to tidy up harms nothing.
			_ = journal.Apply(ctx, rs.Journal.Store, journal.Delete(WaitTable, r.Key).If(r.Value))
		} else {
			waits = append(waits, w)
		}
		return err
	})
	return waits, err
}

// DeepWaits gives what a run waits for, and what the children that it waits for do.
func (rs *Runs) DeepWaits(ctx context.Context, id string) ([]Wait, error) {
	waits, err := rs.Waits(ctx, id)
	for i := 0; i < len(waits) && err == nil; i++ {
		if waits[i].Kind == WaitChild {
			var inner []Wait
			inner, err = rs.Waits(ctx, waits[i].On)
			waits = append(waits, inner...)
		}
	}
	return waits, err
}

func (rs *Runs) anyExists(ctx context.Context, run string, watches []plan.Watch) (bool, error) {
	byRun := map[string][]string{}
	for _, w := range watches {
		if w.Run == "" {
			w.Run = run
		}
		if !slices.Contains(byRun[w.Run], w.Key) {
			byRun[w.Run] = append(byRun[w.Run], w.Key)
		}
	}
	for id, keys := range byRun {
		if found, err := rs.Journal.Store.Get(ctx, id, keys); err != nil || len(found) > 0 {
			return err == nil, err
		}
	}
	return false, nil
}

// Over reports whether a parked task should be asked again.
func (rs *Runs) Over(ctx context.Context, run string, p plan.Park) (bool, error) {
	if rs.Clock.Now().UnixMilli() >= p.Until {
		return true, nil
	}
	for _, ticket := range p.Tickets {
		if turn, err := rs.isTurnOf(ctx, ticket); turn || err != nil {
			return turn, err
		}
	}
	return rs.anyExists(ctx, run, p.Watch)
}

// Wake has a run's parked tasks asked again. A wake-up that is lost gets repaired, so it is only logged.
func (rs *Runs) Wake(ctx context.Context, id string) {
	if err := rs.Engine.Wake(context.WithoutCancel(ctx), id); err != nil {
		rs.Log.Error("a wake-up was lost", "run", id, "error", err)
	}
}

// Wake has the run's own parked tasks asked again.
func (r *Run) Wake(ctx context.Context) { r.Runs.Wake(ctx, r.ID) }
