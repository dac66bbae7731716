// Package driver walks state machines in this process, in place of Step Functions.
// One process at a time drives a run, and says so in the run's open record. When all
// of a run is parked it is let go of, so a waiting run costs no memory and any
// process can take it up.
package driver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"writ/shared/base/journal"
	"writ/shared/engine/run"
	"writ/shared/lang/plan"
)

// Store is a journal's store, with what a driver needs besides.
type Store interface {
	journal.Store
	// Due gives the open records of the runs that need a driver by a time, or have one.
	Due(ctx context.Context, t time.Time) ([]journal.Record, error)
	// Hold says that a run is about to be read often, and Release that it no longer is.
	Hold(ctx context.Context, run string) error
	Release(run string)
}

// Process is this process among those that share a store, as run.Engine describes it.
type Process interface {
	Owner() string
	Alive(owner string) bool
}

// Options say what a driver drives, and with what.
type Options struct {
	Process
	Runs  *run.Runs
	Store Store
	// Handle does a task.
	Handle func(context.Context, plan.Task) (plan.Verdict, error)
	// All makes the driver take up any run that needs one. Otherwise it drives
	// those that it has started or been told to adopt.
	All bool
	// Stalled, when set, hears of a run that the driver has had to put aside.
	Stalled func(error)
}

// Driver is a run.Engine. It starts no further task once the runs' Life has ended.
type Driver struct {
	Options

	mu      sync.Mutex
	walks   map[string]*walk // by the key of the open record
	mine    map[string]bool
	running int
	idle    chan struct{}
}

var _ run.Engine = (*Driver)(nil)

// New makes a driver that drives nothing yet.
func New(o Options) *Driver {
	return &Driver{Options: o, walks: map[string]*walk{}, mine: map[string]bool{}}
}

// Start implements run.Engine.
func (d *Driver) Start(_ context.Context, r *run.Run, epoch int) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	key := run.OpenKey(r.ID, epoch)
	if d.walks[key] != nil || d.Runs.Life.Err() != nil {
		return d.Runs.Life.Err()
	}
	if !d.All {
		d.mine[r.ID], d.mine[r.Header.Parent] = true, true
	}
	w := newWalk(d, r, epoch)
	d.walks[key] = w
	d.running++
	if d.running == 1 {
		d.idle = make(chan struct{})
	}
	go w.run()
	return nil
}

func (d *Driver) drop(w *walk) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.walks[w.key] == w {
		delete(d.walks, w.key)
	}
}

func (d *Driver) finished(w *walk) {
	d.drop(w)
	d.Store.Release(w.r.ID)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.running--
	if d.running == 0 {
		close(d.idle)
	}
}

func (d *Driver) walk(key string) *walk {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.walks[key]
}

// Running counts the runs that this process drives.
func (d *Driver) Running() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.running
}

// Drain returns once every run that this process drives has ended or is parked.
func (d *Driver) Drain(ctx context.Context) error {
	for {
		d.mu.Lock()
		running, idle := d.running, d.idle
		d.mu.Unlock()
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
func (d *Driver) Park(ctx context.Context, t plan.Task) error {
	w := d.walk(run.OpenKey(t.At.Run, t.At.Epoch))
	if w == nil {
		return fmt.Errorf("run %s is not being driven here", t.At.Run)
	}
	return w.park(ctx, t.Token, *t.Park)
}

// Adopt implements run.Engine.
func (d *Driver) Adopt(id string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.All {
		d.mine[id] = true
	}
}

func (d *Driver) wants(id string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.All || d.mine[id]
}

// Wake implements run.Engine. A run that this process does not drive, and is
// not to, is marked as due for whichever process does.
func (d *Driver) Wake(ctx context.Context, id string) error {
	for {
		err := journal.Each(ctx, d.Store, journal.Query{Table: run.OpenTable, Prefix: id}, func(r journal.Record, o run.Open) error {
			if w := d.walk(r.Key); w != nil {
				if driven, err := w.wake(ctx); driven || err != nil {
					return err
				}
				return journal.ErrConflict
			}
			if o.Held {
				return nil
			}
			if d.free(o) && d.wants(id) {
				return d.take(ctx, r, o)
			}
			// A driver that is about to let go sees the record change, and looks again.
			o.Due = min(o.Due, d.Runs.Clock.Now().UnixMilli())
			o.Wakes++
			return journal.Apply(ctx, d.Store, o.Change().If(r.Value))
		})
		if !errors.Is(err, journal.ErrConflict) {
			return err
		}
	}
}

// free reports whether a run that this process does not walk is anybody's to take.
func (d *Driver) free(o run.Open) bool { return o.Driver == "" || !d.Alive(o.Driver) }

func (d *Driver) take(ctx context.Context, record journal.Record, o run.Open) error {
	r, err := d.Runs.Open(ctx, o.Run)
	if err != nil {
		return err
	}
	o.Driver, o.Due, o.Stalled = d.Owner(), 0, ""
	if err := journal.Apply(ctx, d.Store, o.Change().If(record.Value)); err != nil {
		return err
	}
	return d.Start(ctx, r, o.Epoch)
}

// maxRecovering bounds how many runs one repair takes up.
const maxRecovering = 1000

// Repair takes up the runs that are due or whose driver has died, and has the
// parked branches of its own runs look again.
func (d *Driver) Repair(ctx context.Context) error {
	records, err := d.Store.Due(ctx, d.Runs.Clock.Now())
	for _, record := range records {
		if failure := d.repair(ctx, record); !errors.Is(failure, journal.ErrConflict) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

func (d *Driver) repair(ctx context.Context, record journal.Record) error {
	if w := d.walk(record.Key); w != nil {
		_, err := w.wake(ctx)
		return err
	}
	var o run.Open
	if err := json.Unmarshal(record.Value, &o); err != nil {
		return err
	}
	if o.Held || !d.wants(o.Run) || d.Running() >= maxRecovering || !d.free(o) {
		return nil
	}
	err := d.take(ctx, record, o)
	if err == nil || errors.Is(err, journal.ErrConflict) {
		return err
	}
	o.Driver, o.Due, o.Stalled = "", d.Runs.Clock.Now().Add(retryAfter).UnixMilli(), stallReason(err)
	return errors.Join(err, journal.Apply(ctx, d.Store, o.Change().If(record.Value)))
}

// stallReason leaves out the stack of a panic, which is for the log.
func stallReason(err error) string {
	first, _, _ := strings.Cut(err.Error(), "\n")
	return first
}

// Due gives the earliest time at which a parked run asks to be looked at again.
func (d *Driver) Due(ctx context.Context) (due time.Time, err error) {
	err = journal.Each(ctx, d.Store, journal.Query{Table: run.OpenTable}, func(_ journal.Record, o run.Open) error {
		if t := time.UnixMilli(o.Due); o.Driver == "" && !o.Held && (due.IsZero() || t.Before(due)) {
			due = t
		}
		return nil
	})
	return due, err
}
