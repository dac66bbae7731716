package service

import (
	"context"
	"slices"

	"writ/shared/engine/run"
	"writ/shared/lang/catalog"
	"writ/shared/service/api"
)

// act does something to a run on which the caller may take one of the actions, and shows it.
func (s *Service) act(ctx context.Context, req api.RunRequest, do func(*caller, *run.Snapshot) error, actions ...catalog.Action) (*api.Run, error) {
	c, snapshot, err := s.open(ctx, req.ID, actions...)
	if err != nil {
		return nil, err
	}
	wait, err := duration("wait", req.Wait, 0)
	if err != nil {
		return nil, err
	}
	if do != nil && snapshot.Plan == nil {
		return nil, run.Refuse(run.ErrState, "run %s is over, and its values have expired", snapshot.ID)
	}
	if do != nil {
		if err := do(c, snapshot); err != nil {
			return nil, err
		}
	}
	return s.answer(ctx, c, snapshot.Run, wait, req.Passes)
}

// Run implements api.Service.
func (s *Service) Run(ctx context.Context, req *api.RunRequest) (*api.Run, error) {
	return s.act(ctx, *req, nil, catalog.ActRead)
}

// Approve implements api.Service.
func (s *Service) Approve(ctx context.Context, req *api.DecideRequest) (*api.Run, error) {
	return s.decide(ctx, req, false)
}

// Reject implements api.Service.
func (s *Service) Reject(ctx context.Context, req *api.DecideRequest) (*api.Run, error) {
	return s.decide(ctx, req, true)
}

func (s *Service) decide(ctx context.Context, req *api.DecideRequest, reject bool) (*api.Run, error) {
	return s.act(ctx, req.RunRequest, func(c *caller, snapshot *run.Snapshot) error {
		at, err := s.holderOf(snapshot, req.Body.Digest)
		if err != nil {
			return err
		}
		v := run.Vote{By: c.Principal, Digest: req.Body.Digest, Reject: reject, Reason: req.Body.Reason, Form: req.Body.Form, Args: req.Body.Args}
		if !reject {
			v.BreakGlass = req.Body.BreakGlass
		}
		if err := c.permitVote(at, v.BreakGlass); err != nil {
			return err
		}
		return at.Decide(v)
	}, catalog.ActApprove, catalog.ActRun, catalog.ActResume, catalog.ActRollback, catalog.ActBreakGlass)
}

// permitVote lets those who asked for the work confirm or withdraw it on the
// grant that they asked with. Anybody else needs approve.
func (c *caller) permitVote(at *run.Snapshot, breakGlass string) error {
	t := at.Header.Grant()
	switch {
	case breakGlass != "":
		return c.breakGlass(breakGlass, t)
	case c.Client:
	case slices.ContainsFunc(at.Askers(), c.Same) && (c.may(catalog.ActRun, t) || c.may(catalog.ActResume, t) || c.may(catalog.ActRollback, t)):
		return nil
	}
	return c.permit(catalog.ActApprove, t)
}

// holderOf gives the child that waits at the gate with a digest, or else the run itself.
func (s *Service) holderOf(snapshot *run.Snapshot, digest string) (*run.Snapshot, error) {
	waits, err := s.Store.DeepWaits(snapshot.Ctx, snapshot.ID)
	for _, w := range waits {
		if w.Kind == run.WaitGate && w.Run != snapshot.ID {
			child, err := s.Store.Open(snapshot.Ctx, w.Run)
			if err != nil {
				return nil, err
			}
			at := child.Latest(snapshot.Ctx)
			if gate := at.Get(w.On); gate != nil && gate.Gate.Digest == digest {
				return at, nil
			}
		}
	}
	return snapshot, err
}

// Resolve implements api.Service.
func (s *Service) Resolve(ctx context.Context, req *api.ResolveRequest) (*api.Run, error) {
	return s.act(ctx, req.RunRequest, func(c *caller, snapshot *run.Snapshot) error {
		result, err := api.Value(req.Body.Result)
		switch as := req.Body.As; {
		case c.Person == "":
			return run.Refuse(run.ErrForbidden, "%s maps to no person, so it cannot decide", c.Identity)
		case err != nil:
			return run.Refuse(run.ErrInvalid, "the result is not JSON: %w", err)
		case as != run.ResolvedDone && as != run.ResolvedFailed && as != run.ResolvedRetry:
			return run.Refuse(run.ErrInvalid, "a step is resolved as done, failed or retry, not %q", as)
		case as != run.ResolvedDone && result != nil:
			return run.Refuse(run.ErrInvalid, "only a step that is done has a result")
		case as == run.ResolvedDone && len(req.Body.Result) == 0 && snapshot.Plan.ReadsInto(snapshot.Find(req.Body.Step)):
			return run.Refuse(run.ErrInvalid, "the playbook reads a field of this step's result, so give the result as JSON")
		}
		return snapshot.Resolve(c.Principal, req.Body.Step, req.Body.As, req.Body.Reason, result)
	}, catalog.ActResolve)
}

// Signal implements api.Service.
func (s *Service) Signal(ctx context.Context, req *api.SignalRequest) (*api.Run, error) {
	return s.act(ctx, req.RunRequest, func(c *caller, snapshot *run.Snapshot) error {
		data, err := api.Value(req.Body.Data)
		if err != nil {
			return run.Refuse(run.ErrInvalid, "the data is not JSON: %w", err)
		}
		return snapshot.Signal(c.Principal, req.Body.Event, data)
	}, catalog.ActSignal)
}

// Cancel implements api.Service. Undoing as well takes the grant to roll back.
func (s *Service) Cancel(ctx context.Context, req *api.CancelRequest) (*api.Run, error) {
	return s.act(ctx, req.RunRequest, func(c *caller, snapshot *run.Snapshot) error {
		body := orZero(req.Body)
		if body.Undo {
			if err := c.permit(catalog.ActRollback, snapshot.Header.Grant()); err != nil {
				return err
			}
		}
		return snapshot.Cancel(c.Principal, body.Reason, body.Undo)
	}, catalog.ActCancel)
}

// Resume implements api.Service.
func (s *Service) Resume(ctx context.Context, req *api.ReopenRequest) (*api.Run, error) {
	return s.reopen(ctx, req, catalog.ActResume, (*run.Snapshot).Resume)
}

// Rollback implements api.Service.
func (s *Service) Rollback(ctx context.Context, req *api.ReopenRequest) (*api.Run, error) {
	return s.reopen(ctx, req, catalog.ActRollback, (*run.Snapshot).RollBack)
}

func (s *Service) reopen(ctx context.Context, req *api.ReopenRequest, action catalog.Action, do func(*run.Snapshot, run.Consent) error) (*api.Run, error) {
	return s.act(ctx, req.RunRequest, func(c *caller, snapshot *run.Snapshot) error {
		consent, err := c.consent(orZero(req.Body), snapshot.Header.Grant())
		if err != nil {
			return err
		}
		return do(snapshot, consent)
	}, action)
}

func orZero[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}
