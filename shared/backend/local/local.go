// Package local is Writ in one process: the journal in SQLite, the workspace as
// the catalog, and an interpreter in place of Step Functions. Any number of
// processes may open one state directory; the database is all they share.
package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	lru "github.com/hashicorp/golang-lru/v2"

	"writ/shared/base/journal"
	"writ/shared/base/secret"
	"writ/shared/connect/model"
	"writ/shared/connect/tools"
	"writ/shared/engine/executor"
	"writ/shared/engine/run"
	"writ/shared/lang/catalog"
	"writ/shared/planning/planner"
	"writ/shared/service"
	"writ/shared/service/api"
	"writ/shared/service/notify"
)

// Options say what a deployment is made of. State, Tools and Secrets are required, and
// Workspace unless the caller replaces the source of catalogs.
type Options struct {
	Workspace string
	// State is the directory of the journal, its key and its anchors.
	State string
	// Env is the environment to serve; local by default.
	Env string
	// URL is where the deployment is served, for links.
	URL     string
	Tools   tools.Caller
	Probe   func(ctx context.Context, c *catalog.Catalog, env string) []tools.Health
	Secrets *secret.Vault
	Models  func(ctx context.Context, env *catalog.Environment) (model.Model, model.Embedder, error)
	// Publish sends notices to SNS and EventBridge.
	Publish func(ctx context.Context, to catalog.Notify, n run.Notice) error
	Log     *slog.Logger
	Clock   run.Clock
	// Serve makes the process take up every run that needs a driver.
	Serve bool
	// Stalled, when set, hears of a run that cannot go on, as with a full disk.
	Stalled func(error)
}

// Deployment is an open state directory.
type Deployment struct {
	Service  *service.Service
	Runs     *run.Runs
	Executor *executor.Executor
	Engine   *Engine
	Outbox   *notify.Outbox

	store    *Store
	anchors  *anchorFile
	catalogs *catalogs
	noticed  chan struct{}
	chores   sync.WaitGroup
	// starting counts the runs that have been admitted and are being planned or stored.
	admitting sync.Mutex
	starting  atomic.Int32
}

// Open opens a state directory, making it if need be.
func Open(o Options) (*Deployment, error) {
	if o.Log == nil {
		o.Log = slog.New(slog.DiscardHandler)
	}
	if o.Models == nil {
		o.Models = func(context.Context, *catalog.Environment) (model.Model, model.Embedder, error) { return nil, nil, nil }
	}
	d := &Deployment{noticed: make(chan struct{}, 1)}
	j, me, err := d.openState(o.State)
	if err != nil {
		return nil, err
	}
	d.catalogs = &catalogs{dir: o.Workspace, store: d.store, log: o.Log}
	d.catalogs.known, _ = lru.New[string, *catalog.Catalog](8)

	d.Runs = run.New(cmp.Or(o.Env, catalog.Local), j, d.catalogs, o.Log)
	if d.Runs.URL = o.URL; o.Clock != nil {
		d.Runs.Clock = o.Clock
	}
	d.Runs.Noticed = func(context.Context) {
		select {
		case d.noticed <- struct{}{}:
		default:
		}
	}
	d.Service = &service.Service{
		Store: d.Runs, Planner: &planner.Planner{Env: d.Runs.Env, Catalogs: d.catalogs, Models: o.Models, Vectors: planner.Records{Store: d.store}, Log: o.Log},
		Probe: o.Probe, Admit: d.admit,
		Checks: []func(context.Context) api.Check{d.checkWorkspace, d.checkStorage, d.checkProcess},
	}
	d.Executor = &executor.Executor{Runs: d.Runs, Tools: o.Tools, Children: d.Service, Models: o.Models, RunAhead: true}
	d.Outbox = &notify.Outbox{Runs: d.Runs, Secrets: o.Secrets, AWS: o.Publish}
	d.Engine = &Engine{
		owner: me, runs: d.Runs, store: d.store, handle: d.Executor.Handle, all: o.Serve, failed: o.Stalled,
		walks: map[string]*walk{}, mine: map[string]bool{},
	}
	d.Engine.ctx, d.Engine.stop = context.WithCancel(context.Background())
	d.Runs.Engine = d.Engine
	d.chores.Go(d.watch)
	d.chores.Go(d.tend)
	return d, nil
}

