package estate

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// The estate's tools. Each that writes has a twin whose name ends in atomicSuffix.
const (
	toolLook    = "look"    // Reads what a key or a cell holds.
	toolCreate  = "create"  // Makes another thing each time, and answers with its id.
	toolSet     = "set"     // Puts its key in a cell. It is idempotent.
	toolRemove  = "remove"  // Undoes one create.
	toolRestore = "restore" // Undoes a set, by putting the given value in the cell. It is idempotent.
	toolSweep   = "sweep"   // Undoes all that is under a path.
	toolNote    = "note"    // A further write of an undo, which changes nothing that matters.

	atomicSuffix = "_atomic"
)

// fate is what becomes of a call.
type fate string

const (
	answered    fate = "answered"
	unreachable fate = "unreachable"
	refused     fate = "refused"                  // An error, and no change.
	halfWay     fate = "failed half way"          // An error, and a change.
	lostBefore  fate = "timed out before writing" // No answer, and no change.
	lostAfter   fate = "timed out after writing"  // No answer, and a change.
	badAnswer   fate = "answered badly"           // A change, and an answer that fails any expect.
	lagging     fate = "answered, seen late"      // A change that reads see only after a while.
	broken      fate = "answered, but broken"     // A change that no verify accepts.
)

func (f fate) isAnswer() bool { return f == answered || f == badAnswer || f == lagging || f == broken }

func (f fate) changes() bool { return f.isAnswer() || f == halfWay || f == lostAfter }

// arguments are those of any tool.
type arguments struct {
	Key   string `json:"key"`
	ID    string `json:"id"`
	Cell  string `json:"cell"`
	Value string `json:"value"`
	// Undoing marks a read that is part of an undo.
	Undoing bool `json:"undoing"`
	// Status is run.status, in a finally.
	Status string `json:"status"`
}

// call is a call that was made of the estate.
type call struct {
	arguments
	tool   string
	atomic bool
	fate   fate
	at     time.Time
	// answeredAt is zero while the call is in flight.
	answeredAt time.Time
	// number is its place in the order of calls, and epoch how often the run had been reopened.
	number int
	epoch  int
	// change is what a write made.
	change *change
	// orphaned means that its process died so soon afterwards that the answer may not have been recorded.
	orphaned bool
}

func (c *call) isWrite() bool { return c.tool == toolCreate || c.tool == toolSet }

func (c *call) isUndo() bool {
	return c.tool == toolRemove || c.tool == toolRestore || c.tool == toolSweep
}

func (c *call) isPartOfUndo() bool { return c.isUndo() || c.tool == toolNote || c.Undoing }

// isCertain reports whether Writ has been told that the call took effect.
func (c *call) isCertain() bool { return c.fate.isAnswer() && !c.orphaned }

// change is something that a write has done to the estate. All the attempts of a set make one.
type change struct {
	id   string
	key  string
	cell string
	// whole is false of what a write left when it failed half way.
	whole bool
	// vouched means that a person has said that it took effect.
	vouched   bool
	broken    bool
	visibleAt time.Time
	// undoneBy is nil while the change is in the estate.
	undoneBy *call
}

// estate is the real state of the systems that playbooks work on.
type estate struct {
	model   *model
	calls   []*call
	changes []*change
	// cells holds the key of the last set of each cell. All begin empty.
	cells map[string]string
}

// live lists the changes that are in the estate and pass a test, oldest first.
func (e *estate) live(test func(*change) bool) (found []*change) {
	for _, c := range e.changes {
		if c.undoneBy == nil && test(c) {
			found = append(found, c)
		}
	}
	return found
}

func (e *estate) liveAt(key string) []*change {
	return e.live(func(c *change) bool { return c.key == key })
}

func (e *estate) liveUnder(path string) []*change {
	return e.live(func(c *change) bool { return under(c.key, path) })
}

func (e *estate) callsThat(test func(*call) bool) (found []*call) {
	for _, c := range e.calls {
		if test(c) {
			found = append(found, c)
		}
	}
	return found
}

// apply records a call, does what its fate lets it do, and gives its answer.
func (e *estate) apply(c *call) map[string]any {
	c.number = len(e.calls)
	e.calls = append(e.calls, c)
	answer := map[string]any{"ok": c.fate != badAnswer}
	if !c.fate.changes() {
		return answer
	}
	switch c.tool {
	case toolLook:
		e.look(c, answer)
	case toolCreate, toolSet:
		e.write(c)
		answer["id"] = c.change.id
	case toolRemove:
		e.remove(c)
	case toolRestore:
		e.cells[c.Cell] = c.Value
		for _, made := range e.liveAt(c.Key) {
			made.undoneBy = c
		}
	case toolSweep:
		e.sweep(c)
	}
	return answer
}

func (e *estate) look(c *call, answer map[string]any) {
	found := e.liveUnder(c.Key)
	answer["value"] = e.cells[c.Cell]
	answer["broken"] = slices.ContainsFunc(found, func(made *change) bool { return made.broken })
	answer["there"] = slices.ContainsFunc(found, func(made *change) bool {
		return made.whole && !made.broken && !made.visibleAt.After(c.at)
	})
}

func (e *estate) write(c *call) {
	earlier := e.liveAt(c.Key)
	if c.tool == toolSet && len(earlier) > 0 {
		c.change = earlier[0]
	} else {
		c.change = &change{id: fmt.Sprint("thing-", c.number), key: c.Key, cell: c.Cell}
		e.changes = append(e.changes, c.change)
	}
	if c.tool == toolSet {
		e.cells[c.Cell] = c.Key
	}
	c.change.whole = c.change.whole || c.fate != halfWay
	c.change.broken = c.fate == broken
	if c.fate == lagging {
		c.change.visibleAt = c.at.Add(7 * time.Second)
	}
}

// byKey is the id by which an undo that does not read its write's result asks for any thing of its key.
const byKey = "any"

// remove takes away the thing with an id. With none, as after an error, it takes what an error left.
func (e *estate) remove(c *call) {
	var chosen *change
	for _, made := range e.liveAt(c.Key) {
		finished := made.whole || made.vouched
		switch {
		case c.ID == made.id, c.ID == "" && !finished:
			chosen = made
		case c.ID == byKey && (chosen == nil || finished):
			chosen = made
		}
	}
	if chosen != nil {
		chosen.undoneBy = c
	}
}

// sweep puts all under a path back as it began, but for what a finally wrote.
func (e *estate) sweep(c *call) {
	for _, made := range e.liveUnder(c.Key) {
		if e.model.stepAt(made.key).inFinally {
			continue
		}
		made.undoneBy = c
		if made.cell != "" {
			e.cells[made.cell] = ""
		}
	}
}

func (c *call) String() string {
	words := []string{c.tool, c.Key}
	if c.atomic {
		words[0] += atomicSuffix
	}
	for _, detail := range [][2]string{{"id", c.ID}, {"cell", c.Cell}, {"value", c.Value}, {"status", c.Status}} {
		if detail[1] != "" {
			words = append(words, detail[0]+"="+detail[1])
		}
	}
	return fmt.Sprintf("call %d: %s: %s", c.number, strings.Join(words, " "), c.fate)
}
