// Package scheduler fires cron triggers where EventBridge Scheduler does not. Several
// processes may do so at once, since a time's run has the same id in each.
package scheduler

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"writ/shared/base/journal"
	"writ/shared/engine/run"
	"writ/shared/service/api"
	"writ/shared/service/trigger"
)

// heartbeat says up to when the cron triggers have been fired, and which those were.
type heartbeat struct {
	At       time.Time `json:"at"`
	Triggers []string  `json:"triggers"`
}

const (
	schedulerTable = "scheduler"
	heartbeatKey   = "heartbeat"
	// stale is the age of a heartbeat whose scheduler has stopped.
	stale = 150 * time.Second
)

// Scheduler keeps time for a deployment's cron triggers.
type Scheduler struct {
	Runs     *run.Runs
	Triggers Triggers
}

// Triggers is the service, as the scheduler needs it.
type Triggers interface {
	Triggers(ctx context.Context, kind string) ([]trigger.Trigger, error)
	FireAt(ctx context.Context, t trigger.Trigger, at time.Time) (*run.Run, error)
}

// Run fires cron triggers until the context ends.
func (s Scheduler) Run(ctx context.Context) {
	for clock, resumed := s.Runs.Clock, true; ctx.Err() == nil; resumed = false {
		next := clock.Now().Truncate(time.Minute).Add(time.Minute)
		if err := s.Tick(ctx, resumed); err != nil && ctx.Err() == nil {
			s.Runs.Log.Error("the scheduler will try again", "error", err)
		}
		_ = clock.Sleep(ctx, min(time.Minute, next.Sub(clock.Now())))
	}
}

// Tick fires what has come due since the last heartbeat. Resumed says that no
// scheduler may have run since, so a trigger that is new has no times to catch up on.
func (s Scheduler) Tick(ctx context.Context, resumed bool) error {
	store := s.Runs.Journal.Store
	last, _, err := journal.Read[heartbeat](ctx, store, schedulerTable, heartbeatKey)
	if err != nil {
		return err
	}
	all, err := s.Triggers.Triggers(ctx, trigger.Cron)
	beat := heartbeat{At: s.Runs.Clock.Now()}
	for _, t := range all {
		beat.Triggers = append(beat.Triggers, t.ID)
		if slices.Contains(last.Triggers, t.ID) || !resumed && beat.At.Sub(last.At) < stale {
			err = errors.Join(err, s.catchUp(ctx, t, last.At, beat.At))
		}
	}
	if err != nil {
		return err
	}
	return journal.Apply(ctx, store, journal.Put(schedulerTable, heartbeatKey, beat))
}

// catchUp fails only for what a later try may mend.
func (s Scheduler) catchUp(ctx context.Context, t trigger.Trigger, from, to time.Time) error {
	schedule, err := t.Schedule()
	if err != nil {
		return err
	}
	for at := schedule.Next(from); !at.IsZero() && !at.After(to); at = schedule.Next(at) {
		if _, err := s.Triggers.FireAt(ctx, t, at); err != nil {
			if status := api.ErrorOf(err).Status; status >= http.StatusTooManyRequests {
				return err
			}
		}
		// One missed time is reported for them all.
		if oldest := to.Add(-trigger.Grace); at.Before(oldest) {
			at = oldest
		}
	}
	return nil
}

// Check reports whether a scheduler is running.
func (s Scheduler) Check(ctx context.Context) api.Check {
	last, stored, err := journal.Read[heartbeat](ctx, s.Runs.Journal.Store, schedulerTable, heartbeatKey)
	switch {
	case err != nil:
		return api.Check{Name: "scheduler", Detail: err.Error()}
	case stored == nil:
		return api.Check{Name: "scheduler", Detail: "it has had no heartbeat yet"}
	}
	age := s.Runs.Clock.Now().Sub(last.At).Round(time.Second)
	return api.Check{Name: "scheduler", OK: age < stale, Detail: fmt.Sprintf("%d schedules; last heartbeat %s ago", len(last.Triggers), age)}
}
