package run

import (
	"context"
	"slices"
	"time"

	"writ/shared/base/journal"
	"writ/shared/lang/plan"
)

// WaitTable says, by run, what is being waited for.
const WaitTable = "waits"

// What a step can wait for.
const (
	WaitGate    = "gate"
	WaitUnknown = "unknown"
	WaitInput   = "input"
	WaitEvent   = "event"
	WaitTimer   = "timer"
	WaitLock    = "lock"
	WaitChild   = "child"
)

// Wait is a step that waits. The record is only a pointer: it counts for as
// long as none of its EndedBy entries exists, so nobody has to remove it in time.
type Wait struct {
	Run  string `json:"run"`
	Kind string `json:"kind"`
	Path string `json:"path"`
	// On is the key of the gate or the unknown outcome, the name of the event,
	// or the id of the child run or of the lock's holder.
	On      string       `json:"on,omitempty"`
	Until   time.Time    `json:"until,omitzero"`
	EndedBy []plan.Watch `json:"ended_by"`
}

// NeedsPerson reports whether the wait can only end by somebody's doing.
func (w Wait) NeedsPerson() bool {
	return slices.Contains([]string{WaitGate, WaitUnknown, WaitInput, WaitEvent}, w.Kind)
}

// Announce seals the run and then shows a wait, unless that has been done.
func (s *Snapshot) Announce(w Wait) {
	w.Run = s.ID
	w.EndedBy = append(slices.Clip(w.EndedBy), plan.Watch{Key: Key("", KindEnd, s.Epoch)})
	change := journal.Put(WaitTable, s.ID+"/"+w.Path+"/"+w.Kind, w)
	stored, err := s.Journal.Store.Record(s.Ctx, WaitTable, change.Key)
	if s.Fail(err) || string(stored) == string(change.Value) {
		return
	}
	// Sealing reads the whole run, which a loop cannot afford at every pause.
	if s.Flush(); w.NeedsPerson() || !inPass(w.Path) {
		s.Seal()
	}
	if s.Commit(Batch{Changes: []journal.Change{change}, Unless: []string{Key("", KindEnd, s.Epoch)}}) {
		s.announce()
	}
}

func inPass(path string) bool { return slices.Contains([]byte(path), '[') }

// Waits gives what a run waits for now, or every run when id is empty.
func (rs *Runs) Waits(ctx context.Context, id string) (waits []Wait, err error) {
	err = journal.Each(ctx, rs.Journal.Store, journal.Query{Table: WaitTable, Prefix: id}, func(r journal.Record, w Wait) error {
		ended, err := rs.any(ctx, w.Run, w.EndedBy)
		if ended {
			// Failing to tidy up harms nothing.
			_ = journal.Apply(ctx, rs.Journal.Store, journal.Delete(WaitTable, r.Key).If(r.Value))
		} else {
			waits = append(waits, w)
		}
		return err
	})
	return waits, err
}

func (rs *Runs) any(ctx context.Context, run string, watches []plan.Watch) (bool, error) {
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
	return rs.any(ctx, run, p.Watch)
}

// Wake has the run's parked tasks asked again.
func (s *Snapshot) Wake() { s.WakeRun(s.ID) }

// WakeRun is Wake for any run. A wake-up that is lost gets repaired, so it is only logged.
func (s *Snapshot) WakeRun(id string) {
	if err := s.Engine.Wake(context.WithoutCancel(s.Ctx), id); err != nil {
		s.Log.Error("a wake-up was lost", "run", id, "error", err)
	}
}

func (r *Run) announce() {
	r.announced.Store(true)
	r.cache.Lock()
	defer r.cache.Unlock()
	close(r.changed)
	r.changed = make(chan struct{})
}

const firstPause = 100 * time.Millisecond

// Await returns once the run has ended or needs a person, or after the time
// given. What this process does is noticed at once, and anything else by polling.
func (r *Run) Await(ctx context.Context, most time.Duration) error {
	limit := time.NewTimer(most)
	defer limit.Stop()
	for pause := firstPause; ; pause = min(pause*3/2, time.Second) {
		r.cache.RLock()
		changed := r.changed
		r.cache.RUnlock()
		s := r.Latest(ctx)
		if s.Ended() != nil || s.err != nil {
			return s.err
		}
		// A run that has only just begun is given a moment before its waits are read.
		if pause > firstPause || r.announced.Load() || r.Clock.Now().Sub(r.Started) > firstPause {
			if stuck, err := r.needsPerson(ctx, r.ID); stuck || err != nil {
				return err
			}
		}
		select {
		case <-changed:
		case <-time.After(pause):
		case <-limit.C:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (rs *Runs) needsPerson(ctx context.Context, id string) (bool, error) {
	waits, err := rs.DeepWaits(ctx, id)
	return slices.ContainsFunc(waits, Wait.NeedsPerson), err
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
