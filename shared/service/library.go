package service

import (
	"context"
	"maps"
	"slices"

	"writ/shared/engine/run"
	"writ/shared/lang/catalog"
	"writ/shared/lang/plan"
	"writ/shared/lang/policy"
	"writ/shared/service/api"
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
	library.Playbooks = slices.DeleteFunc(listed.Playbooks, func(pb api.Playbook) bool { return !c.may(catalog.ActRun, policy.Target{Playbook: pb.Name}) })

	for _, name := range slices.Sorted(maps.Keys(c.catalog.Servers)) {
		server := c.catalog.Servers[name]
		for _, name := range slices.Sorted(maps.Keys(server.Tools)) {
			tool := server.Tools[name]
			if name = server.Name + "." + name; !c.may(catalog.ActRun, policy.Target{Tool: name}) {
				continue
			}
			effect := tool.Effect
			if tool.EffectBy != nil {
				effect = catalog.Destroy
			}
			library.Tools = append(library.Tools, api.Tool{
				Name: name, Description: tool.Description, Effect: string(effect), OpenWorld: tool.OpenWorld,
				InputSchema: tool.InputSchema, Profiles: slices.Sorted(maps.Keys(c.env.Served(server).Profiles)),
			})
		}
	}

	var patterns []string
	if c.env.Name == catalog.Local {
		patterns = []string{"*"}
	}
	for name, agent := range c.catalog.Agents {
		if c.may(catalog.ActRun, policy.Target{Agent: name}) {
			patterns = append(patterns, agent.Skills...)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.catalog.Skills)) {
		if skill := c.catalog.Skills[name]; policy.Matches(patterns, name) {
			library.Skills = append(library.Skills, api.Skill{Name: name, Description: skill.Description, Text: skill.Text})
		}
	}
	return library, nil
}

// Graph implements api.Service.
func (s *Service) Graph(ctx context.Context, req *api.RunRef) (*api.Graph, error) {
	_, snapshot, err := s.open(ctx, req.ID, catalog.ActRead)
	if err != nil {
		return nil, err
	}
	if snapshot.Plan == nil {
		return nil, run.Refuse(run.ErrState, "the plan of run %s has expired with its values", snapshot.ID)
	}
	return graph(snapshot.Plan, snapshot.Plan.Root)[0], nil
}

// graph gives the blocks inside a node. A playbook's finally comes after all its steps.
func graph(p *plan.Plan, n *plan.Node) (blocks []*api.Graph) {
	if n.Pass != nil {
		return graph(p, n.Pass)
	}
	step := func(n *plan.Node, after []int) api.GraphStep {
		return api.GraphStep{
			Label: n.Label(), ID: n.ID, Summary: n.Summary(), Description: n.Description, If: n.If.String(),
			Writes: p.MayWrite(n), After: after, Blocks: graph(p, n),
		}
	}
	for i, nodes := range n.Blocks {
		block := &api.Graph{}
		if i < len(n.Step.Blocks) {
			block.When = n.Step.Blocks[i].When.String()
		}
		var last []int
		for j, child := range nodes {
			block.Steps = append(block.Steps, step(child, child.After))
			if !slices.ContainsFunc(nodes, func(other *plan.Node) bool { return slices.Contains(other.After, j) }) {
				last = append(last, j)
			}
		}
		if n.Finally != nil {
			block.Steps = append(block.Steps, step(n.Finally, last))
		}
		blocks = append(blocks, block)
	}
	return blocks
}
