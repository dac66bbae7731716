package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"writ/shared/lang/expr"
	"writ/shared/lang/playbook"
)

// addUndos adds the nodes of a step's undos. What an undo writes is never undone,
// so a playbook that serves as one loses its own.
func (p *Plan) addUndos(n *Node) error {
	if n.InUndo() {
		if n.StartsRun() {
			return fmt.Errorf("%s: an undo cannot start another run", n.Pos)
		}
		return nil
	}
	var err error
	if n.Undo, err = p.addUndo(n, n.Step.Undo, n.Call); err != nil {
		return err
	}
	n.FallbackUndo, err = p.addUndo(n, n.Step.FallbackUndo, n.Fallback)
	return err
}

func (p *Plan) addUndo(n *Node, step *playbook.Step, write *playbook.Call) (*Node, error) {
	if step == nil {
		return nil, nil
	}
	undo := p.add(step, n.Parent, n.names)
	undo.Reverses = n
	// An undo on another target than its write would undo nothing.
	if write != nil {
		undo.profile = write.Profile
	}
	for outer := n.Parent; outer != nil; outer = outer.Parent {
		outer.undosInside = true
	}
	return undo, p.expand(undo)
}

// HasUndos reports whether any step of the plan has an undo.
func (p *Plan) HasUndos() bool { return p.Root.undosInside }

// InUndo reports whether the node is, or is inside, an undo.
func (n *Node) InUndo() bool { return n.undoAround() != nil }

func (n *Node) undoAround() *Node {
	for n != nil && n.Reverses == nil {
		n = n.Parent
	}
	return n
}

// undoInView gives the undo whose step's result the node can read as "result", or nil.
func (n *Node) undoInView() *Node {
	undo := n.undoAround()
	if undo == nil || undo.enclosing(isPlaybook) != n.enclosing(isPlaybook) {
		return nil
	}
	return undo
}

// isSensitive extends a step's "sensitive" to its undos.
func (n *Node) isSensitive() bool {
	undo := n.undoAround()
	return n.Sensitive || undo != nil && undo.Reverses.Sensitive
}

// UndoOf gives the undo of the step's own work or of its fallback, and whether it says none.
func (n *Node) UndoOf(role Role) (undo *Node, none bool) {
	if role == RoleFallback {
		return n.FallbackUndo, n.FallbackUndoNone
	}
	return n.Undo, n.UndoNone
}

// MayUnwind reports whether a step can have to undo the writes inside it by
// itself. Any other leaves that to a scope around it, which takes the writes of
// all its branches in one order. A failure cannot be left to that if it may be
// tolerated, or if a finally or the end of a lock would come first.
func (n *Node) MayUnwind() bool {
	switch {
	case len(n.Blocks) == 0 || n.Kind == KindFinally || n.Parent == nil:
		return false
	case !n.undosInside && n.Undo == nil:
		return false
	case isPass(n):
		return n.Parent.Tolerated() || n.Parent.Foreach != nil && n.Parent.Foreach.MaxFailures != nil
	}
	return n.Tolerated() || n.EndsWithCleanup()
}

// Tolerated reports whether the steps around this one may go on after it has failed.
func (n *Node) Tolerated() bool { return n.Continue || n.Parent.Join > 0 }

// EndsWithCleanup reports whether the node is a playbook with a finally or a lock.
func (n *Node) EndsWithCleanup() bool {
	return n.Playbook != nil && (n.Finally != nil || n.Playbook.Lock != nil)
}

// UndoAt gives the place of the undo of the step's own work or of its fallback,
// or nil. The result is that of what it reverses.
func (p *Place) UndoAt(role Role, result any) *Place {
	undo, _ := p.UndoOf(role)
	if undo == nil {
		return nil
	}
	path := SitePath(p.Path, role) + ":" + string(RoleUndo)
	return &Place{Node: undo, Outer: p.Outer, Path: path, Epoch: p.Epoch, Reversed: p, reversedResult: result}
}

// ForAttempt gives the place of the same undo for one more attempt of the
// write, which took effect too. People count attempts from one.
func (p *Place) ForAttempt(n int) *Place {
	other := *p
	other.Path += "~" + strconv.Itoa(n+1)
	return &other
}

// UndoAround gives the place of the undo that is, or is around, this one, or nil.
func (p *Place) UndoAround() *Place { return p.Around(p.undoAround()) }

// CleansUp reports whether the place is in an undo or a finally. Nothing outside
// those stops them, and their writes are never undone.
func (p *Place) CleansUp() bool { return p.InFinally() || p.InUndo() }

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
	return slices.ContainsFunc(p.Nodes, func(n *Node) bool { return n.readsResultOf(step) })
}

// UndoReadsResult reports whether any undo may read the result of a call step, directly or through set steps.
func (p *Plan) UndoReadsResult(step *Node) bool {
	carriers := []*Node{step}
	for i := 0; i < len(carriers); i++ {
		for _, n := range p.Nodes {
			switch {
			case !n.readsResultOf(carriers[i]):
			case n.InUndo():
				return true
			case n.Kind == playbook.KindSet && !slices.Contains(carriers, n):
				carriers = append(carriers, n)
			}
		}
	}
	return false
}

func (n *Node) readsResultOf(step *Node) bool {
	return slices.ContainsFunc(n.Templates(), func(t *expr.Template) bool { return reads(n.viewOf(t), t, step) })
}

// WritesInside reports whether a step, or any inside it, may write.
func (p *Plan) WritesInside(n *Node) bool {
	if n.Pass != nil && p.WritesInside(n.Pass) || n.Finally != nil && p.WritesInside(n.Finally) {
		return true
	}
	return p.MayWrite(n) || slices.ContainsFunc(slices.Concat(n.Blocks...), p.WritesInside)
}

// viewOf gives the node from which one of this node's templates sees other steps.
func (n *Node) viewOf(t *expr.Template) *Node {
	if n.Loop != nil && t == n.Loop.Until {
		return n.Pass.Blocks[0][0]
	}
	return n
}

// reads reports whether a template at a node reads a result that is, or holds, the step's.
func reads(at *Node, t *expr.Template, step *Node) bool {
	return slices.ContainsFunc(t.Refs(), func(ref expr.Ref) bool {
		switch ref.Name {
		case "steps":
			return holdsResult(at.find(ref.Field), step)
		case "previous":
			return holdsResult(at.enclosing(passOf(playbook.KindLoop)), step)
		case "result":
			undo := at.undoInView()
			return undo != nil && !at.judgesAnswer(t) && holdsResult(undo.Reverses, step)
		}
		return false
	})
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

// profileOf gives the profile of one of the node's calls in a run with a profile.
func (n *Node) profileOf(c *playbook.Call, run string) string {
	return cmp.Or(c.Profile, n.profile, run)
}

// ReversedAsPartOf gives the outermost group or playbook around a step whose undo,
// or "undo: none", takes the place of the step's own, or nil.
func (p *Place) ReversedAsPartOf() (outermost *Place) {
	if p.CleansUp() {
		return nil
	}
	for outer := p.Outer; outer != nil; outer = outer.Outer {
		if outer.Undo != nil || outer.UndoNone {
			outermost = outer
		}
	}
	return outermost
}
