package service

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strings"

	"writ/shared/connect/search"
	"writ/shared/engine/run"
	"writ/shared/lang/catalog"
	"writ/shared/lang/check"
	"writ/shared/lang/plan"
	"writ/shared/lang/playbook"
	"writ/shared/lang/policy"
	"writ/shared/planning/planner"
	"writ/shared/service/api"
	"writ/shared/service/authorisation"
	"writ/shared/service/view"
)

// Search implements api.Service.
func (s *Service) Search(ctx context.Context, req *api.SearchRequest) (*api.SearchResult, error) {
	c, err := s.member(ctx)
	if err != nil {
		return nil, err
	}
	hits, err := s.Planner.Search(ctx, planner.Request{Text: req.Text, Catalog: c.Catalog.Digest, Caller: c.Principal}, cmp.Or(req.Limit, 10))
	return &api.SearchResult{Hits: append([]search.Hit{}, hits...)}, err
}

func describePlaybook(pb *playbook.Playbook) api.Playbook {
	return api.Playbook{
		Name: pb.Name, Description: pb.Description, Status: pb.Status, Tags: pb.Tags, Examples: pb.Examples,
		Inputs: append(playbook.Inputs{}, pb.Inputs...),
	}
}

// Playbooks implements api.Service.
func (s *Service) Playbooks(ctx context.Context, _ *api.Nothing) (*api.PlaybookList, error) {
	c, err := s.member(ctx)
	if err != nil {
		return nil, err
	}
	list := &api.PlaybookList{Playbooks: []api.Playbook{}}
	for _, name := range c.Catalog.PlaybookNames() {
		if c.PermitPlaybook(name) == nil {
			pb, err := c.Catalog.Playbook(name)
			if err != nil {
				return nil, err
			}
			list.Playbooks = append(list.Playbooks, describePlaybook(pb))
		}
	}
	return list, nil
}

// Playbook implements api.Service.
func (s *Service) Playbook(ctx context.Context, req *api.PlaybookRequest) (*api.PlaybookDetail, error) {
	c, err := s.caller(ctx)
	if err != nil {
		return nil, err
	}
	if err := c.PermitPlaybook(req.Name); err != nil {
		return nil, err
	}
	p, err := s.Store.Plan(c.Catalog, req.Name, "", plan.Taint{})
	if err != nil {
		return nil, err
	}
	pb, profiles := p.Root.Playbook, map[string]bool{}
	for _, n := range p.Nodes {
		if n.Call != nil {
			for profile := range c.Env.Served(c.Catalog.Servers[n.Call.Server]).Profiles {
				if _, err := p.Targets(c.Env.Name, profile); err == nil {
					profiles[profile] = true
				}
			}
		}
	}
	detail := &api.PlaybookDetail{
		Playbook: describePlaybook(pb), File: pb.File, Source: string(c.Catalog.File(pb.File)), Mermaid: p.Mermaid(), Graph: view.Graph(p),
		Profiles: slices.Sorted(maps.Keys(profiles)),
	}
	detail.Machine, err = json.Marshal(p.Machine())
	return detail, err
}

// maxCatalog bounds a catalog once it is unpacked.
const maxCatalog = 128 << 20

// Publish implements api.Service. The catalog is checked here, whatever its sender did.
func (s *Service) Publish(ctx context.Context, req *api.PublishRequest) (*api.CatalogInfo, error) {
	c, history, err := s.publications(ctx, catalog.ActPublish)
	if err != nil {
		return nil, err
	}
	var next *catalog.Catalog
	if digest := req.Body.Digest; digest != "" {
		i := slices.IndexFunc(history, func(info api.CatalogInfo) bool { return strings.HasPrefix(info.Digest, digest) })
		if i < 0 || len(digest) < 6 {
			return nil, run.Refuse(run.ErrNotFound, "no catalog that was published here has a digest that starts with %q; give at least 6 characters", digest)
		}
		if next, err = s.Store.Catalogs.Get(ctx, history[i].Digest); err != nil {
			return nil, err
		}
	} else if next, err = unpack(req.Body.Catalog); err != nil {
		return nil, run.Refuse(run.ErrInvalid, "the catalog cannot be read: %w", err)
	} else {
		next.Publisher = c.Name()
	}
	if _, err := next.Environment(c.Env.Name); err != nil {
		return nil, run.Refuse(run.ErrInvalid, "%w", err)
	}
	if err := append(check.Catalog(next), check.Env(next, c.Env.Name)...).Err(); err != nil {
		return nil, run.Refuse(run.ErrInvalid, "%w", err)
	}
	info := &api.CatalogInfo{Digest: next.Digest, Commit: next.Commit, Publisher: c.Name(), At: s.Store.Clock.Now().UTC(), Current: true}
	return info, s.Publisher.Publish(ctx, next, c.Name())
}

func unpack(packed []byte) (*catalog.Catalog, error) {
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(r, maxCatalog))
	if err != nil {
		return nil, err
	}
	return catalog.Decode(data)
}

// Catalogs implements api.Service.
func (s *Service) Catalogs(ctx context.Context, _ *api.Nothing) (*api.CatalogList, error) {
	_, history, err := s.publications(ctx, catalog.ActRead)
	return &api.CatalogList{Catalogs: history}, err
}

func (s *Service) publications(ctx context.Context, action catalog.Action) (*authorisation.Caller, []api.CatalogInfo, error) {
	c, err := s.caller(ctx)
	if err != nil {
		return nil, nil, err
	}
	if !c.May(catalog.ActPublish, policy.Target{}) {
		if err := c.Permit(action, policy.Target{}); err != nil {
			return nil, nil, err
		}
	}
	if s.Publisher == nil {
		return nil, nil, run.Refuse(run.ErrState, "here the workspace itself is the catalog; to publish, name a deployment with --env")
	}
	history, err := s.Publisher.History(ctx)
	return c, history, err
}
