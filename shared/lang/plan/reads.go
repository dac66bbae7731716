package plan

import (
	"slices"

	"writ/shared/lang/expr"
	"writ/shared/lang/playbook"
)

// ResultIsRead reports whether any expression may read the result of a call
// step, by itself or as part of the result of a step around it.
func (p *Plan) ResultIsRead(step *Node) bool {
	if step.Reverses != nil {
		return false
	}
	if step.Verify != nil && readsVariable(step.Verify.With, "result") {
		return true
	}
	around := step.enclosing(isPlaybook)
	if reads(around.Blocks[0][0], around.Playbook.Outputs, step) {
		return true
	}
	return slices.ContainsFunc(p.Nodes, func(n *Node) bool {
		return slices.ContainsFunc(n.Templates(), func(t *expr.Template) bool { return reads(n.viewOf(t), t, step) })
	})
}

// UndoReadsResult reports whether any undo may read the result of a call step, or a value
// made from it. In the step's own undo, "result" is that of one attempt; own says whether that counts.
func (p *Plan) UndoReadsResult(step *Node, own bool) bool {
	carried := p.carriers(step)
	return slices.ContainsFunc(p.Nodes, func(n *Node) bool {
		if !n.InUndo() {
			// The undos inside a foreach or a playbook can read what that was given.
			return n.undosInside && carried.reach(n, n.Value)
		}
		return slices.ContainsFunc(n.Templates(), func(t *expr.Template) bool {
			return slices.ContainsFunc(t.Refs(), func(ref expr.Ref) bool {
				from := n.viewOf(t).target(t, ref)
				return carried[from] && (own || from != step || ref.Name != "result")
			})
		})
	})
}

// carriers is the steps whose results may hold some value.
type carriers map[*Node]bool

// reach reports whether a template at a node reads any of them.
func (c carriers) reach(at *Node, t *expr.Template) bool {
	return slices.ContainsFunc(t.Refs(), func(ref expr.Ref) bool { return c[at.target(t, ref)] })
}

// carriers follows a step's result into those of other steps, but not through other calls.
func (p *Plan) carriers(step *Node) carriers {
	found := carriers{step: true}
	for size := 0; size < len(found); {
		size = len(found)
		for _, n := range p.Nodes {
			outputs := isPlaybook(n) && found.reach(n.Blocks[0][0], n.Playbook.Outputs)
			if outputs || found.reach(n, n.Value) {
				found[n] = true
			}
			switch {
			case !found[n] || n.Parent == nil:
			case n.Kind == playbook.KindReturn:
				found[n.enclosing(isPlaybook)] = true
			case !isPlaybook(n.Parent):
				found[n.Parent] = true
			}
		}
	}
	return found
}

// viewOf gives the node from which one of this node's templates sees other steps.
func (n *Node) viewOf(t *expr.Template) *Node {
	if n.Loop != nil && t == n.Loop.Until {
		return n.Pass.Blocks[0][0]
	}
	return n
}

// target gives the step whose result a variable of a template at a node is, or nil.
func (n *Node) target(t *expr.Template, ref expr.Ref) *Node {
	switch ref.Name {
	case "steps":
		return n.find(ref.Field)
	case "previous":
		return n.enclosing(passOf(playbook.KindLoop))
	case "result":
		if undo := n.undoInView(); undo != nil && !n.judgesAnswer(t) {
			return undo.Reverses
		}
	}
	return nil
}

// reads reports whether a template at a node reads a result that is, or holds, the step's.
func reads(at *Node, t *expr.Template, step *Node) bool {
	return slices.ContainsFunc(t.Refs(), func(ref expr.Ref) bool { return holdsResult(at.target(t, ref), step) })
}

// holdsResult reports whether one node's result is or contains a step's. A playbook's is only its outputs.
func holdsResult(n, step *Node) bool {
	for step != nil && step != n && !isPlaybook(step) {
		step = step.Parent
	}
	return n != nil && step == n && !isPlaybook(n)
}

// judgesAnswer reports whether "result", in one of the node's templates, is a call's own answer.
func (n *Node) judgesAnswer(t *expr.Template) bool {
	return slices.ContainsFunc(n.Calls(), func(c *playbook.Call) bool { return t == c.Expect || t == c.FailWhen })
}

func readsVariable(t *expr.Template, name string) bool {
	return slices.ContainsFunc(t.Refs(), func(ref expr.Ref) bool { return ref.Name == name })
}
