package run

import (
	"context"
	"slices"
	"time"
)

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
		read := r.Latest(ctx)
		if read.Ended() != nil || read.err != nil {
			return read.err
		}
		// A run that has only just begun is given a moment before its waits are read.
		if pause > firstPause || r.announced.Load() || r.Runs.Clock.Now().Sub(r.Started) > firstPause {
			if stuck, err := r.Runs.needsPerson(ctx, r.ID); stuck || err != nil {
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
