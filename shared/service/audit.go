package service

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"writ/shared/base/journal"
	"writ/shared/engine/run"
	"writ/shared/lang/catalog"
	"writ/shared/service/api"
	"writ/shared/service/view"
)

// auditable gives the id of a run whose journal the caller may see. An auditor
// of everything may also see a run that can no longer be opened, which is when
// an audit matters most.
func (s *Service) auditable(ctx context.Context, id string) (string, error) {
	c, err := s.caller(ctx)
	if err != nil {
		return "", err
	}
	if c.PermitAuditOfAll() == nil {
		return s.Store.Complete(ctx, id)
	}
	_, read, err := s.open(ctx, id, catalog.ActAudit, catalog.ActRead)
	if err != nil {
		return "", err
	}
	return read.ID, nil
}

func (s *Service) prove(ctx context.Context, id string) (journal.Proof, error) {
	anchors, err := s.Store.Journal.Anchors.List(ctx, id)
	if err != nil {
		return journal.Proof{}, err
	}
	proof, err := s.verify(ctx, id, anchors)
	if err == nil && proof.Entries == 0 && len(anchors) == 0 {
		err = run.Refuse(run.ErrNotFound, "there is no run %q, and no anchor says that there was", id)
	}
	return proof, err
}

// verify also holds the list of runs, which usage and exports are read from, against the journal.
func (s *Service) verify(ctx context.Context, id string, anchors []journal.Anchor) (journal.Proof, error) {
	proof, err := s.Store.Journal.Verify(ctx, id, anchors)
	if err != nil || len(proof.Faults) > 0 {
		return proof, err
	}
	listed := false
	r, err := s.Store.Open(ctx, id)
	if err == nil {
		listed, err = r.Listed(ctx)
	}
	if errors.Is(err, journal.ErrTampered) || errors.Is(err, run.ErrNotFound) {
		proof.Faults, err = append(proof.Faults, err.Error()), nil
	} else if !listed {
		proof.Faults = append(proof.Faults, "its line in the list of runs was edited or removed")
	}
	return proof, err
}

// Audit implements api.Service.
func (s *Service) Audit(ctx context.Context, req *api.RunRef) (*api.Audit, error) {
	id, err := s.auditable(ctx, req.ID)
	if err != nil {
		return nil, err
	}
	audit := &api.Audit{Run: id, Entries: []api.AuditEntry{}}
	if audit.Proof, err = s.prove(ctx, id); err != nil {
		return nil, err
	}
	entries, err := s.Store.Journal.Store.List(ctx, id, "")
	journal.Sort(entries)
	for _, e := range entries {
		audit.Entries = append(audit.Entries, view.AuditEntry(e))
	}
	return audit, err
}

// verifyPage is how many runs one request checks.
const verifyPage = 2000

// Verify implements api.Service. It checks every run that an anchor or the list of runs names.
func (s *Service) Verify(ctx context.Context, req *api.VerifyRequest) (*api.Verification, error) {
	result := &api.Verification{Faulty: []journal.Proof{}}
	count := func(proof journal.Proof, err error) error {
		result.Count(proof)
		return err
	}
	if req.Run != "" {
		id, err := s.auditable(ctx, req.Run)
		if err != nil {
			return nil, err
		}
		return result, count(s.prove(ctx, id))
	}

	c, err := s.caller(ctx)
	if err != nil {
		return nil, err
	}
	if err := c.PermitAuditOfAll(); err != nil {
		return nil, err
	}
	name, after, _ := strings.Cut(req.After, "/")
	all := s.census.Load()
	if all == nil || all.name != name {
		if all, err = s.takeCensus(ctx); err != nil {
			return nil, err
		}
	}
	from, found := slices.BinarySearch(all.ids, after)
	if found {
		from++
	}
	ids := all.ids[from:]
	if s.census.Store(nil); len(ids) > verifyPage {
		ids, result.Next = ids[:verifyPage], all.name+"/"+ids[verifyPage-1]
		s.census.Store(all)
	}
	for i := 0; i < len(ids) && err == nil; i++ {
		err = count(s.verify(ctx, ids[i], all.anchors[ids[i]]))
	}
	return result, err
}

// census lists every run, in order. It is kept between the pages of one
// verification, which names it, so that each does not list them all again.
type census struct {
	name    string
	ids     []string
	anchors map[string][]journal.Anchor
}

func (s *Service) takeCensus(ctx context.Context) (*census, error) {
	anchors, err := s.Store.Journal.Anchors.List(ctx, "")
	byRun := map[string][]journal.Anchor{}
	for _, a := range anchors {
		byRun[a.Run] = append(byRun[a.Run], a)
	}
	err = errors.Join(err, s.eachRun(ctx, "", 2000, func(_ string, sum run.Summary) error {
		if _, anchored := byRun[sum.ID]; !anchored {
			byRun[sum.ID] = nil
		}
		return nil
	}))
	return &census{name: run.ID(), ids: slices.Sorted(maps.Keys(byRun)), anchors: byRun}, err
}

// Export implements api.Service.
func (s *Service) Export(ctx context.Context, req *api.RunRef) (*api.Export, error) {
	_, read, err := s.open(ctx, req.ID, catalog.ActAudit)
	if err != nil {
		return nil, err
	}
	return s.Store.Journal.Export(ctx, read.ID)
}
