package playbook

import (
	"regexp"

	"writ/shared/base/value"
	"writ/shared/lang/expr"
	"writ/shared/lang/playbook/source"
)

// Diagnostic is one fault in a workspace's files.
type Diagnostic = source.Diagnostic

// Diagnostics is every fault that a pass found. It is an error.
type Diagnostics = source.Diagnostics

// MaxSteps is the most steps in a plan, once its playbooks are inlined.
const MaxSteps = 400

// MaxLoops is how many of those may be a foreach or a loop, which take the most room in a state machine.
const MaxLoops = 200

// Types says what is expected of a "with", so that its scalars can be read
// that way: 012345678901 is text for a string argument. Nil means not known.
type Types interface {
	ArgumentsType(server, tool string) *expr.Type
	InputsType(playbook string) *expr.Type
}

type parser struct {
	*source.File
	types Types
	// written keeps what only ordering needs of each step.
	written map[*Step]written
}

type written struct {
	needs    []source.Node
	hasNeeds bool
	parallel bool
	idAt     expr.Pos
}

var playbookKeys = []string{
	"description", "examples", "tags", "status", "inputs", "steps", "outputs", "finally", "on_failure", "lock", "triggers",
}

// Parse reads a playbook. It gives as much of it as could be read even when
// there are errors, so that checking can go on; such a playbook must not run.
func Parse(name, file string, data []byte, types Types) (*Playbook, Diagnostics) {
	p := &parser{File: source.Open(file, data), types: types, written: map[*Step]written{}}
	m := p.Root.Map("a playbook", playbookKeys...)
	pb := &Playbook{
		Name:          name,
		File:          file,
		Description:   m.Get("description").Prose(),
		Tags:          m.Get("tags").Names(),
		Status:        m.Get("status").OneOf("active", "draft", "deprecated"),
		Inputs:        readInputs(m.Get("inputs")),
		Body:          p.block(m.Need("steps")),
		Outputs:       m.Get("outputs").MapTemplate(nil),
		StopOnFailure: m.Get("on_failure").OneOf("undo", "stop") == "stop",
	}
	for _, example := range m.Get("examples").OneOrMore() {
		pb.Examples = append(pb.Examples, example.Prose())
	}
	if m.Has("finally") {
		pb.Finally = p.block(m.Get("finally"))
	}
	if m.Has("lock") {
		lock := m.Get("lock").Map("a lock", "key", "on_busy")
		pb.Lock = &Lock{Key: textTemplate(lock.Need("key")), OnBusy: lock.Get("on_busy").OneOf("wait", "skip", "fail")}
	}
	for _, trigger := range m.Get("triggers").List() {
		pb.Triggers = append(pb.Triggers, readTrigger(trigger, pb.Inputs.Type()))
	}
	if len(p.written) > MaxSteps {
		m.Key("steps").Errorf("the playbook has %d steps, and a plan holds at most %d; use foreach, or start a part with detach: true", len(p.written), MaxSteps)
		pb.Body, pb.Finally, pb.Outputs = &Block{}, nil, nil
	}
	p.order(pb)
	return pb, p.Faults.Sorted()
}

// ParseInputs reads only a playbook's inputs, and leaves its faults to Parse.
func ParseInputs(data []byte) Inputs {
	return readInputs(source.Open("", data).Root.Map("").Get("inputs"))
}

var (
	textType = &expr.Type{Kinds: expr.KindString}
	// identifier is the form of a step's id and of an input's name.
	identifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,63}$`)
)

const identifierRule = "starts with a letter or _, goes on with letters, digits, _ or -, and is at most 64 long"

// textTemplate reads text that may hold ${{ }}.
func textTemplate(n source.Node) *expr.Template {
	if n.IsMap() || n.IsList() || n.IsNull() {
		n.Text()
		return expr.LiteralAt(value.Unknown{}, n.Pos())
	}
	return n.Template(textType)
}

// Walk visits every step, those of finally too, each before the steps inside it.
func (pb *Playbook) Walk(visit func(*Step)) {
	pb.Body.Walk(visit)
	pb.Finally.Walk(visit)
}

// Walk visits the block's steps, each before the steps inside it and its undos.
func (b *Block) Walk(visit func(*Step)) {
	if b == nil {
		return
	}
	for _, step := range b.Steps {
		step.walk(visit)
	}
}

func (s *Step) walk(visit func(*Step)) {
	visit(s)
	for _, inner := range s.Blocks {
		inner.Walk(visit)
	}
	for _, undo := range s.Undos() {
		undo.walk(visit)
	}
}
