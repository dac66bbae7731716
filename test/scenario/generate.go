package scenario

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"writ/shared/engine/run"
	"writ/shared/service/api"
)

// Generate makes a playbook of nested steps from a seed. Beside each step it
// builds a plain function that does what the manual says, which gives the case
// its expected calls and outputs. Steps that can fail are kept out of races.
func Generate(seed uint64) Case {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 1)), others: map[string]string{}}
	steps, body := g.block(3, shape{mayFail: seed%3 == 0})
	c := Case{Name: fmt.Sprintf("generated-%d", seed), Playbook: playbookOf(steps, nil), Others: g.others, AnyOrder: true}

	var o oracle
	results, ok := body(&o, "")
	if c.Outputs = string(api.JSON(results)); !ok {
		c.Outputs, c.Status = "null", run.Failed
		if o.undid {
			c.Status = run.RolledBack
		}
	}
	c.Calls = strings.Join(o.calls, " ")
	return c
}

type object = map[string]any

func playbookOf(steps []any, inputs object) string {
	outputs := object{}
	for _, step := range steps {
		id := step.(object)["id"].(string)
		outputs[id] = "${{ steps." + id + " }}"
	}
	pb := object{"steps": steps, "outputs": outputs}
	if inputs != nil {
		pb["inputs"] = inputs
	}
	return string(api.JSON(pb))
}

type generator struct {
	*rand.Rand
	ids    int
	others map[string]string
}

// shape says what a step may be where it stands.
type shape struct {
	mayFail bool
	// tag is an expression for the text that tells this pass from every other.
	tag string
}

type oracle struct {
	// undos has the undo of each write that stands.
	calls, undos []string
	undid        bool
}

// meaning gives a step's result, and false if its failure stops its block. The tag is the pass's.
type meaning func(o *oracle, tag string) (result any, ok bool)

func (g *generator) id() string {
	g.ids++
	return fmt.Sprintf("s%d", g.ids)
}

// block makes steps in a row or, where none can fail, a random graph of them.
func (g *generator) block(depth int, s shape) ([]any, meaning) {
	graph := g.IntN(3) == 0
	s.mayFail = s.mayFail && !graph
	var steps []any
	var ids []string
	var meanings []meaning
	for range 1 + g.IntN(2+depth) {
		step, m := g.step(depth, s)
		if graph {
			needs := []any{}
			for _, id := range ids {
				if g.IntN(2) == 0 {
					needs = append(needs, id)
				}
			}
			step["needs"] = needs
		}
		steps, ids, meanings = append(steps, step), append(ids, step["id"].(string)), append(meanings, m)
	}
	// The last step shows that it saw what the others left, wherever they ran.
	if len(ids) > 1 {
		id, read := g.id(), ids[g.IntN(len(ids))]
		steps = append(steps, object{"id": id, "needs": []any{}, "set": object{"saw": "${{ steps." + read + " }}"}})
		return steps, func(o *oracle, tag string) (any, bool) {
			results, ok := sequence(o, tag, ids, meanings)
			if value, reached := results[read]; reached {
				results[id] = object{"saw": value}
			}
			return results, ok
		}
	}
	return steps, func(o *oracle, tag string) (any, bool) { return sequence(o, tag, ids, meanings) }
}

func sequence(o *oracle, tag string, ids []string, meanings []meaning) (object, bool) {
	results, before := object{}, len(o.undos)
	for i, m := range meanings {
		result, ok := m(o, tag)
		if !ok {
			// A block that fails undoes its own writes, whether or not its failure is tolerated.
			o.undid = o.undid || len(o.undos) > before
			o.calls, o.undos = append(o.calls, o.undos[before:]...), o.undos[:before]
			return results, false
		}
		results[ids[i]] = result
	}
	return results, true
}

func (g *generator) step(depth int, s shape) (object, meaning) {
	id, tolerant := g.id(), g.IntN(5) == 0
	s.mayFail = s.mayFail || tolerant
	kinds := []func(string, int, shape) (object, meaning){g.call, g.call, g.group, g.branch, g.foreach, g.loop, g.parallel, g.inline}
	if depth == 0 {
		kinds = kinds[:1]
	}
	step, m := kinds[g.IntN(len(kinds))](id, depth-1, s)
	step["id"] = id
	switch {
	case tolerant:
		step["on_error"] = "continue"
		return step, func(o *oracle, tag string) (any, bool) {
			if result, ok := m(o, tag); ok {
				return result, true
			}
			return nil, true
		}
	case g.IntN(10) == 0:
		step["if"] = "1 > 2"
		return step, func(*oracle, string) (any, bool) { return nil, true }
	}
	return step, m
}

