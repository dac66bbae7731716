// Package run derives a run's state from its journal, and holds the few things
// that change it from outside a step: creating, deciding, closing, waking and
// ending. Entries never change, so whatever a process has read it may keep;
// only an entry's absence has to be asked again.
package run

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	lru "github.com/hashicorp/golang-lru/v2"

	"writ/shared/base/auth"
	"writ/shared/base/journal"
	"writ/shared/lang/catalog"
	"writ/shared/lang/plan"
	"writ/shared/lang/playbook"
)

// Kinds of refusal. Every other error is a fault of the machinery, worth a retry.
var (
	ErrNotFound  = errors.New("not found")
	ErrInvalid   = errors.New("invalid")
	ErrForbidden = errors.New("forbidden")
	ErrState     = errors.New("not possible now")
	ErrOverload  = errors.New("too many runs")
)

type refusal struct {
	kind error
	error
}

func (r refusal) Unwrap() []error { return []error{r.kind, r.error} }

// Refuse makes an error of a kind, without the kind's own words in its message.
func Refuse(kind error, format string, args ...any) error {
	return refusal{kind, fmt.Errorf(format, args...)}
}

// IsRefusal reports whether err itself, not merely something that it wraps, was made by Refuse.
func IsRefusal(err error) bool {
	_, ok := err.(refusal)
	return ok
}

// Engine walks state machines.
type Engine interface {
	// Start begins to walk the run's machine in an epoch, unless that has begun.
	Start(ctx context.Context, r *Run, epoch int) error
	// Park stores a task token. Once it is stored, the engine asks Runs.Over,
	// and calls the task back if the wait has ended meanwhile.
	Park(ctx context.Context, t plan.Task) error
	// Wake calls back those of a run's parked tasks whose wait is over.
	Wake(ctx context.Context, run string) error
	// Owner names this process in its claims. Alive is false only of an owner
	// that is certainly dead.
	Owner() string
	Alive(owner string) bool
}

// Catalogs is where a deployment's catalogs are kept.
type Catalogs interface {
	// Current gives the newest. Every call that a run makes asks for it.
	Current(ctx context.Context) (*catalog.Catalog, error)
	// Get gives one that has been current.
	Get(ctx context.Context, digest string) (*catalog.Catalog, error)
}

// DecodeCatalog reads the catalog that was stored under a digest.
func DecodeCatalog(digest string, content []byte) (*catalog.Catalog, error) {
	decoded, err := catalog.Decode(content)
	if errors.Is(err, catalog.ErrNewer) {
		return nil, Refuse(ErrState, "%w", err)
	}
	if err != nil || decoded.Digest != digest {
		return nil, fmt.Errorf("%w: catalog %s is missing or damaged (%v)", journal.ErrTampered, digest, err)
	}
	return decoded, nil
}

// Clock is real time, or a test's.
type Clock interface {
	Now() time.Time
	Sleep(ctx context.Context, d time.Duration) error
}

// RealClock is the wall clock.
type RealClock struct{}

// Now implements Clock.
func (RealClock) Now() time.Time { return time.Now() }

// Sleep implements Clock.
func (RealClock) Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Runs is a deployment's runs, as one process sees them.
type Runs struct {
	Env      string
	Journal  *journal.Journal
	Catalogs Catalogs
	Engine   Engine
	Clock    Clock
	Log      *slog.Logger
	// URL is where the deployment is served.
	URL string
	// Noticed, when set, is called after notices have been stored for delivery.
	Noticed func(ctx context.Context)

	mu sync.Mutex
	// open lets all who hold a run share what has been read of it, and recent
	// keeps a few runs that nobody holds, for the next step on a warm Lambda.
	open   map[string]weak.Pointer[Run]
	recent *lru.Cache[string, *Run]
	plans  *lru.Cache[planKey, *plan.Plan]
}

type planKey struct {
	catalog, name, source string
	taint                 plan.Taint
}

// New makes the runs of an environment. The caller sets Engine, which usually needs the result.
func New(env string, j *journal.Journal, catalogs Catalogs, log *slog.Logger) *Runs {
	rs := &Runs{Env: env, Journal: j, Catalogs: catalogs, Clock: RealClock{}, Log: log, open: map[string]weak.Pointer[Run]{}}
	rs.recent, _ = lru.New[string, *Run](16)
	rs.plans, _ = lru.New[planKey, *plan.Plan](256)
	return rs
}

