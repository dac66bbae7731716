package service

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"writ/shared/base/journal"
	"writ/shared/engine/run"
	"writ/shared/lang/catalog"
	"writ/shared/lang/policy"
	"writ/shared/service/api"
)

// auditable gives the id of a run whose journal the caller may see. An auditor
// of everything may also see a run that can no longer be opened, which is when
// an audit matters most.
func (s *Service) auditable(ctx context.Context, id string) (string, error) {
	c, err := s.caller(ctx)
	if err != nil {
		return "", err
	}
	if c.auditsAll() == nil {
		return s.Store.Resolve(ctx, id)
	}
	_, snapshot, err := s.open(ctx, id, catalog.ActAudit, catalog.ActRead)
	if err != nil {
		return "", err
	}
	return snapshot.ID, nil
}

func (c *caller) auditsAll() error { return c.permit(catalog.ActAudit, policy.Target{Playbook: "*"}) }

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
		step, rest, _ := strings.Cut(e.Key, "#")
		parts := strings.Split(rest, "/")
		shown := api.AuditEntry{At: e.At, Key: e.Key, Step: step, Kind: parts[0], Facts: e.Facts, Digest: e.Digest}
		if shown.Kind == string(run.KindGate) && len(parts) > 2 {
			shown.Kind = parts[2]
		}
		var f run.Facts
		if json.Unmarshal(e.Facts, &f) != nil {
			shown.Facts, shown.Text = api.JSON(nil), "unreadable"
		} else {
			shown.Text = tell(shown.Kind, parts[1:], f, e.Digest)
		}
		audit.Entries = append(audit.Entries, shown)
	}
	return audit, err
}

func short(digest string) string { return digest[:min(12, len(digest))] }

// tell says in a line what an entry means.
func tell(kind string, rest []string, f run.Facts, digest string) string {
	var b strings.Builder
	say := func(when bool, format string, args ...any) {
		if when {
			fmt.Fprintf(&b, format, args...)
		}
	}
	switch h := f.Header; {
	case h != nil:
		say(true, "%s requested through %s (plan %s, risk %d)", h.Name, h.Trigger, short(h.Plan), h.Risk.Score)
	case f.Gate != nil:
		say(len(f.Gate.Needs) == 0, "the plan needs no gate")
		say(len(f.Gate.Needs) > 0, "gate %s opened", short(f.Gate.Digest))
		for _, n := range f.Gate.Needs {
			say(true, "; needs %s (%s)", n, n.Rule)
		}
	case kind == string(run.KindClaim):
		say(true, "sending %s (%s), arguments %s", f.Tool, f.Effect, short(digest))
		say(f.Digest != "", ", under gate %s", short(f.Digest))
		say(f.Waived != "", ", with no gate: %s", f.Waived)
	case kind == string(run.KindOutcome):
		say(true, "%s: %s in %d ms", cmp.Or(f.Tool, "the model"), f.Outcome, f.Millis)
		say(digest != "", ", answer %s", short(digest))
	case f.Digest != "":
		say(true, "gate %s %s", short(f.Digest), f.Status)
	case kind == "seal":
		say(true, "signed")
	case kind == string(run.KindEvent) || kind == string(run.KindTaken):
		say(len(rest) > 0, "event %s", strings.Join(rest, " #"))
	case kind == string(run.KindReopen):
		say(f.Undo, "rollback requested")
		say(!f.Undo, "resumed")
	default:
		say(true, "%s", f.Status)
		say(f.Items > 0, " (%d passes)", f.Items)
		say(f.Child != "", " run %s", f.Child)
		say(f.Step != "" && kind != string(run.KindFailed), " at %s", f.Step)
	}
	say(f.Profile != "", " on %s", f.Profile)
	if f.By != nil {
		say(true, " by %s (%s)", f.By.Name(), f.By.Identity)
	}
	say(f.Reason != "" && (f.By != nil || kind == string(run.KindResolution)), ": %s", f.Reason)
	say(f.BreakGlass != "", "; BREAK-GLASS: %s", f.BreakGlass)
	return strings.TrimSpace(b.String())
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
	if err := c.auditsAll(); err != nil {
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
	_, snapshot, err := s.open(ctx, req.ID, catalog.ActAudit)
	if err != nil {
		return nil, err
	}
	return s.Store.Journal.Export(ctx, snapshot.ID)
}