func (d *Deployment) openState(dir string) (j *journal.Journal, me *owner, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, nil, err
	}
	// Processes that start together must not each make a key, or race to turn on the log.
	setup := flock.New(filepath.Join(dir, "setup.lock"))
	if err := setup.Lock(); err != nil {
		return nil, nil, fmt.Errorf("locking %s: %w", dir, err)
	}
	defer func() { err = errors.Join(err, setup.Close()) }()

	database := filepath.Join(dir, "journal.db")
	_, err = os.Stat(database)
	fresh := errors.Is(err, fs.ErrNotExist)
	if fresh {
		if err := os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o600); err != nil {
			return nil, nil, err
		}
	}
	key, err := openSigner(filepath.Join(dir, "signing-key.pem"), fresh)
	if err != nil {
		return nil, nil, err
	}
	if d.store, err = OpenStore(database); err != nil {
		return nil, nil, err
	}
	if d.anchors, err = openAnchors(filepath.Join(dir, "anchors.jsonl")); err == nil {
		me, err = newOwner(filepath.Join(dir, "owners"))
	}
	if err != nil {
		return nil, nil, errors.Join(err, d.store.Close(), d.anchors.file.Close())
	}
	return &journal.Journal{Store: d.store, Signer: key, Anchors: d.anchors}, me, nil
}

// Fault says why the workspace is not the catalog in use, or is nil.
func (d *Deployment) Fault(ctx context.Context) error { return d.catalogs.latest(ctx).fault }

func (d *Deployment) admit(env *catalog.Environment) (started func(), err error) {
	d.admitting.Lock()
	defer d.admitting.Unlock()
	// Starting is read first: a run counts as running before it stops counting as that.
	if most := env.Limits.Running; int(d.starting.Load())+d.Engine.Running() >= most {
		return nil, run.Refuse(run.ErrOverload, "the limit of %d runs under way has been reached; try again shortly", most)
	}
	d.starting.Add(1)
	return func() { d.starting.Add(-1) }, nil
}

func (d *Deployment) checkStorage(context.Context) api.Check {
	if failure := d.store.failure.Load(); failure != nil && *failure != nil {
		return api.Check{Name: "storage", Detail: fmt.Sprintf("the last commit failed: %v", *failure)}
	}
	return api.Check{Name: "storage", OK: true, Detail: "no commit is failing"}
}

func (d *Deployment) checkWorkspace(ctx context.Context) api.Check {
	if err := d.Fault(ctx); err != nil {
		return api.Check{Name: "workspace", Detail: "it does not check, so the last good one is in use: " + err.Error()}
	}
	return api.Check{Name: "workspace", OK: true, Detail: "it checks"}
}

func (d *Deployment) checkProcess(context.Context) api.Check {
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	detail := fmt.Sprintf("%d runs under way, %d goroutines, %d MiB of heap", d.Engine.Running(), runtime.NumGoroutine(), m.HeapAlloc>>20)
	return api.Check{Name: "process", OK: true, Detail: detail}
}

const (
	// glance is how often a process asks SQLite whether another has committed.
	glance = 250 * time.Millisecond
	// tendEvery is how often notices are retried and values expired.
	tendEvery = 15 * time.Second
)

// watch repairs runs after each commit by another process, and each second for timers and deaths.
func (d *Deployment) watch() {
	ctx, seen := d.Engine.ctx, uint64(0)
	ticker := time.NewTicker(glance)
	defer ticker.Stop()
	for tick := 0; ctx.Err() == nil; tick++ {
		foreign, err := d.store.Foreign()
		if err == nil && (foreign != seen || tick%4 == 0) {
			seen, err = foreign, d.Engine.Repair(ctx)
		}
		if err != nil && ctx.Err() == nil {
			d.Runs.Log.Error("repairing runs", "error", err)
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
}

// tend does its work once more as the process stops, which for a command is the only time.
func (d *Deployment) tend() {
	ticker := time.NewTicker(tendEvery)
	defer ticker.Stop()
	for last := false; !last; {
		select {
		case <-d.noticed:
			d.report(d.Outbox.Deliver(context.Background()))
			continue
		case <-ticker.C:
			if !d.Engine.all {
				continue
			}
		case <-d.Engine.ctx.Done():
			last = true
			d.report(d.Engine.Drain(context.Background()))
		}
		d.report(d.Tend(context.Background()))
	}
}

// Tend delivers the notices that are due, and deletes the values that have expired.
func (d *Deployment) Tend(ctx context.Context) error {
	expired, err := d.Runs.Expire(ctx, 5000)
	if expired > 0 {
		err = errors.Join(err, d.store.Scrub())
	}
	return errors.Join(err, d.Outbox.Deliver(ctx))
}

func (d *Deployment) report(err error) {
	if err != nil {
		d.Runs.Log.Error("housekeeping", "error", err)
	}
}

// Close starts no further step, and waits for the writes in flight to be
// answered. The runs stay open, for another process to take up.
func (d *Deployment) Close() error {
	d.Engine.stop()
	d.chores.Wait()
	return errors.Join(d.store.Close(), d.anchors.file.Close(), d.Engine.close())
}
