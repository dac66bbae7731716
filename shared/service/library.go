package service

import (
	"context"
	"maps"
	"slices"

	"writ/shared/engine/run"
	"writ/shared/lang/catalog"
	"writ/shared/lang/policy"
	"writ/shared/service/api"
	"writ/shared/service/view"
)

// Library implements api.Service. It has the skills of the agents that the caller may run.
func (s *Service) Library(ctx context.Context, _ *api.Nothing) (*api.Library, error) {
	c, err := s.member(ctx)
	if err != nil {
		return nil, err
	}
	listed, err := s.Playbooks(ctx, nil)
	if err != nil {
		return nil, err
	}
	library := &api.Library{Tools: []api.Tool{}, Skills: []api.Skill{}}
	library.Playbooks = slices.DeleteFunc(listed.Playbooks, func(pb api.Playbook) bool { return !c.May(catalog.ActRun, policy.Target{Playbook: pb.Name}) })

	for _, name := range slices.Sorted(maps.Keys(c.Catalog.Servers)) {
		server := c.Catalog.Servers[name]
		for _, name := range slices.Sorted(maps.Keys(server.Tools)) {
			tool := server.Tools[name]
			if name = server.Name + "." + name; !c.May(catalog.ActRun, policy.Target{Tool: name}) {
				continue
			}
			effect := tool.Effect
			if tool.EffectBy != nil {
				effect = catalog.Destroy
			}
			library.Tools = append(library.Tools, api.Tool{
				Name: name, Description: tool.Description, Effect: string(effect), OpenWorld: tool.OpenWorld,
				InputSchema: tool.InputSchema, Profiles: slices.Sorted(maps.Keys(c.Env.Served(server).Profiles)),
			})
		}
	}

	var patterns []string
	if c.Env.Name == catalog.Local {
		patterns = []string{"*"}
	}
	for name, agent := range c.Catalog.Agents {
		if c.May(catalog.ActRun, policy.Target{Agent: name}) {
			patterns = append(patterns, agent.Skills...)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Catalog.Skills)) {
		if skill := c.Catalog.Skills[name]; policy.Matches(patterns, name) {
			library.Skills = append(library.Skills, api.Skill{Name: name, Description: skill.Description, Text: skill.Text})
		}
	}
	return library, nil
}

// Graph implements api.Service.
func (s *Service) Graph(ctx context.Context, req *api.RunRef) (*api.Graph, error) {
	_, read, err := s.open(ctx, req.ID, catalog.ActRead)
	if err != nil {
		return nil, err
	}
	if read.Plan == nil {
		return nil, run.Refuse(run.ErrState, "the plan of run %s has expired with its values", read.ID)
	}
	return view.Graph(read.Plan), nil
}
