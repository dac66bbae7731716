package view

import (
	"slices"

	"writ/shared/lang/plan"
	"writ/shared/service/api"
)

// Graph shows the steps of a plan, and their order.
func Graph(p *plan.Plan) *api.Graph { return graph(p, p.Root)[0] }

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
