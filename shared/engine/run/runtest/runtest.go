// Package runtest holds runs in memory, with no engine to move them, so that a test takes each step itself.
package runtest

import (
	"context"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"

	"writ/shared/base/auth"
	"writ/shared/base/journal/journaltest"
	"writ/shared/engine/entry"
	"writ/shared/engine/run"
	"writ/shared/lang/catalog"
	"writ/shared/lang/plan"
	"writ/shared/lang/policy"
)

// Requester starts every run.
var Requester = auth.Principal{Identity: "local:requester", Person: "requester", Owner: true}

const lockFile = `{"version": 1, "tools": {
	"get":  {"effect": "read", "input_schema": {"type": "object", "additionalProperties": true}},
	"put":  {"effect": "write", "input_schema": {"type": "object", "additionalProperties": true}},
	"same": {"effect": "write", "idempotent": true, "input_schema": {"type": "object", "additionalProperties": true}}
}}`

// Deployment is what outlasts its processes.
type Deployment struct {
	Memory  *journaltest.Memory
	Catalog *catalog.Catalog
	// Woken lists the runs that an engine was told to wake.
	Woken []string
	// Dead has the names of processes that have died.
	Dead map[string]bool

	t testing.TB
}

// New makes a deployment of one playbook and one server, s, whose get reads and whose
// put and same write; same is idempotent. The settings are those of its environment.
func New(t testing.TB, playbook, settings string) *Deployment {
	files := map[string][]byte{
		"playbooks/p.yaml":             []byte(playbook),
		"registry/servers/s.yaml":      []byte("url: http://127.0.0.1:9"),
		"registry/servers/s.lock.json": []byte(lockFile),
	}
	if settings != "" {
		files["registry/environments/local.yaml"] = []byte(settings)
	}
	c, faults := catalog.Parse(files)
	require.NoError(t, faults.Err())
	return &Deployment{Memory: journaltest.NewMemory(), Catalog: c, Dead: map[string]bool{}, t: t}
}

// Process starts a process that has read nothing yet.
func (d *Deployment) Process(name string) *run.Runs {
	p := &process{Deployment: d, name: name}
	runs := run.New(catalog.Local, d.Memory.Journal(), p, slog.New(slog.DiscardHandler))
	runs.Engine = p
	return runs
}

// Start creates a run of the playbook in a process, after any changes to its request.
func (d *Deployment) Start(runs *run.Runs, changes ...func(*run.Spec)) *run.Run {
	p, err := runs.Plan(d.Catalog, "p", "", plan.Taint{})
	require.NoError(d.t, err)
	spec := run.Spec{
		ID: run.ID(), Header: entry.Header{Name: "p", Target: policy.Target{Playbook: "p"}},
		Plan: p, Catalog: d.Catalog, Consent: entry.Consent{By: Requester},
	}
	for _, change := range changes {
		change(&spec)
	}
	r, err := runs.Create(d.t.Context(), spec)
	require.NoError(d.t, err)
	return r
}

// Reread reads a run as another process would.
func (d *Deployment) Reread(r *run.Run) *run.Reader {
	again, err := d.Process("reader").Open(d.t.Context(), r.ID)
	require.NoError(d.t, err)
	return again.Latest(d.t.Context())
}

// process is a run.Engine and a run.Catalogs.
type process struct {
	*Deployment
	name string
}

func (p *process) Current(context.Context) (*catalog.Catalog, error)     { return p.Catalog, nil }
func (p *process) Get(context.Context, string) (*catalog.Catalog, error) { return p.Catalog, nil }
func (p *process) Start(context.Context, *run.Run, int) error            { return nil }
func (p *process) Park(context.Context, plan.Task) error                 { return nil }
func (p *process) Adopt(string)                                          {}
func (p *process) Owner() string                                         { return p.name }
func (p *process) Alive(owner string) bool                               { return !p.Dead[owner] }

func (p *process) Wake(_ context.Context, id string) error {
	p.Woken = append(p.Woken, id)
	return nil
}