func (s shape) text(before string) string {
	if s.tag == "" {
		return before
	}
	return before + "${{ " + s.tag + " }}"
}

func (g *generator) call(id string, _ int, s shape) (object, meaning) {
	tool, args := []string{"get", "put", "put"}[g.IntN(3)], object{"v": s.text(id)}
	fails := s.mayFail && g.IntN(4) == 0
	if fails {
		args["fail"] = 1000
	}
	step := object{"call": "s." + tool, "with": args}
	if tool == "put" {
		step["undo"] = object{"call": "s.put", "with": object{"v": "un-${{ result.v }}"}}
	}
	return step, func(o *oracle, tag string) (any, bool) {
		if o.calls = append(o.calls, tool+":"+id+tag); tool == "put" && !fails {
			o.undos = append(o.undos, "put:un-"+id+tag)
		}
		return object{"v": id + tag}, !fails
	}
}

func (g *generator) group(_ string, depth int, s shape) (object, meaning) {
	steps, m := g.block(depth, s)
	return object{"steps": steps}, m
}

func (g *generator) branch(_ string, depth int, s shape) (object, meaning) {
	first, whenTrue := g.block(0, s)
	second, whenFalse := g.block(depth, s)
	holds := g.IntN(2) == 0
	step := object{"switch": []any{object{"when": fmt.Sprint(holds), "steps": first}, object{"steps": second}}}
	return step, map[bool]meaning{true: whenTrue, false: whenFalse}[holds]
}

// pass makes the body of a foreach or loop. Its first step names the pass, for the steps inside.
func (g *generator) pass(depth int, s shape) ([]any, func(o *oracle, tag string, index int) (any, bool)) {
	name := g.id()
	first := object{"id": name, "set": s.text("") + "-${{ index }}"}
	s.tag = "steps." + name
	steps, m := g.block(depth, s)
	return append([]any{first}, steps...), func(o *oracle, tag string, index int) (any, bool) {
		tag += fmt.Sprint("-", index)
		results, ok := m(o, tag)
		results.(object)[name] = tag
		return results, ok
	}
}

func (g *generator) foreach(id string, depth int, s shape) (object, meaning) {
	items, concurrency := g.IntN(4), 1+g.IntN(3)
	s.mayFail = s.mayFail && concurrency == 1
	steps, pass := g.pass(depth, s)
	if g.IntN(3) == 0 {
		inner, tag := g.id(), "'-' + string(index)"
		if s.tag != "" {
			tag = s.tag + " + " + tag
		}
		call, m := g.call(id, 0, shape{mayFail: s.mayFail, tag: tag})
		call["id"], steps = inner, []any{call}
		pass = func(o *oracle, tag string, index int) (any, bool) {
			result, ok := m(o, fmt.Sprint(tag, "-", index))
			return object{inner: result}, ok
		}
	}
	return object{"foreach": fmt.Sprintf("${{ lists.range(%d) }}", items), "concurrency": concurrency, "steps": steps}, func(o *oracle, tag string) (any, bool) {
		results := []any{}
		for i := range items {
			result, ok := pass(o, tag, i)
			if results = append(results, result); !ok {
				return nil, false
			}
		}
		return results, true
	}
}

func (g *generator) loop(_ string, depth int, s shape) (object, meaning) {
	passes := 1 + g.IntN(2)
	steps, pass := g.pass(depth, s)
	return object{"loop": object{"until": fmt.Sprintf("index == %d", passes-1), "max": 3}, "steps": steps}, func(o *oracle, tag string) (result any, ok bool) {
		for i := range passes {
			if result, ok = pass(o, tag, i); !ok {
				break
			}
		}
		return result, ok
	}
}

func (g *generator) parallel(_ string, depth int, s shape) (object, meaning) {
	s.mayFail = false
	var steps []any
	meanings := map[string]meaning{}
	for range 2 + g.IntN(2) {
		step, m := g.step(depth, s)
		steps, meanings[step["id"].(string)] = append(steps, step), m
	}
	return object{"parallel": steps}, func(o *oracle, tag string) (any, bool) {
		results := object{}
		for _, id := range slices.Sorted(maps.Keys(meanings)) {
			results[id], _ = meanings[id](o, tag)
		}
		return results, true
	}
}

func (g *generator) inline(id string, depth int, s shape) (object, meaning) {
	steps, m := g.block(depth, shape{mayFail: s.mayFail, tag: "inputs.tag"})
	g.others[id] = playbookOf(steps, object{"tag": object{"type": "string"}})
	return object{"playbook": "SELF-" + id, "with": object{"tag": s.text("")}}, m
}
