// Package service is the one implementation of api.Service behind every way in.
// It authorises, and leaves the rest to the packages below it. Each method
// begins with caller, and nothing is read or changed without a grant.
package service

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"writ/shared/base/auth"
	"writ/shared/base/value"
	"writ/shared/connect/search"
	"writ/shared/connect/tools"
	"writ/shared/engine/run"
	"writ/shared/lang/catalog"
	"writ/shared/lang/policy"
	"writ/shared/planning/planner"
	"writ/shared/service/api"
)

// Service serves one environment.
type Service struct {
	Store   *run.Runs
	Planner Planner
	// Publisher is nil where the workspace itself is the catalog.
	Publisher Publisher
	// Probe reaches every server of a catalog.
	Probe func(ctx context.Context, c *catalog.Catalog, env string) []tools.Health
	// Checks report on the parts that only a deployment's wiring knows.
	Checks []func(ctx context.Context) api.Check
	// Admit, when set, refuses a new run that there is no room for. It keeps the room until started is called.
	Admit func(env *catalog.Environment) (started func(), err error)

	census atomic.Pointer[census]
}

var _ api.Service = (*Service)(nil)

// Planner is a planner.Planner, in this process or another.
type Planner interface {
	Propose(ctx context.Context, req planner.Request) (*planner.Proposal, error)
	Search(ctx context.Context, req planner.Request, limit int) ([]search.Hit, error)
}

// Publisher changes which catalog is current.
type Publisher interface {
	// Publish stores a catalog, unless it is stored, and makes it current.
	Publish(ctx context.Context, c *catalog.Catalog, by string) error
	// History lists publications, newest first.
	History(ctx context.Context) ([]api.CatalogInfo, error)
}

// caller is who is calling, as the newest catalog sees them.
type caller struct {
	auth.Principal
	catalog *catalog.Catalog
	env     *catalog.Environment
}

func (s *Service) caller(ctx context.Context) (*caller, error) {
	p, ok := auth.From(ctx)
	if !ok {
		return nil, auth.ErrUnauthenticated
	}
	return s.identify(ctx, p)
}

func (s *Service) identify(ctx context.Context, p auth.Principal) (*caller, error) {
	c, err := s.Store.Catalogs.Current(ctx)
	if err != nil {
		return nil, err
	}
	env, err := c.Environment(s.Store.Env)
	if err != nil {
		return nil, err
	}
	return &caller{Principal: policy.Identify(env, p), catalog: c, env: env}, nil
}

func (c *caller) permit(action catalog.Action, t policy.Target) error {
	if c.Client && action != catalog.ActRun && action != catalog.ActRead {
		return run.Refuse(run.ErrForbidden, "a token made for a chat or MCP client can start and read runs, but cannot %s", action)
	}
	if err := policy.Permit(c.catalog.Policy, c.env.Name, c.Principal, action, t); err != nil {
		return run.Refuse(run.ErrForbidden, "%w", err)
	}
	return nil
}

func (c *caller) may(action catalog.Action, t policy.Target) bool { return c.permit(action, t) == nil }

// member gives a caller who may run or read at least something.
func (s *Service) member(ctx context.Context) (*caller, error) {
	c, err := s.caller(ctx)
	if err != nil || c.may(catalog.ActRun, policy.Target{}) {
		return c, err
	}
	return c, c.permit(catalog.ActRead, policy.Target{})
}

// open gives the newest reading of a run on which the caller may take one of the actions.
func (s *Service) open(ctx context.Context, id string, actions ...catalog.Action) (*caller, *run.Snapshot, error) {
	c, err := s.caller(ctx)
	if err != nil {
		return nil, nil, err
	}
	// Somebody who holds the action on nothing does not learn which runs exist.
	permit := func(t policy.Target) (err error) {
		for _, action := range actions {
			refusal := c.permit(action, t)
			if refusal == nil {
				return nil
			}
			if err == nil {
				err = refusal
			}
		}
		return err
	}
	if err := permit(policy.Target{}); err != nil {
		return nil, nil, err
	}
	if id, err = s.Store.Resolve(ctx, id); err != nil {
		return nil, nil, err
	}
	r, err := s.Store.Open(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	if err := permit(r.Header.Grant()); err != nil {
		return nil, nil, err
	}
	snapshot := r.Latest(ctx)
	return c, snapshot, snapshot.Err()
}

// consent checks what a caller agrees to beforehand.
func (c *caller) consent(given api.Consent, t policy.Target) (run.Consent, error) {
	consent := run.Consent{By: c.Principal, Yes: given.Yes, BreakGlass: given.BreakGlass}
	if c.Client && given.Yes {
		return consent, run.Refuse(run.ErrForbidden, "a chat or MCP client cannot confirm; its person does that in the console or the CLI")
	}
	if given.BreakGlass != "" {
		return consent, c.breakGlass(given.BreakGlass, t)
	}
	return consent, nil
}

func (c *caller) breakGlass(reason string, t policy.Target) error {
	if err := c.permit(catalog.ActBreakGlass, t); err != nil {
		return err
	}
	if c.Person == "" {
		return run.Refuse(run.ErrForbidden, "%s maps to no person, so it cannot break the glass", c.Identity)
	}
	if strings.TrimSpace(reason) == "" {
		return run.Refuse(run.ErrInvalid, "breaking the glass needs a reason")
	}
	return nil
}

const longestWait = 10 * time.Minute

func duration(name, text string, otherwise time.Duration) (time.Duration, error) {
	if text == "" {
		return otherwise, nil
	}
	d, err := value.Duration(text)
	if err != nil {
		return 0, run.Refuse(run.ErrInvalid, "%s: %w", name, err)
	}
	return d, nil
}

// answer shows a run after the wait that its request asked for.
func (s *Service) answer(ctx context.Context, c *caller, r *run.Run, wait time.Duration, passes int) (*api.Run, error) {
	if wait > 0 {
		if err := r.Await(ctx, min(wait, longestWait)); err != nil {
			return nil, fmt.Errorf("waiting for run %s: %w", r.ID, err)
		}
	}
	view, err := s.view(c, r.Latest(ctx), passes)
	if err == nil && !c.may(catalog.ActRead, r.Header.Grant()) {
		view = &api.Run{Summary: run.Summary{ID: view.ID, Status: view.Status, StartedAt: view.StartedAt, EndedAt: view.EndedAt}, Steps: []api.Step{}}
	}
	return view, err
}
