package service

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"writ/shared/base/journal"
	"writ/shared/base/value"
	"writ/shared/engine/run"
	"writ/shared/lang/catalog"
	"writ/shared/lang/policy"
	"writ/shared/service/api"
	"writ/shared/service/view"
)

// scanLimit bounds what one page of a filtered list reads.
const scanLimit = 20_000

var runStatuses = []string{run.Running, run.Waiting, run.Succeeded, run.Failed, run.RolledBack, run.Rejected, run.Denied, run.Cancelled}

var errEnough = errors.New("enough")

// Runs implements api.Service.
func (s *Service) Runs(ctx context.Context, req *api.RunsRequest) (*api.RunList, error) {
	c, err := s.caller(ctx)
	if err != nil {
		return nil, err
	}
	if err := c.Permit(catalog.ActRead, policy.Target{}); err != nil {
		return nil, err
	}
	if req.Status != "" && !slices.Contains(runStatuses, req.Status) {
		return nil, run.Refuse(run.ErrInvalid, "%q is not the status of a run%s", req.Status, value.Suggest(req.Status, runStatuses))
	}
	list, limit, scanned := &api.RunList{Runs: []api.Summary{}}, cmp.Or(req.Limit, 50), 0
	visit := func(key string, sum run.Summary) error {
		if len(list.Runs) == limit || scanned == scanLimit {
			return errEnough
		}
		list.Next, scanned = key, scanned+1
		if !fits(req.Playbook, sum.Playbook) || !fits(req.Requester, sum.Requester) || !c.May(catalog.ActRead, sum.Target) {
			return nil
		}
		if sum.Status == run.Running {
			if waits, err := s.Store.Waits(ctx, sum.ID); err != nil {
				return err
			} else if len(waits) > 0 && (!req.Person || slices.ContainsFunc(waits, run.Wait.NeedsPerson)) {
				sum.Status = run.Waiting
			}
		}
		if fits(req.Status, sum.Status) {
			list.Runs = append(list.Runs, view.Summary(sum))
		}
		return nil
	}
	if req.Status == run.Running || req.Status == run.Waiting {
		err = s.eachOpen(ctx, req.After, visit)
	} else {
		err = s.eachRun(ctx, req.After, limit+1, visit)
	}
	if errors.Is(err, errEnough) {
		return list, nil
	}
	list.Next = ""
	return list, err
}

func fits(want, got string) bool { return want == "" || want == got }

// eachRun visits runs, newest first, in pages that grow from a size.
func (s *Service) eachRun(ctx context.Context, after string, size int, visit func(key string, sum run.Summary) error) error {
	for seen := size; seen > 0; size = min(4*size, 2000) {
		seen = 0
		q := journal.Query{Table: run.SummaryTable, After: after, Descending: true, Limit: size}
		err := journal.Each(ctx, s.Store.Journal.Store, q, func(r journal.Record, sum run.Summary) error {
			after, seen = r.Key, seen+1
			return visit(r.Key, sum)
		})
		if err != nil || seen < size {
			return err
		}
	}
	return nil
}

// eachOpen visits the runs that have not ended, however old they are.
func (s *Service) eachOpen(ctx context.Context, after string, visit func(key string, sum run.Summary) error) error {
	store := s.Store.Journal.Store
	var keys []string
	err := journal.Each(ctx, store, journal.Query{Table: run.OpenTable}, func(_ journal.Record, o run.Open) error {
		if key := run.TimeKey(o.Started, o.Run); after == "" || key < after {
			keys = append(keys, key)
		}
		return nil
	})
	if err != nil {
		return err
	}
	slices.Sort(keys)
	for _, key := range slices.Backward(slices.Compact(keys)) {
		sum, stored, err := journal.Read[run.Summary](ctx, store, run.SummaryTable, key)
		if err == nil && stored != nil {
			err = visit(key, sum)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Usage implements api.Service.
func (s *Service) Usage(ctx context.Context, req *api.UsageRequest) (*api.UsageReport, error) {
	c, err := s.caller(ctx)
	if err != nil {
		return nil, err
	}
	if err := c.Permit(catalog.ActRead, policy.Target{}); err != nil {
		return nil, err
	}
	back, err := duration("since", req.Since, 30*24*time.Hour)
	if err != nil {
		return nil, err
	}
	report := &api.UsageReport{By: cmp.Or(req.By, "playbook"), Since: s.Store.Clock.Now().Add(-back).UTC(), Total: api.UsageRow{Name: "total"}}
	name, ok := map[string]func(run.Summary) string{
		"playbook": func(s run.Summary) string { return s.Playbook },
		"person":   func(s run.Summary) string { return s.Requester },
		"run":      func(s run.Summary) string { return s.ID },
	}[report.By]
	if !ok {
		return nil, run.Refuse(run.ErrInvalid, "usage is summed by playbook, person or run, not by %q", req.By)
	}
	rows := map[string]api.UsageRow{}
	err = s.eachRun(ctx, "", 500, func(_ string, sum run.Summary) error {
		if sum.StartedAt.Before(report.Since) {
			return errEnough
		}
		if !sum.EndedAt.IsZero() && c.May(catalog.ActRead, sum.Target) {
			row := rows[name(sum)]
			row.Name = name(sum)
			for _, r := range []*api.UsageRow{&row, &report.Total} {
				r.Runs++
				r.Add(api.Usage(sum.Usage))
			}
			rows[row.Name] = row
		}
		return nil
	})
	if err != nil && !errors.Is(err, errEnough) {
		return nil, err
	}
	report.Rows = slices.AppendSeq([]api.UsageRow{}, maps.Values(rows))
	slices.SortFunc(report.Rows, func(a, b api.UsageRow) int {
		return cmp.Or(cmp.Compare(b.Cost, a.Cost), cmp.Compare(b.Calls, a.Calls), cmp.Compare(a.Name, b.Name))
	})
	return report, nil
}
