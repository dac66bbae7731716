package local

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"writ/shared/base/auth"
	"writ/shared/base/journal"
	"writ/shared/engine/run"
	"writ/shared/lang/plan"
)

// Engine walks state machines in this process. One process at a time drives a
// run, and says so in the run's open record. When all of a run is parked it is
// let go of, so a waiting run costs no memory and any process can take it up.
type Engine struct {
	*owner
	runs   *run.Runs
	store  *Store
	handle func(context.Context, plan.Task) (plan.Verdict, error)
	// all makes the engine take up any run that needs a driver, not only its own.
	all bool
	// failed, when set, hears of a walk that had to give up.
	failed func(error)

	ctx     context.Context
	stop    context.CancelFunc
	mu      sync.Mutex
	walks   map[string]*walk // by the key of the open record
	mine    map[string]bool
	running int
	idle    chan struct{}
}

var _ run.Engine = (*Engine)(nil)

// Start implements run.Engine.
func (e *Engine) Start(_ context.Context, r *run.Run, epoch int) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	key := run.OpenKey(r.ID, epoch)
	if e.walks[key] != nil || e.ctx.Err() != nil {
		return e.ctx.Err()
	}
	if !e.all {
		e.mine[r.ID], e.mine[r.Header.Parent] = true, true
	}
	w := newWalk(e, r, epoch)
	e.walks[key] = w
	if e.running++; e.running == 1 {
		e.idle = make(chan struct{})
	}
	go w.run()
	return nil
}

func (e *Engine) drop(w *walk) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.walks[w.key] == w {
		delete(e.walks, w.key)
	}
}

func (e *Engine) finished(w *walk) {
	e.drop(w)
	e.store.Release(w.r.ID)
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.running--; e.running == 0 {
		close(e.idle)
	}
}

func (e *Engine) walk(key string) *walk {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.walks[key]
}

// Running counts the runs that this process drives.
func (e *Engine) Running() int {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.running
}

// Drain returns once every run that this process drives has ended or is parked.
func (e *Engine) Drain(ctx context.Context) error {
	for {
		e.mu.Lock()
		running, idle := e.running, e.idle
		e.mu.Unlock()
		if running == 0 {
			return nil
		}
		select {
		case <-idle:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Park implements run.Engine.
func (e *Engine) Park(ctx context.Context, t plan.Task) error {
	w := e.walk(run.OpenKey(t.At.Run, t.At.Epoch))
	if w == nil {
		return fmt.Errorf("run %s is not being driven here", t.At.Run)
	}
	for _, watch := range t.Park.Watch {
		if watch.Run != "" && strings.HasPrefix(watch.Key, run.Key("", run.KindEnd)) {
			e.adopt(watch.Run)
		}
	}
	return w.park(ctx, t.Token, *t.Park)
}

func (e *Engine) adopt(id string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.all {
		e.mine[id] = true
	}
}

func (e *Engine) wants(id string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.all || e.mine[id]
}

// Wake implements run.Engine. A command drives on the run that its user acted
// on; a run that it wakes in passing, by releasing a lock, is left to others.
func (e *Engine) Wake(ctx context.Context, id string) error {
	if _, byPerson := auth.From(ctx); byPerson {
		e.adopt(id)
	}
	for {
		err := journal.Each(ctx, e.store, journal.Query{Table: run.OpenTable, Prefix: id}, func(r journal.Record, o run.Open) error {
			if w := e.walk(r.Key); w != nil {
				if driven, err := w.wake(ctx); driven || err != nil {
					return err
				}
				return journal.ErrConflict
			}
			if e.free(o) && e.wants(id) {
				return e.take(ctx, r, o)
			}
			// A driver that is about to let go sees the record change, and looks again.
			o.Due, o.Wakes = 0, o.Wakes+1
			return journal.Apply(ctx, e.store, journal.Put(run.OpenTable, r.Key, o).If(r.Value))
		})
		if !errors.Is(err, journal.ErrConflict) {
			return err
		}
	}
}

// free reports whether a run that this process does not walk is anybody's to take.
func (e *Engine) free(o run.Open) bool { return o.Driver == "" || !e.Alive(o.Driver) }

func (e *Engine) take(ctx context.Context, record journal.Record, o run.Open) error {
	r, err := e.runs.Open(ctx, o.Run)
	if err != nil {
		return err
	}
	o.Driver, o.Due = e.name, 0
	if err := journal.Apply(ctx, e.store, journal.Put(run.OpenTable, record.Key, o).If(record.Value)); err != nil {
		return err
	}
	return e.Start(ctx, r, o.Epoch)
}

// maxRecovering bounds how many runs one repair takes up.
const maxRecovering = 1000

// Repair takes up the runs that are due or whose driver has died, and has the
// parked branches of its own runs look again.
func (e *Engine) Repair(ctx context.Context) error {
	records, err := e.store.due(ctx, e.runs.Clock.Now())
	for _, r := range records {
		var o run.Open
		failure := json.Unmarshal(r.Value, &o)
		if w := e.walk(r.Key); w != nil {
			_, failure = w.wake(ctx)
		} else if failure == nil && e.wants(o.Run) && e.Running() < maxRecovering && e.free(o) {
			if failure = e.take(ctx, r, o); failure != nil && !errors.Is(failure, journal.ErrConflict) {
				o.Driver, o.Due = "", e.runs.Clock.Now().Add(retryAfter).UnixMilli()
				failure = errors.Join(failure, journal.Apply(ctx, e.store, journal.Put(run.OpenTable, r.Key, o).If(r.Value)))
			}
		}
		if !errors.Is(failure, journal.ErrConflict) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

// Due gives the earliest time at which a parked run asks to be looked at again.
func (e *Engine) Due(ctx context.Context) (due time.Time, err error) {
	err = journal.Each(ctx, e.store, journal.Query{Table: run.OpenTable}, func(_ journal.Record, o run.Open) error {
		if t := time.UnixMilli(o.Due); o.Driver == "" && (due.IsZero() || t.Before(due)) {
			due = t
		}
		return nil
	})
	return due, err
}
