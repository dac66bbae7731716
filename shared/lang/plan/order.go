package plan

import (
	"math/big"
	"slices"
)

// order is a block's steps as a state machine can hold them: one step, parts
// in series, or parts side by side.
type order struct {
	step     *Node
	parts    []order
	parallel bool
}

// last gives the step that comes after all the others, if there is one.
func (o order) last() *Node {
	if len(o.parts) == 0 || o.parallel {
		return o.step
	}
	return o.parts[len(o.parts)-1].last()
}

// graph knows which steps of a block come before which, directly or not.
type graph struct {
	block  []*Node
	before map[*Node]*big.Int // by Index
}

// topological sorts a block so that each step follows those that it waits for.
func topological(block []*Node) []*Node {
	sorted := make([]*Node, 0, len(block))
	seen := make([]bool, len(block))
	var visit func(i int)
	visit = func(i int) {
		if !seen[i] {
			seen[i] = true
			for _, earlier := range block[i].After {
				visit(earlier)
			}
			sorted = append(sorted, block[i])
		}
	}
	for i := range block {
		visit(i)
	}
	return sorted
}

func arrange(block []*Node) order {
	g := graph{block: block, before: map[*Node]*big.Int{}}
	sorted := topological(block)
	for _, n := range sorted {
		g.before[n] = new(big.Int)
		for _, i := range n.After {
			g.before[n].Or(g.before[n], g.before[block[i]]).SetBit(g.before[n], block[i].Index, 1)
		}
	}
	return g.split(sorted)
}

func (g graph) precedes(a, b *Node) bool { return g.before[b].Bit(a.Index) == 1 }

// split takes sorted steps apart in series where it can, else side by side.
// What remains has an edge that no nesting can express without also making
// some step wait for one that it does not need.
func (g graph) split(nodes []*Node) order {
	if len(nodes) == 1 {
		return order{step: nodes[0]}
	}
	var o order
	groups := g.series(nodes)
	if len(groups) == 1 {
		o.parallel = true
		if groups = g.components(nodes); len(groups) == 1 {
			groups = g.chains(nodes)
		}
	}
	for _, group := range groups {
		o.parts = append(o.parts, g.split(group))
	}
	return o
}

// series cuts wherever every step before the cut precedes every step after it.
func (g graph) series(nodes []*Node) (groups [][]*Node) {
	start, reach := 0, 0
	for i, n := range nodes {
		for j := len(nodes) - 1; j > max(i, reach); j-- {
			if !g.precedes(n, nodes[j]) {
				reach = j
			}
		}
		if reach <= i {
			groups, start = append(groups, nodes[start:i+1]), i+1
		}
	}
	return groups
}

func (g graph) components(nodes []*Node) (groups [][]*Node) {
	for _, n := range nodes {
		var merged []*Node
		groups = slices.DeleteFunc(groups, func(group []*Node) bool {
			linked := slices.ContainsFunc(group, func(earlier *Node) bool { return g.precedes(earlier, n) })
			if linked {
				merged = append(merged, group...)
			}
			return linked
		})
		groups = append(groups, append(merged, n))
	}
	return groups
}

// chains covers the steps with chains, and leaves the edges between chains to parking.
func (g graph) chains(nodes []*Node) (chains [][]*Node) {
	for _, n := range nodes {
		at := slices.IndexFunc(chains, func(chain []*Node) bool { return g.precedes(chain[len(chain)-1], n) })
		if at < 0 {
			at, chains = len(chains), append(chains, nil)
		}
		for _, i := range n.After {
			if earlier := g.block[i]; slices.Contains(nodes, earlier) && !slices.Contains(chains[at], earlier) {
				n.Waits, earlier.Wakes = append(n.Waits, earlier), true
			}
		}
		chains[at] = append(chains[at], n)
	}
	return chains
}
