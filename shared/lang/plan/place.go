package plan

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"writ/shared/lang/expr"
	"writ/shared/lang/playbook"
)

// Place is a node in one particular pass of each loop around it.
type Place struct {
	*Node
	Outer *Place
	// Path names the place in the journal and to people: hosts[3].restart.
	Path string
	// Number counts a pass from zero. It is AnyPass in a preview of passes to come.
	Number int
	// Epoch counts the times that the run had been reopened.
	Epoch int
}

// AnyPass stands for every pass that cannot be told apart yet. Its path ends in [*].
const AnyPass = -1

// Top is the place of the root in an epoch.
func (p *Plan) Top(epoch int) *Place { return &Place{Node: p.Root, Epoch: epoch} }

// Child gives the place of a step inside. A finally block runs again in each
// epoch, so it has a new path in each.
func (p *Place) Child(n *Node) *Place {
	path := n.ID
	if p.Path != "" {
		path = p.Path + "." + n.ID
	}
	if n.Kind == KindFinally && p.Epoch > 0 {
		path += "@" + strconv.Itoa(p.Epoch)
	}
	return &Place{Node: n, Outer: p, Path: path, Epoch: p.Epoch}
}

// Children gives the places of the steps of a block.
func (p *Place) Children(block int) []*Place {
	children := make([]*Place, len(p.Blocks[block]))
	for i, n := range p.Blocks[block] {
		children[i] = p.Child(n)
	}
	return children
}

// Inside is where the expressions that see a body's steps are read: a loop's
// until, and a playbook's outputs and lock.
func (p *Place) Inside() *Place { return p.Child(p.Blocks[0][0]) }

// PassAt gives the place of a pass of a foreach or loop.
func (p *Place) PassAt(number int) *Place {
	index := "*"
	if number != AnyPass {
		index = strconv.Itoa(number)
	}
	return &Place{Node: p.Pass, Outer: p, Path: p.Path + "[" + index + "]", Number: number, Epoch: p.Epoch}
}

// Scope is the path of the innermost pass that is, or is around, the place.
func (p *Place) Scope() string {
	for ; p != nil; p = p.Outer {
		if isPass(p.Node) {
			return p.Path
		}
	}
	return ""
}

// Around gives the place of a node that is, or is around, this one.
func (p *Place) Around(n *Node) *Place {
	for p != nil && p.Node != n {
		p = p.Outer
	}
	return p
}

// PlaybookAround gives the place of the playbook that the step was written in.
func (p *Place) PlaybookAround() *Place { return p.Around(p.enclosing(isPlaybook)) }

// At finds a node's place from a scope, which may lie deeper than the node.
func (p *Plan) At(node int, scope string, epoch int) (*Place, error) {
	if node < 0 || node >= len(p.Nodes) {
		return nil, fmt.Errorf("the plan has no step number %d", node)
	}
	var descend func(n *Node) (*Place, error)
	descend = func(n *Node) (*Place, error) {
		if n.Parent == nil {
			return p.Top(epoch), nil
		}
		outer, err := descend(n.Parent)
		if err != nil {
			return nil, err
		}
		if !isPass(n) {
			return outer.Child(n), nil
		}
		digits, _, _ := strings.Cut(strings.TrimPrefix(scope, outer.Path+"["), "]")
		number, err := strconv.Atoi(digits)
		if err != nil || number < 0 {
			return nil, fmt.Errorf("scope %q names no pass of %s", scope, outer.Path)
		}
		return outer.PassAt(number), nil
	}
	return descend(p.Nodes[node])
}

// Find gives the place that a path names, or nil. Branches of a switch may
// share ids, so branch is asked which one was taken.
func (p *Plan) Find(path string, epoch int, branch func(*Place) int) *Place {
	at := p.Top(epoch)
	for part := range strings.SplitSeq(path, ".") {
		part, index, isPass := strings.Cut(strings.TrimSuffix(part, "]"), "[")
		id, _, reopened := strings.Cut(part, "@")
		block := 0
		if at.Kind == playbook.KindSwitch {
			block = branch(at)
		}
		if block < 0 || block >= len(at.Blocks) {
			return nil
		}
		n := at.Blocks[block][0].names[id]
		if id == "finally" {
			n = at.Finally
		}
		if n == nil || reopened && n != at.Finally {
			return nil
		}
		at = at.Child(n)
		at.Path = strings.TrimPrefix(at.Outer.Path+"."+part, ".")
		if isPass {
			number, err := strconv.Atoi(index)
			if err != nil || number < 0 || at.Pass == nil {
				return nil
			}
			at = at.PassAt(number)
		}
	}
	if at.Path != path {
		return nil
	}
	return at
}

// Reads gives the places of the steps that this one refers to or has to wait for.
func (p *Place) Reads() []*Place {
	places := make([]*Place, len(p.reads))
	for i, n := range p.reads {
		places[i] = p.Around(n.Parent).Child(n)
	}
	return places
}

// InFinally reports whether the place is, or is inside, a finally block.
func (p *Place) InFinally() bool { return p != nil && (p.Kind == KindFinally || p.Outer.InFinally()) }

// ReadsInto reports whether an expression plainly reads a field of a step's result.
func (p *Plan) ReadsInto(step *Place) bool {
	if step == nil {
		return false
	}
	field := regexp.MustCompile(`\bsteps(\.` + step.ID + `|\[['"]` + step.ID + `['"]\])[.\[][^?]`)
	templates := []*expr.Template{step.PlaybookAround().Playbook.Outputs}
	for _, n := range p.Nodes {
		if n.find(step.ID) == step.Node {
			templates = append(templates, n.Templates()...)
		}
	}
	return slices.ContainsFunc(templates, func(t *expr.Template) bool { return field.MatchString(t.String()) })
}