// Run is one run.
type Run struct {
	*Runs
	ID        string
	Header    Header
	Requester auth.Principal
	Started   time.Time
	Catalog   *catalog.Catalog
	Settings  *catalog.Environment
	// Plan is nil if it was written for this run and has expired with its values.
	Plan *plan.Plan

	// salted is set when anything in the run is sensitive.
	salted  bool
	cache   sync.RWMutex
	entries map[string]*Entry
	results map[string]any
	shown   map[string]*Shown
	// whole is the end entry at which this process held every entry.
	whole     *Entry
	changed   chan struct{}
	announced atomic.Bool
	last      time.Time
	sealing   sync.Mutex
	gating    sync.Mutex
	// progress holds what calls in flight in this process have last reported.
	progress sync.Map
}

// Plan builds the plan of a playbook of the catalog or, given one, of a source.
func (rs *Runs) Plan(c *catalog.Catalog, name, source string, taint plan.Taint) (*plan.Plan, error) {
	key := planKey{c.Digest, name, source, taint}
	if p, ok := rs.plans.Get(key); ok {
		return p, nil
	}
	var pb *playbook.Playbook
	var err error
	if source == "" {
		pb, err = c.Playbook(name)
	} else {
		var found playbook.Diagnostics
		pb, found = c.ParsePlaybook(name, []byte(source))
		err = found.Err()
	}
	if err != nil {
		return nil, err
	}
	p, err := plan.Build(c, pb, taint)
	if err == nil {
		rs.plans.Add(key, p)
	}
	return p, err
}

// Open finds a run by its id.
func (rs *Runs) Open(ctx context.Context, id string) (*Run, error) {
	rs.mu.Lock()
	r := rs.open[id].Value()
	rs.mu.Unlock()
	if r != nil {
		return r, nil
	}
	found, err := rs.Journal.Get(ctx, id, []string{Key("", KindStart)})
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, Refuse(ErrNotFound, "there is no run %q; `writ runs` lists them", id)
	}
	start, err := decode(found[0])
	if err != nil {
		return nil, err
	}
	if start.Header.Version > FormatVersion {
		return nil, Refuse(ErrState, "run %s was written by a newer Writ (format %d); upgrade this one", id, start.Header.Version)
	}
	c, err := rs.Catalogs.Get(ctx, start.Header.Catalog)
	if err != nil {
		return nil, fmt.Errorf("the catalog of run %s: %w", id, err)
	}
	var p *plan.Plan
	if source := start.Origins().Source; source != "" || !start.Header.Written {
		if p, err = rs.Plan(c, start.Header.Name, source, start.Header.Taint); err != nil {
			return nil, fmt.Errorf("the plan of run %s: %w", id, err)
		}
	}
	if r, err = rs.assemble(id, *start.Header, *start.By, start.At, c, p); err != nil {
		return nil, err
	}
	r.remember(start)
	return rs.share(r), nil
}

func (rs *Runs) assemble(id string, h Header, by auth.Principal, at time.Time, c *catalog.Catalog, p *plan.Plan) (*Run, error) {
	settings, err := c.Environment(h.Env)
	if err != nil {
		return nil, err
	}
	return &Run{
		Runs: rs, ID: id, Header: h, Requester: by, Started: at, Catalog: c, Settings: settings, Plan: p,
		entries: make(map[string]*Entry, 32), changed: make(chan struct{}),
		salted: p != nil && (p.InputTaint("").Sensitive || slices.ContainsFunc(p.Nodes, func(n *plan.Node) bool { return n.Taint.Sensitive })),
	}, nil
}

func (rs *Runs) share(r *Run) *Run {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if first := rs.open[r.ID].Value(); first != nil {
		return first
	}
	rs.open[r.ID] = weak.Make(r)
	rs.recent.Add(r.ID, r)
	runtime.AddCleanup(r, func(id string) {
		rs.mu.Lock()
		defer rs.mu.Unlock()
		if rs.open[id].Value() == nil {
			delete(rs.open, id)
		}
	}, r.ID)
	return r
}

func (rs *Runs) forget(id string) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	delete(rs.open, id)
	rs.recent.Remove(id)
}

func (r *Run) remember(entries ...*Entry) {
	r.cache.Lock()
	defer r.cache.Unlock()
	for _, e := range entries {
		if r.entries[e.Key] == nil {
			r.entries[e.Key] = e
		}
		if e.At.After(r.last) {
			r.last = e.At
		}
	}
}

func (r *Run) cached(key string) *Entry {
	r.cache.RLock()
	defer r.cache.RUnlock()
	return r.entries[key]
}

// stamp is later than every entry that this process has seen of the run, so an
// effect never sorts before its cause, whatever the clocks of two machines say.
func (r *Run) stamp() time.Time {
	r.cache.Lock()
	defer r.cache.Unlock()
	now := r.Clock.Now().Truncate(time.Microsecond)
	if !now.After(r.last) {
		now = r.last.Add(time.Microsecond)
	}
	r.last = now
	return now
}
