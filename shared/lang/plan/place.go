package plan

import (
	"fmt"
	"strconv"
	"strings"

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
	// Reversed is set on the place of an undo: it is that of the undo's step.
	Reversed       *Place
	reversedResult any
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

// InOrder gives the same places, sorted so that each follows those that it waits for.
func (p *Place) InOrder(block int) []*Place {
	children := make([]*Place, len(p.sorted[block]))
	for i, n := range p.sorted[block] {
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
		step, undo, isUndo := strings.Cut(part, ":")
		at = at.findStep(step, branch)
		if at != nil && isUndo {
			at = at.findUndo(undo)
		}
		if at == nil {
			return nil
		}
	}
	if at.Path != path {
		return nil
	}
	return at
}

// findStep reads ID, ID[PASS] or finally@EPOCH.
func (p *Place) findStep(part string, branch func(*Place) int) *Place {
	name, index, isPass := strings.Cut(strings.TrimSuffix(part, "]"), "[")
	id, _, reopened := strings.Cut(name, "@")
	block := 0
	if p.Kind == playbook.KindSwitch {
		block = branch(p)
	}
	if block < 0 || block >= len(p.Blocks) {
		return nil
	}
	n := p.Blocks[block][0].names[id]
	if id == "finally" {
		n = p.Finally
	}
	if n == nil || reopened && n != p.Finally {
		return nil
	}
	at := p.Child(n)
	at.Path = strings.TrimPrefix(p.Path+"."+name, ".")
	if !isPass {
		return at
	}
	number, err := strconv.Atoi(index)
	if err != nil || number < 0 || at.Pass == nil {
		return nil
	}
	return at.PassAt(number)
}

// findUndo reads undo or fallback:undo, either with ~ATTEMPT. Find refuses any other spelling.
func (p *Place) findUndo(part string) *Place {
	role := RoleCall
	if strings.HasPrefix(part, string(RoleFallback)) {
		role = RoleFallback
	}
	undo := p.UndoAt(role, nil)
	_, digits, _ := strings.Cut(part, "~")
	if number, err := strconv.Atoi(digits); undo != nil && err == nil {
		return undo.ForAttempt(number - 1)
	}
	return undo
}

// Holds reports whether another place is this one, or is inside it.
func (p *Place) Holds(other *Place) bool {
	around := other.Around(p.Node)
	return around != nil && around.Path == p.Path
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
