package playbook

import (
	"fmt"
	"slices"
	"strings"

	"writ/shared/base/value"
	"writ/shared/lang/expr"
)

// scope is a block while its references are being resolved.
type scope struct {
	outer *scope
	block *Block
	index map[string]int
	// current is the step that is being read, or -1 once all have finished.
	current int
	// undoing is set while the current step's undos are read, which may read its result.
	undoing bool
	edges   [][]edge // what each step waits for, beyond its place in the list
}

// edge is a wait for a sibling, with the place that asks for it.
type edge struct {
	to  int
	pos expr.Pos
}

// ReadsStep reports whether a variable is one of those that are keyed by step id.
func ReadsStep(variable string) bool {
	return variable == "steps" || variable == "status" || variable == "errors"
}

func (sc *scope) find(id string) (*scope, int) {
	for ; sc != nil; sc = sc.outer {
		if i, ok := sc.index[id]; ok {
			return sc, i
		}
	}
	return nil, 0
}

// order names the steps that have no id, resolves references, and fills in After.
func (p *parser) order(pb *Playbook) {
	top := p.resolve(pb.Body, nil, nil)
	if pb.Finally != nil {
		p.resolve(pb.Finally, top, nil)
	}
	p.refer(pb.Outputs, top, false)
}

func (p *parser) resolve(b *Block, outer *scope, owner *Step) *scope {
	sc := &scope{outer: outer, block: b, index: map[string]int{}, edges: make([][]edge, len(b.Steps))}
	p.name(sc)
	for i, s := range b.Steps {
		sc.current = i
		p.needs(s, sc)
		body := sc
		for _, inner := range s.Blocks {
			body = p.resolve(inner, sc, s)
		}
		for _, t := range s.Templates() {
			if s.Loop != nil && t == s.Loop.Until {
				p.refer(t, body, false)
			} else {
				p.refer(t, sc, s.Verify.holds(t))
			}
		}
		p.resolveUndos(s, sc)
	}
	sc.current = -1
	p.link(sc, owner)
	return sc
}

// resolveUndos makes a step wait for whatever its undos read, so that they always can.
func (p *parser) resolveUndos(s *Step, sc *scope) {
	sc.undoing = true
	for _, undo := range s.Undos() {
		for _, steps := range undo.Blocks {
			p.resolve(steps, sc, undo)
		}
		for _, t := range undo.Templates() {
			p.refer(t, sc, false)
		}
	}
	sc.undoing = false
}

func (c *Call) holds(t *expr.Template) bool {
	return c != nil && (t == c.With || t == c.Expect || t == c.FailWhen || t == c.Retry.When)
}

func (p *parser) name(sc *scope) {
	for i, s := range sc.block.Steps {
		if s.ID == "" {
			continue
		}
		at := p.written[s].idAt
		switch owner, j := sc.find(s.ID); {
		case !identifier.MatchString(s.ID):
			p.Faults.Errorf(at, "an id %s", identifierRule)
		case s.ID == "finally":
			p.Faults.Errorf(at, `the id "finally" is reserved`)
		case owner == sc:
			p.Faults.Errorf(at, "the id %q is already used on line %d", s.ID, owner.block.Steps[j].Pos.Line)
			continue
		case owner != nil:
			p.Faults.Errorf(at, "the id %q would hide the outer step on line %d; choose another", s.ID, owner.block.Steps[j].Pos.Line)
		}
		sc.index[s.ID] = i
	}
	for i, s := range sc.block.Steps {
		for n := 1; s.ID == ""; n++ {
			id := fmt.Sprintf("%s_%d", s.Kind, i+1)
			if n > 1 {
				id = fmt.Sprintf("%s_%d", id, n)
			}
			if owner, _ := sc.find(id); owner == nil {
				s.ID, sc.index[id] = id, i
			}
		}
	}
}

func (p *parser) needs(s *Step, sc *scope) {
	for _, need := range p.written[s].needs {
		id := need.Name()
		switch owner, i := sc.find(id); {
		case id == "":
		case owner == nil:
			need.Errorf("there is no step %q in this list%s", id, value.Suggest(id, sc.block.ids()))
		case owner != sc:
			need.Errorf("needs names steps of the same list, and %q is outside it; put the need on the step that holds this one", id)
		default:
			sc.edges[sc.current] = append(sc.edges[sc.current], edge{i, need.Pos()})
		}
	}
}

// refer makes whichever step holds t wait for the steps that t reads. own
// allows the step to read its own result.
func (p *parser) refer(t *expr.Template, sc *scope, own bool) {
	for _, ref := range t.Refs() {
		if !ReadsStep(ref.Name) {
			continue
		}
		switch owner, i := sc.find(ref.Field); {
		case ref.Field == "":
			p.Faults.Errorf(ref.Pos, "%s is read by a fixed id, as in %[1]s.ID, so that the order of steps is known", ref.Name)
		case owner == nil:
			p.Faults.Errorf(ref.Pos, "there is no step %q here%s", ref.Field, sc.hint(ref))
		case owner.current == i && owner.undoing && ref.Name == "steps":
		case owner.current == i && owner != sc:
			p.Faults.Errorf(ref.Pos, "%q has not finished while the steps inside it run; read those by their own ids, as in steps.ID", ref.Field)
		case owner.current == i && (!own || ref.Name != "steps"):
			p.Faults.Errorf(ref.Pos, "step %q reads itself; in expect, its answer is called result", ref.Field)
		case owner.current != i && owner.current >= 0:
			owner.edges[owner.current] = append(owner.edges[owner.current], edge{i, ref.Pos})
		}
	}
}

func (b *Block) ids() []string {
	ids := make([]string, len(b.Steps))
	for i, s := range b.Steps {
		ids[i] = s.ID
	}
	return ids
}

func (sc *scope) hint(ref expr.Ref) string {
	var visible []string
	for ; sc != nil; sc = sc.outer {
		for _, s := range sc.block.Steps {
			if strings.HasPrefix(s.ID, ref.Field+"-") {
				return fmt.Sprintf("; an id with a hyphen is read as %s[%q]", ref.Name, s.ID)
			}
			if slices.ContainsFunc(s.Blocks, func(b *Block) bool { return slices.Contains(b.ids(), ref.Field) }) {
				path := s.ID
				if s.Kind == KindForeach {
					path += "[0]"
				}
				return fmt.Sprintf("; it is inside %q, and its result is steps.%s.%s", s.ID, path, ref.Field)
			}
			visible = append(visible, s.ID)
		}
	}
	return value.Suggest(ref.Field, visible)
}
