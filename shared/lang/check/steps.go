package check

import (
	"fmt"
	"slices"
	"time"

	"writ/shared/base/value"
	"writ/shared/lang/expr"
	"writ/shared/lang/playbook"
)

// scope is a block whose steps are checked when they are first needed, since a
// step may read one that is written below it.
type scope struct {
	*checker
	block *playbook.Block
	outer view
	nodes []node
	// ended is set for finally, which runs however far the block got.
	ended bool
}

type node struct {
	begun  bool
	result *expr.Type
	// own is the result as the step's verify and undo see it, while they are checked.
	own *expr.Type
	// settled is what is certain once the step is over and the run goes on.
	settled facts
}

func (k *checker) block(b *playbook.Block, outer view) *scope {
	sc := &scope{checker: k, block: b, outer: outer, nodes: make([]node, len(b.Steps))}
	for i := range b.Steps {
		sc.visit(i)
	}
	return sc
}

// end is the view from after the block's last step.
func (sc *scope) end() view {
	v := sc.outer
	v.steps = sc
	for _, n := range sc.nodes {
		v.facts = v.facts.with(n.settled)
	}
	return v
}

func (sc *scope) find(id string) (*scope, int) {
	for ; sc != nil; sc = sc.outer.steps {
		if i := slices.IndexFunc(sc.block.Steps, func(s *playbook.Step) bool { return s.ID == id }); i >= 0 {
			return sc, i
		}
	}
	return nil, 0
}

// read gives the type of steps.ID. The parser has reported ids that are not there.
func (sc *scope) read(id string) *expr.Type {
	owner, i := sc.find(id)
	if owner == nil {
		return nil
	}
	n := owner.visit(i)
	if owner.ended {
		return sc.doubtful(n.result, doubt{id: id, why: "finally also runs when the run stops before it", early: true})
	}
	if n.own != nil {
		return n.own
	}
	return n.result
}

func (sc *scope) visit(i int) *node {
	n, s := &sc.nodes[i], sc.block.Steps[i]
	if n.begun {
		return n
	}
	n.begun = true
	v := sc.outer
	v.steps = sc
	for _, before := range s.After {
		v.facts = v.facts.with(sc.visit(before).settled)
	}
	sc.condition(s.If, v)
	result := sc.step(s, v.given(s.If, true), n)
	switch {
	case s.If != nil && s.Continue:
		result = sc.doubtful(result, doubt{id: s.ID, why: "it may be skipped or fail", runsIf: s.If, fails: true})
	case s.If != nil:
		result = sc.doubtful(result, doubt{id: s.ID, why: "it may be skipped", runsIf: s.If})
	case s.Continue:
		result = sc.doubtful(result, doubt{id: s.ID, why: "the run goes on if it fails", fails: true})
	}
	if s.Kind == playbook.KindReturn && !s.Continue {
		v = v.given(s.If, false)
	} else if s.Kind == playbook.KindCheck && s.If == nil && !s.Continue {
		v = v.given(s.Value, true)
	}
	n.result, n.own, n.settled = result, nil, v.facts
	return n
}

var peopleType = listOf(stringType)

// step checks what a step's kind adds, and gives the type of its result.
func (k *checker) step(s *playbook.Step, v view, n *node) *expr.Type {
	k.template(s.Message, v.given(s.Value, false))
	switch s.Kind {
	case playbook.KindCall:
		return k.calls(s, v, n)
	case playbook.KindAsk:
		k.template(s.Value, v)
		if s.Schema == nil {
			return stringType
		}
		return expr.TypeOf(s.Schema)
	case playbook.KindSet:
		return k.template(s.Value, v)
	case playbook.KindReturn:
		k.returned = append(k.returned, k.template(s.Value, v))
	case playbook.KindCheck:
		k.condition(s.Value, v)
		return boolType
	case playbook.KindSwitch:
		return k.branches(s, v)
	case playbook.KindForeach:
		list := k.fit(s.Value, v, listType, "foreach")
		k.certain(list, pathOf(s.Value.Syntax()), v, s.Value.Position())
		k.fit(s.Foreach.Batch, v, intType, "batch")
		k.fit(s.Foreach.MaxFailures, v, intType, "max_failures")
		k.fit(s.Foreach.Pause, v, stringType, "pause")
		return listOf(k.block(s.Blocks[0], v.with("item", itemOf(list)).with("index", intType)).result(false))
	case playbook.KindLoop:
		return k.loop(s, v)
	case playbook.KindGroup:
		result := k.block(s.Blocks[0], v).result(s.Join > 0 && s.Join < len(s.Blocks[0].Steps))
		k.undo(s.Undo, v, n, result)
		return result
	case playbook.KindPlaybook:
		result := k.child(s, v)
		k.undo(s.Undo, v, n, result)
		return result
	case playbook.KindAgent:
		k.template(s.Value, v)
		if s.Name != "" && k.catalog.Agent(s.Name) == nil {
			k.faults.Errorf(s.NamePos, "there is no agent %q%s", s.Name, value.Suggest(s.Name, sortedKeys(k.catalog.Agents)))
		}
	case playbook.KindApprove:
		k.fit(s.Approve.Users, v, peopleType, "users")
		return record(map[string]*expr.Type{"by": peopleType, "form": s.Approve.Form.Type()})
	case playbook.KindWait:
		k.wait(s.Wait, v)
		if s.Wait.For != nil || s.Wait.Until != nil {
			return nullType
		}
	}
	return nil
}

// result is the type of the map of a block's results. In a race, any step may have been stopped.
func (sc *scope) result(race bool) *expr.Type {
	fields := make(map[string]*expr.Type, len(sc.nodes))
	for i, s := range sc.block.Steps {
		if fields[s.ID] = sc.nodes[i].result; race {
			fields[s.ID] = sc.doubtful(fields[s.ID], doubt{why: "the join may be met without it", always: true})
		}
	}
	return record(fields)
}

func (k *checker) branches(s *playbook.Step, v view) *expr.Type {
	if len(s.Blocks) == 0 {
		return nil
	}
	result := noItem
	var whens []*expr.Template
	for _, b := range s.Blocks {
		k.condition(b.When, v)
		result = join(result, k.block(b, v.given(b.When, true)).result(false))
		v, whens = v.given(b.When, false), append(whens, b.When)
	}
	if whens[len(whens)-1] == nil {
		return result
	}
	return k.doubtful(result, doubt{why: "no branch may hold", branches: whens})
}

func (k *checker) loop(s *playbook.Step, v view) *expr.Type {
	ids := map[string]*expr.Type{}
	for _, inner := range s.Blocks[0].Steps {
		ids[inner.ID] = nil
	}
	previous := k.doubtful(record(ids), doubt{why: "the first pass has none before it", always: true})
	body := k.block(s.Blocks[0], v.with("index", intType).with("previous", previous))
	k.condition(s.Loop.Until, body.end())
	return body.result(false)
}

func (k *checker) wait(w *playbook.Wait, v view) {
	k.fit(w.For, v, stringType, "a wait")
	k.fit(w.Until, v, stringType, "until")
	if text, ok := w.Until.Constant(); ok {
		if _, err := time.Parse(time.RFC3339, fmt.Sprint(text)); err != nil {
			k.faults.Errorf(w.Until.Position(), "until takes a time with its zone, such as 2030-01-31T22:00:00Z, or a ${{ }} that gives one")
		}
	}
}
