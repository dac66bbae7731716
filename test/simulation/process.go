package simulation

import (
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"sync"

	"writ/shared/base/journal"
	"writ/shared/connect/tools"
	"writ/shared/engine/executor"
	"writ/shared/engine/run"
	"writ/shared/lang/catalog"
	"writ/shared/lang/plan"
	"writ/shared/service"
)

// process is a Lambda or a writ binary: the store, the tools and the engine that its
// code sees. Once it is dead, each of its goroutines ends as it next touches the world.
type process struct {
	*World
	name     string
	immortal bool
	service  *service.Service
	executor *executor.Executor
	// walk is the one whose tasks it does, or nil.
	walk *walk
}

// Spawn gives the service of a new process. Call it inside Survives.
func (w *World) Spawn() *service.Service { return w.spawn(nil).service }

// SpawnImmortal gives the service of a new process that never dies.
func (w *World) SpawnImmortal() *service.Service {
	p := w.spawn(nil)
	p.immortal = true
	return p.service
}

func (w *World) spawn(k *walk) *process {
	w.mu.Lock()
	w.spawned++
	p := &process{World: w, name: fmt.Sprint("process-", w.spawned), walk: k}
	w.mu.Unlock()
	j := w.Journal()
	j.Store = p
	runs := run.New(catalog.Local, j, catalogs{w.Catalog}, slog.New(slog.DiscardHandler))
	runs.Engine = p
	runs.Clock = w.Clock
	p.service = &service.Service{Store: runs}
	p.executor = &executor.Executor{Runs: runs, Tools: p, RunAhead: w.RunAhead}
	return p
}

// Survives does work, and reports whether its process lived through it.
func Survives(work func()) (lived bool) {
	var wg sync.WaitGroup
	wg.Go(func() {
		work()
		lived = true
	})
	wg.Wait()
	return lived
}

// boundary is a point at which the process may die.
func (p *process) boundary() {
	if p.diesNow() {
		if p.walk != nil {
			p.walk.stop()
		}
		if p.Died != nil {
			p.Died()
		}
	}
	p.touch()
}

func (p *process) diesNow() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.immortal || p.dead[p.name] {
		return false
	}
	p.boundaries++
	if !slices.Contains(p.Crashes, p.boundaries) {
		return false
	}
	if p.dead == nil {
		p.dead = map[string]bool{}
	}
	p.dead[p.name] = true
	return true
}

// touch ends the goroutine of a process that is dead.
func (p *process) touch() {
	if p.happens() {
		runtime.Gosched()
	}
	if !p.Alive(p.name) {
		runtime.Goexit()
	}
}

func (p *process) Commit(ctx context.Context, b journal.Batch) error {
	if p.Committing != nil {
		p.Committing(&b)
	}
	p.boundary()
	err := p.Memory.Commit(ctx, b)
	p.boundary()
	return err
}

func (p *process) Get(ctx context.Context, run string, keys []string) ([]*journal.Entry, error) {
	p.touch()
	return p.Memory.Get(ctx, run, keys)
}

func (p *process) Ready(_ context.Context, req tools.Request) error {
	p.touch()
	if p.Connecting == nil {
		return nil
	}
	return p.Connecting(req)
}

func (p *process) Call(ctx context.Context, req tools.Request) (any, error) {
	p.boundary()
	result, err := p.Serve(ctx, req)
	p.boundary()
	return result, err
}

func (p *process) EndRun(string) {}

func (p *process) Start(_ context.Context, r *run.Run, epoch int) error {
	if p.Launched != nil {
		p.Launched(r.ID, epoch)
	}
	return nil
}

func (p *process) Adopt(string) {}

func (p *process) Owner() string { return p.name }

func (p *process) Alive(owner string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return !p.dead[owner]
}

func (p *process) Park(ctx context.Context, t plan.Task) error {
	p.walk.parked.Store(t.Token, t)
	return p.walk.callBack(ctx, p.service.Store, t)
}

func (p *process) Wake(ctx context.Context, id string) error {
	if p.LosesWakeUps && p.happens() {
		return nil
	}
	for _, k := range p.walksOf(id) {
		for _, parked := range k.parked.Range {
			if err := k.callBack(ctx, p.service.Store, parked.(plan.Task)); err != nil {
				return err
			}
		}
	}
	return nil
}
