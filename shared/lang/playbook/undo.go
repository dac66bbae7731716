package playbook

import (
	"slices"

	"writ/shared/lang/playbook/source"
)

// undo reads the value of an "undo" key: none, a call, steps or a playbook. The
// call that it reverses is nil for the undo of a group or a playbook.
func (p *parser) undo(n source.Node, reverses *Call) (undo *Step, none bool) {
	if !n.Exists() || n.Is("none") {
		return nil, n.Exists()
	}
	undo = &Step{ID: "undo", Pos: n.Pos(), IsUndo: true}
	if n.IsList() {
		p.undoSteps(undo, n)
		return undo, false
	}

	m := n.Map("undo")
	if !m.IsMap() && !m.IsNull() {
		return nil, false
	}
	common := []string{"verify", "after_error"}
	switch {
	case m.Has("steps"):
		m.Allow("this undo", append(common, "steps")...)
		p.undoSteps(undo, m.Get("steps"))
	case m.Has("playbook"):
		m.Allow("this undo", append(common, "playbook", "with")...)
		undo.Kind = KindPlaybook
		p.inlined(undo, m)
	default:
		m.Allow("undo", slices.Concat(callKeys, common, []string{"steps", "playbook"})...)
		undo.Kind = KindCall
		undo.Call = p.callAfter(reverses, m)
		undo.Pos = undo.Call.Pos
	}
	undo.Verify = p.verify(undo, m)
	undo.AfterError = m.Get("after_error").Bool()
	return undo, false
}

func (p *parser) undoSteps(undo *Step, n source.Node) {
	undo.Kind = KindGroup
	undo.Blocks = []*Block{p.block(n)}
	undo.Blocks[0].Walk(func(s *Step) {
		switch {
		case s.Kind == KindReturn:
			p.Faults.Errorf(s.Pos, "return cannot be used in an undo")
		case s.IsUndo:
			p.Faults.Errorf(s.Pos, "what an undo writes is never undone, so its steps take no undo")
		}
	})
}

// Undos lists the step's undo and its fallback's, as far as it has them.
func (s *Step) Undos() []*Step {
	return slices.DeleteFunc([]*Step{s.Undo, s.FallbackUndo}, func(undo *Step) bool { return undo == nil })
}
