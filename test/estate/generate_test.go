package estate

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"writ/shared/service/api"
)

// generator writes a small playbook, and its model. A step's place is given to it as
// a prefix: a template of the path around it, so that each call can carry its own path.
type generator struct {
	*model
	rand *rand.Rand
	// room is about how many more steps there may be.
	room int
	ids  int
}

func generate(seed uint64) *model {
	g := &generator{rand: rand.New(rand.NewPCG(seed, 1))}
	budget := 0
	if g.chance(12) {
		budget = 2 + g.rand.IntN(10)
	}
	g.model = newModel(budget)
	g.room = 3 + g.rand.IntN(4)
	g.files[playbookFile(mainPlaybook)] = api.JSON(g.playbook(g.root, "", 0))
	return g.model
}

func (g *generator) chance(percent int) bool { return g.rand.IntN(100) < percent }

// maybe uses a construct in a step, by chance.
func (g *generator) maybe(percent int, s *step, construct string) bool {
	chosen := g.chance(percent)
	if chosen {
		g.use(s, construct)
	}
	return chosen
}

func (g *generator) use(s *step, construct string) {
	g.constructs[s.id] = append(g.constructs[s.id], construct)
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// add makes a step inside another.
func (g *generator) add(parent *step, k kind, name string) *step {
	g.ids++
	s := &step{id: fmt.Sprint(name, g.ids), kind: k, parent: parent}
	g.steps[s.id] = s
	parent.inner = append(parent.inner, s)
	g.use(s, name)
	return s
}

func (g *generator) playbook(s *step, prefix string, depth int) object {
	where := "root "
	if s.parent != nil {
		where = "inlined "
	}
	doc := object{"steps": g.block(s, prefix, depth)}
	if g.maybe(40, s, where+"finally") {
		doc["finally"] = []any{g.cleanUp(s, prefix)}
	}
	if g.maybe(30, s, where+"lock") {
		s.locks = true
		doc["lock"] = object{"key": sharedLock}
	}
	if g.maybe(10, s, "on_failure: stop") {
		s.stops = true
		doc["on_failure"] = "stop"
	}
	if g.maybe(8, s, "failing outputs") {
		doc["outputs"] = object{"broken": "${{ int(run.requester) }}"}
	}
	return doc
}

func (g *generator) cleanUp(playbook *step, prefix string) object {
	s := g.add(playbook, kindCreate, "cleanup")
	playbook.inner = playbook.inner[:len(playbook.inner)-1]
	playbook.finally = append(playbook.finally, s)
	s.inFinally = true
	with := object{"key": prefix + "finally." + s.id, "status": "${{ run.status }}"}
	return object{"id": s.id, "call": g.tool(toolCreate), "with": with}
}

// block writes the steps of a list.
func (g *generator) block(parent *step, prefix string, depth int) (docs []any) {
	count := 1 + g.rand.IntN(2)
	if depth == 0 {
		count++
	}
	cell := ""
	for i := 0; i < count && (i == 0 || g.room > 0); i++ {
		if g.chance(20) {
			docs = append(docs, g.readAndSet(parent, prefix, &cell)...)
		} else {
			docs = append(docs, g.step(parent, prefix, depth))
		}
	}
	// Two sets of one cell must keep their order.
	if len(docs) > 1 && cell == "" && g.maybe(20, parent, "needs") {
		parent.unordered = true
		docs[1].(object)["needs"] = []any{}
		if len(docs) > 2 {
			docs[2].(object)["needs"] = []any{docs[0].(object)["id"]}
		}
	}
	return docs
}

// step writes one step of any kind.
func (g *generator) step(parent *step, prefix string, depth int) object {
	var doc object
	switch {
	case depth < 3 && g.room > 0 && g.chance(60-15*depth):
		doc = g.compound(parent, prefix, depth+1)
	case g.chance(22):
		doc = g.quiet(parent)
	default:
		doc = g.create(parent, prefix)
	}
	s := parent.inner[len(parent.inner)-1]
	doc["id"] = s.id
	if s.kind != kindReturn && g.maybe(18, s, "on_error: continue") {
		s.tolerated = true
		doc["on_error"] = "continue"
	}
	if g.chance(3) {
		s.skipped = true
		doc["if"] = "run.requester == 'nobody'"
	}
	return doc
}

// quiet writes a step that makes no call.
func (g *generator) quiet(parent *step) object {
	g.room--
	switch g.rand.IntN(7) {
	case 0, 1:
		g.add(parent, kindOther, "check")
		return object{"check": "run.requester == 'nobody'"}
	case 2:
		g.add(parent, kindOther, "approve")
		return object{"approve": object{"group": "leads", "within": "30m"}}
	case 3:
		g.add(parent, kindOther, "event")
		return object{"wait": object{"event": "ready", "within": "10m"}}
	case 4:
		g.add(parent, kindReturn, "return")
		return object{"return": object{}}
	}
	g.add(parent, kindOther, "wait")
	return object{"wait": pick(g.rand, "2s", "20s")}
}

// compound writes a step that has steps inside.
func (g *generator) compound(parent *step, prefix string, depth int) object {
	var doc object
	k := pick(g.rand, kindGroup, kindSwitch, kindParallel, kindForeach, kindForeach, kindLoop, kindPlaybook, kindPlaybook)
	if k == kindLoop && strings.Contains(prefix, "index") {
		// The inner loop would hide the index that the prefix reads.
		k = kindGroup
	}
	s := g.add(parent, k, string(k))
	path := prefix + s.id
	switch k {
	case kindSwitch:
		other := object{"when": "run.requester == 'nobody'", "steps": []any{object{"check": "false"}}}
		doc = object{"switch": []any{other, object{"steps": g.block(s, path+".", depth)}}}
	case kindParallel:
		doc = g.parallel(s, path, depth)
	case kindForeach:
		doc = g.foreach(s, path, depth)
	case kindLoop:
		s.passes = 2
		doc = object{"loop": object{"until": "index == 1", "max": 3, "every": "1s"}, "steps": g.block(s, path+"[${{ index }}].", depth)}
	case kindPlaybook:
		inlined := g.playbook(s, "${{ inputs.path }}.", depth)
		inlined["inputs"] = object{"path": object{"type": "string"}}
		g.files[playbookFile(s.id)] = api.JSON(inlined)
		doc = object{"playbook": s.id, "with": object{"path": path}}
	default:
		doc = object{"steps": g.block(s, path+".", depth)}
	}
	takesUndo := k == kindGroup || k == kindParallel || k == kindPlaybook
	if takesUndo && g.maybe(25, s, "undo of a "+string(k)) {
		s.undo = g.undo(s, doc, toolSweep, object{"key": path})
	}
	if g.maybe(8, s, "timeout of a scope") {
		doc["timeout"] = pick(g.rand, "1s", "15s")
	}
	return doc
}

func (g *generator) parallel(s *step, path string, depth int) object {
	s.unordered = true
	var branches []any
	for range 2 + g.rand.IntN(2) {
		branches = append(branches, g.step(s, path+".", depth))
	}
	doc := object{"parallel": branches}
	if g.maybe(45, s, "join") {
		s.race = true
		doc["join"] = pick[any](g.rand, "any", len(branches)-1)
	}
	return doc
}

func (g *generator) foreach(s *step, path string, depth int) object {
	s.passes = 2 + g.rand.IntN(2)
	var items []any
	for i := range s.passes {
		items = append(items, fmt.Sprintf("%s[%d]", path, i))
	}
	g.room--
	doc := object{"foreach": items}
	if g.maybe(35, s, "foreach of one call") {
		only := g.create(s, "${{ item }}.")
		only["id"] = s.inner[0].id
		doc["steps"] = []any{only}
	} else {
		doc["steps"] = g.block(s, "${{ item }}.", depth)
	}
	if g.maybe(35, s, "concurrency") {
		s.concurrent = true
		doc["concurrency"] = 2
	} else if g.maybe(35, s, "batch") {
		s.concurrent = true
		doc["batch"] = 2
		doc["pause"] = "8s"
	}
	if g.maybe(50, s, "max_failures") {
		s.maxFailures = 1 + g.rand.IntN(2)
		doc["max_failures"] = s.maxFailures
	}
	return doc
}
