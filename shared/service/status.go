package service

import (
	"context"
	"fmt"
	"strings"
	"time"

	"writ/shared/base/journal"
	"writ/shared/connect/tools"
	"writ/shared/engine/run"
	"writ/shared/lang/catalog"
	"writ/shared/service/api"
)

const probeTime = 20 * time.Second

// Status implements api.Service.
func (s *Service) Status(ctx context.Context, _ *api.Nothing) (*api.Status, error) {
	c, err := s.member(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, probeTime)
	defer cancel()
	status := &api.Status{OK: true, Env: c.Env.Name, Catalog: c.Catalog.Digest, Checks: []api.Check{s.backlog(ctx), models(c.Env)}}
	for _, check := range s.Checks {
		status.Checks = append(status.Checks, check(ctx))
	}
	status.Servers = append([]tools.Health{}, s.Probe(ctx, c.Catalog, c.Env.Name)...)
	for _, check := range status.Checks {
		status.OK = status.OK && check.OK
	}
	for _, server := range status.Servers {
		status.OK = status.OK && server.OK
	}
	return status, nil
}

// models names the environment's models. It calls none, since that would cost money at every look.
func models(env *catalog.Environment) api.Check {
	var names []string
	for _, m := range env.Models {
		names = append(names, m.Provider+" "+m.ID)
	}
	detail := "none is set, so plain words are matched by search"
	if len(names) > 0 {
		detail = strings.Join(names, ", then ") + " (set, not called)"
	}
	if m := env.Embeddings; m != nil {
		detail += "; embeddings by " + m.Provider + " " + m.ID
	}
	return api.Check{Name: "model", OK: true, Detail: detail}
}

// backlog reports on the journal, and on notices that a receiver has turned away.
func (s *Service) backlog(ctx context.Context) api.Check {
	stuck := 0
	err := journal.Each(ctx, s.Store.Journal.Store, journal.Query{Table: run.NoticeTable, Limit: 1000}, func(_ journal.Record, d run.PendingNotice) error {
		if d.Attempts > 1 {
			stuck++
		}
		return nil
	})
	switch {
	case err != nil:
		return api.Check{Name: "journal", Detail: err.Error()}
	case stuck > 0:
		return api.Check{Name: "journal", Detail: fmt.Sprintf("%d notices have not been delivered; the log says why", stuck)}
	}
	return api.Check{Name: "journal", OK: true, Detail: "reachable, with no notice held up"}
}
