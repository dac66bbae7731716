// Package simulation runs the real service, executor and interpreter over a journal
// in memory, in processes that die when they are told to. Tasks are sometimes
// delivered twice or late. A test supplies the tools, the clock and the people.
package simulation

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"

	"writ/shared/base/journal"
	"writ/shared/base/journal/journaltest"
	"writ/shared/connect/tools"
	"writ/shared/engine/run"
	"writ/shared/lang/catalog"
)

// World is what outlasts processes. Its fields are set before the first process is spawned.
type World struct {
	*journaltest.Memory
	Catalog  *catalog.Catalog
	Clock    run.Clock
	RunAhead bool
	// Serve answers a call that has reached its server.
	Serve func(context.Context, tools.Request) (any, error)

	// Crashes lists the boundaries, counted from one, at which a process dies.
	// There is a boundary on either side of each commit and each call.
	Crashes []int
	// Chaos is the chance of each fault besides crashes, and Rand draws it.
	Chaos float64
	Rand  *rand.Rand
	// LosesWakeUps adds that to the faults.
	LosesWakeUps bool

	Hooks

	mu         sync.Mutex
	boundaries int
	spawned    int
	dead       map[string]bool
	walks      []*walk
	faults     []string
}

// Hooks let a test see, and delay, what goes on. All but Idle may be nil.
type Hooks struct {
	// Connecting comes before a call. Its error means that the server cannot be reached.
	Connecting func(tools.Request) error
	// Committing may change a batch on its way to the journal.
	Committing func(*journal.Batch)
	// Delivering comes before each delivery of a task. Again marks one that is not the first.
	Delivering func(again bool)
	// Launched hears that an epoch of a run is to be walked.
	Launched func(id string, epoch int)
	// Idle hears that every branch of a walk is parked, or that the walk is over. It may stop the walk.
	Idle func(stop func())
	// Died hears of a crash.
	Died func()
}

// Faultf records something that should not have happened.
func (w *World) Faultf(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.faults = append(w.faults, fmt.Sprintf(format, args...))
}

// Faults gives what has been recorded.
func (w *World) Faults() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.faults)
}

// Boundaries counts those that have been passed.
func (w *World) Boundaries() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.boundaries
}

func (w *World) happens() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.Chaos > 0 && w.Rand.Float64() < w.Chaos
}

// catalogs has only the world's.
type catalogs struct{ only *catalog.Catalog }

func (c catalogs) Current(context.Context) (*catalog.Catalog, error) { return c.only, nil }

func (c catalogs) Get(context.Context, string) (*catalog.Catalog, error) { return c.only, nil }
