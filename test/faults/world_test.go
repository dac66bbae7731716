package faults

import (
	"context"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"writ/shared/base/journal"
	"writ/shared/base/journal/journaltest"
	"writ/shared/base/value"
	"writ/shared/connect/tools"
	"writ/shared/engine/run"
	"writ/shared/lang/catalog"
	"writ/test/simulation"
)

// world is a simulation with one server, which echoes its arguments. It loses
// wake-ups, so a walk stops once all of it is parked, and is begun again.
type world struct {
	simulation.World
	// noClaims loses every claim on its way to the journal.
	noClaims bool
	// arriving sees each call as it reaches the server.
	arriving func(tool, v string)

	mu    sync.Mutex
	calls []string
}

func newWorld(c *catalog.Catalog, r *rand.Rand) *world {
	w := &world{World: simulation.World{Memory: journaltest.NewMemory(), Catalog: c, Rand: r, Clock: clock{}, LosesWakeUps: true}}
	w.Serve = w.serve
	w.Committing = w.loseClaims
	w.Idle = func(stop func()) { stop() }
	return w
}

// clock does not sleep. Nothing generated depends on time.
type clock struct{ run.RealClock }

func (clock) Sleep(ctx context.Context, _ time.Duration) error {
	runtime.Gosched()
	return ctx.Err()
}

func (w *world) loseClaims(b *journal.Batch) {
	if w.noClaims {
		b.Entries = slices.DeleteFunc(slices.Clone(b.Entries), func(e *journal.Entry) bool { return strings.Contains(e.Key, "#claim") })
	}
}

func (w *world) serve(_ context.Context, req tools.Request) (any, error) {
	v := value.Text(req.Args["v"])
	w.arriving(req.Tool, v)
	w.mu.Lock()
	w.calls = append(w.calls, req.Tool+":"+v)
	w.mu.Unlock()
	if req.Args["fail"] != nil {
		return nil, tools.Errorf(tools.Failed, "no luck")
	}
	return req.Args, nil
}
