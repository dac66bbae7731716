package playbook

import (
	"slices"
	"strings"
)

// link fills in After for a block whose references are known.
func (p *parser) link(sc *scope, owner *Step) {
	steps := sc.block.Steps
	parallel := p.written[owner].parallel
	// A step above that another step above waits for needs no edge of its own.
	awaited := make([]bool, len(steps))
	for i, s := range steps {
		inLine := !parallel && !p.written[s].hasNeeds
		for j := range i {
			if inLine && !awaited[j] {
				s.After = append(s.After, j)
			}
		}
		for _, e := range sc.edges[i] {
			if parallel && owner.Join > 0 {
				p.Faults.Errorf(e.pos, "%q cannot wait for %q: with this join, either may be stopped before it ends", s.ID, steps[e.to].ID)
			} else if !inLine || e.to >= i {
				s.After = append(s.After, e.to)
			}
		}
		slices.Sort(s.After)
		s.After = slices.Compact(s.After)
		for _, j := range s.After {
			awaited[j] = true
		}
	}
	p.breakCycles(sc)
}

// breakCycles reports each cycle and removes an edge of it, so that the rest
// of the playbook can still be checked.
func (p *parser) breakCycles(sc *scope) {
	for {
		cycle := findCycle(sc.block.Steps)
		if cycle == nil {
			return
		}
		// The edge from the topmost step points down, so somebody wrote it.
		top := slices.Index(cycle, slices.Min(cycle))
		cycle = slices.Concat(cycle[top:], cycle[:top+1])
		from, to := sc.block.Steps[cycle[0]], cycle[1]
		var ids []string
		for _, i := range cycle {
			ids = append(ids, sc.block.Steps[i].ID)
		}
		hint := ""
		if target := sc.block.Steps[to]; target != from && !p.written[target].hasNeeds && !slices.ContainsFunc(sc.edges[to], func(e edge) bool { return e.to == cycle[2] }) {
			hint = "; a step waits for every step above it, so move " + target.ID + " up or give it needs"
		}
		at := sc.edges[cycle[0]][slices.IndexFunc(sc.edges[cycle[0]], func(e edge) bool { return e.to == to })].pos
		p.Faults.Errorf(at, "these steps wait for each other in a cycle: %s%s", strings.Join(ids, " -> "), hint)
		from.After = slices.DeleteFunc(from.After, func(i int) bool { return i >= cycle[0] })
	}
}

func findCycle(steps []*Step) []int {
	done := make([]bool, len(steps))
	var path []int
	var visit func(i int) []int
	visit = func(i int) []int {
		if done[i] {
			return nil
		}
		if start := slices.Index(path, i); start >= 0 {
			return path[start:]
		}
		path = append(path, i)
		for _, j := range steps[i].After {
			if cycle := visit(j); cycle != nil {
				return cycle
			}
		}
		path, done[i] = path[:len(path)-1], true
		return nil
	}
	for i := range steps {
		if cycle := visit(i); cycle != nil {
			return cycle
		}
	}
	return nil
}
