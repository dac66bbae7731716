package faults

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"writ/shared/base/journal"
	"writ/shared/base/value"
	"writ/shared/connect/tools"
	"writ/shared/engine/executor"
	"writ/shared/engine/run"
	"writ/shared/lang/asl"
	"writ/shared/lang/catalog"
	"writ/shared/lang/plan"
	"writ/shared/service"
)

// world is what outlasts processes: the journal, and the server that is called.
type world struct {
	*memory
	catalog *catalog.Catalog
	// chaos is the chance of each fault besides crashes.
	chaos float64
	// noClaims loses every claim on its way to the journal.
	noClaims bool
	runAhead bool
	// arriving sees each call as it reaches the server.
	arriving func(tool, v string)

	state sync.Mutex
	rand  *rand.Rand
	// crashes lists the boundaries, counted from one, at which the process dies.
	crashes    []int
	boundaries int
	calls      []string
	dead       map[string]bool
	spawned    int
	faults     []string
}

func (w *world) faultf(format string, args ...any) {
	w.state.Lock()
	defer w.state.Unlock()
	w.faults = append(w.faults, fmt.Sprintf(format, args...))
}

func (w *world) happens() bool {
	w.state.Lock()
	defer w.state.Unlock()
	return w.rand.Float64() < w.chaos
}

func (w *world) Current(context.Context) (*catalog.Catalog, error) { return w.catalog, nil }

type catalogs struct{ *world }

func (w catalogs) Get(context.Context, string) (*catalog.Catalog, error) { return w.catalog, nil }

// clock does not sleep. Nothing generated depends on time.
type clock struct{ run.RealClock }

func (clock) Sleep(ctx context.Context, _ time.Duration) error {
	runtime.Gosched()
	return ctx.Err()
}

// process is a Lambda or a writ binary. Once it is dead, each of its goroutines
// ends as it next touches the world.
type process struct {
	*world
	name     string
	service  *service.Service
	executor *executor.Executor
	walk     *walk
}

func (w *world) spawn(walk *walk) *process {
	w.state.Lock()
	w.spawned++
	p := &process{world: w, name: fmt.Sprint("process-", w.spawned), walk: walk}
	w.state.Unlock()
	runs := run.New(catalog.Local, &journal.Journal{Store: p, Signer: w.memory, Anchors: anchors{w.memory}}, catalogs{w}, slog.New(slog.DiscardHandler))
	runs.Engine, runs.Clock = p, clock{}
	p.service, p.executor = &service.Service{Store: runs}, &executor.Executor{Runs: runs, Tools: p, RunAhead: w.runAhead}
	return p
}

func (p *process) boundary(counts int) {
	if p.happens() {
		runtime.Gosched()
	}
	p.state.Lock()
	if !p.dead[p.name] {
		p.boundaries += counts
		p.dead[p.name] = counts > 0 && slices.Contains(p.crashes, p.boundaries)
	}
	dead := p.dead[p.name]
	p.state.Unlock()
	if dead {
		runtime.Goexit()
	}
}

// survives does work, and reports whether its process lived through it.
func survives(work func()) (lived bool) {
	var wg sync.WaitGroup
	wg.Go(func() {
		work()
		lived = true
	})
	wg.Wait()
	return lived
}

func (p *process) Commit(ctx context.Context, b journal.Batch) error {
	p.boundary(1)
	if p.noClaims {
		b.Entries = slices.DeleteFunc(slices.Clone(b.Entries), func(e *journal.Entry) bool { return strings.Contains(e.Key, "#claim") })
	}
	err := p.memory.Commit(ctx, b)
	p.boundary(1)
	return err
}

func (p *process) Get(ctx context.Context, run string, keys []string) ([]*journal.Entry, error) {
	p.boundary(0)
	return p.memory.Get(ctx, run, keys)
}

func (p *process) Ready(context.Context, tools.Request) error { return nil }

func (p *process) EndRun(string) {}

func (p *process) Call(_ context.Context, req tools.Request) (any, error) {
	p.boundary(1)
	v := value.Text(req.Args["v"])
	p.arriving(req.Tool, v)
	p.state.Lock()
	p.calls = append(p.calls, req.Tool+":"+v)
	p.state.Unlock()
	p.boundary(1)
	if req.Args["fail"] != nil {
		return nil, tools.Errorf(tools.Failed, "no luck")
	}
	return req.Args, nil
}

func (p *process) Start(context.Context, *run.Run, int) error { return nil }

func (p *process) Adopt(string) {}

func (p *process) Owner() string { return p.name }

func (p *process) Alive(owner string) bool {
	p.state.Lock()
	defer p.state.Unlock()
	return !p.dead[owner]
}

func (p *process) Park(ctx context.Context, t plan.Task) error {
	p.walk.parked.Store(t.Token, *t.Park)
	return p.callBack(ctx, t.At.Run)
}

func (p *process) Wake(ctx context.Context, id string) error {
	if p.walk == nil || p.happens() {
		return nil
	}
	return p.callBack(ctx, id)
}

func (p *process) callBack(ctx context.Context, id string) (err error) {
	for token, park := range p.walk.parked.Range {
		over, failure := p.service.Store.Over(ctx, id, park.(plan.Park))
		if err = errors.Join(err, failure); over {
			p.walk.parked.Delete(token)
			p.walk.execution.Send(token.(string))
		}
	}
	return err
}

// walk is one execution. It stops when all of it is parked, or its process dies.
type walk struct {
	execution asl.Execution
	parked    sync.Map
}

// execute walks the machine from its start. Some tasks are also delivered to a
// second process, which may get to them at once or long after.
func (w *world) execute(id string, machine *asl.Machine) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	k := &walk{}
	first, second := w.spawn(k), w.spawn(k)
	var doubles sync.WaitGroup
	var late []plan.Task
	deliver := func(p *process, t plan.Task) (v plan.Verdict, err error) {
		// A process that has died may have read anything on its way out.
		if !survives(func() { v, err = p.executor.Handle(ctx, t) }) || !p.Alive(p.name) {
			cancel()
		} else if err != nil && ctx.Err() == nil {
			w.faultf("task %+v: %v", t, err)
			cancel()
		}
		return v, cmp.Or(ctx.Err(), err)
	}
	k.execution.Sleep, k.execution.Idle = clock{}.Sleep, cancel
	k.execution.Invoke = func(_ context.Context, payload map[string]any) (any, error) {
		t := plan.TaskOf(payload)
		if t.Op != plan.OpPark && w.happens() {
			doubles.Go(func() { _, _ = deliver(second, t) })
		}
		v, err := deliver(first, t)
		if t.Op != plan.OpPark && w.happens() {
			w.state.Lock()
			late = append(late, t)
			w.state.Unlock()
		}
		return v.Data(), err
	}
	if err := k.execution.Run(ctx, machine, map[string]any{"at": plan.At{Run: id}}); err != nil && ctx.Err() == nil {
		w.faultf("the execution failed: %v", err)
	}
	doubles.Wait()
	ctx = context.Background()
	for _, t := range late {
		_, _ = deliver(w.spawn(k), t)
	}
}
