package estate

import (
	"maps"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
)

// pinned is a small case with no chance in what its tools and people do.
type pinned struct {
	playbooks map[string]string
	root      *step
	budget    int
	script
	// status is how it ends when no process dies.
	status string
}

// check puts the case to the oracle as it is, and then with a crash at each boundary in turn.
func (p pinned) check(t *testing.T) {
	m := newModel(p.budget)
	m.root = p.root
	p.root.kind = kindPlaybook
	m.adopt(p.root)
	for name, text := range p.playbooks {
		m.files[playbookFile(name)] = []byte(text)
	}
	c, err := m.parse()
	require.NoError(t, err)
	for crash, reached := 0, true; reached; crash++ {
		var s *schedule
		var status string
		synctest.Test(t, func(*testing.T) {
			s = newSchedule(m, c, 0)
			s.script = &script{fates: maps.Clone(p.fates), then: p.then}
			s.world.Crashes = []int{crash}
			s.play()
			status = s.view(s.id).Status
		})
		require.Empty(t, s.allFaults(), "crash at %d: %s", crash, s.report())
		if crash == 0 {
			require.Equal(t, p.status, status, s.report())
		}
		reached = s.world.Boundaries() >= crash
	}
}

// adopt makes a step, and all inside it, known to the model.
func (m *model) adopt(s *step) {
	m.steps[s.id] = s
	for _, inner := range s.inner {
		inner.parent = s
		m.adopt(inner)
	}
	for _, cleanUp := range s.finally {
		cleanUp.parent = s
		cleanUp.inFinally = true
		m.adopt(cleanUp)
	}
}

func undoable(id string) *step { return &step{id: id, kind: kindCreate, undo: undo{form: undoCall}} }

const lockedPlaybook = `
inputs: {path: {type: string}}
lock: {key: shared}
steps:
  - id: make
    call: estate.create
    with: {key: "${{ inputs.path }}.make"}
    undo: {call: estate.remove, with: {key: "${{ inputs.path }}.make", id: any}}
`

func lockedTwice() *step {
	return &step{inner: []*step{
		{id: "a", kind: kindPlaybook, locks: true, inner: []*step{undoable("make")}},
		{id: "b", kind: kindPlaybook, locks: true, inner: []*step{undoable("make")}},
	}}
}

const twoLockedSteps = `
steps:
  - {id: a, playbook: locked, with: {path: a}}
  - {id: b, playbook: locked, with: {path: b}}
`

func TestACrashAfterAnInlinedPlaybookLeavesNoLockHeld(t *testing.T) {
	pinned{
		playbooks: map[string]string{mainPlaybook: twoLockedSteps, "locked": lockedPlaybook},
		root:      lockedTwice(),
		status:    "succeeded",
	}.check(t)
}

func TestACrashAfterAnUndoLeavesNoLockHeld(t *testing.T) {
	pinned{
		playbooks: map[string]string{mainPlaybook: twoLockedSteps, "locked": lockedPlaybook},
		root:      lockedTwice(),
		script:    script{then: []string{"rollback"}},
		status:    "rolled_back",
	}.check(t)
}

func TestAVoteThatWasStoredBeforeACrashIsCountedWhenItIsRepeated(t *testing.T) {
	pinned{
		playbooks: map[string]string{mainPlaybook: `steps: [{id: ask, approve: {group: leads}}]`},
		root:      &step{inner: []*step{{id: "ask", kind: kindOther}}},
		status:    "succeeded",
	}.check(t)
}

func TestACrashDoesNotCountACallTwice(t *testing.T) {
	pinned{
		playbooks: map[string]string{mainPlaybook: `
steps:
  - {id: one, call: estate.create, with: {key: one}}
  - {id: two, call: estate.create, with: {key: two}}
`},
		root:   &step{inner: []*step{{id: "one", kind: kindCreate}, {id: "two", kind: kindCreate}}},
		budget: 2,
		status: "succeeded",
	}.check(t)
}

func TestAReturnHoldsAfterAResume(t *testing.T) {
	pinned{
		playbooks: map[string]string{mainPlaybook: `
lock: {key: shared}
steps:
  - {id: early, return: {}}
  - {id: never, call: estate.create, with: {key: never}}
finally:
  - {id: tidy, call: estate.create, with: {key: finally.tidy}}
`},
		root: &step{
			inner:   []*step{{id: "early", kind: kindReturn}, {id: "never", kind: kindCreate, skipped: true}},
			finally: []*step{{id: "tidy", kind: kindCreate}},
		},
		script: script{fates: map[string][]fate{"create finally.tidy": {unreachable}}, then: []string{"resume"}},
		status: "succeeded",
	}.check(t)
}

func TestAPlaybookThatOptsOutStopsARollbackOnlyWithAWriteThatTookEffect(t *testing.T) {
	pinned{
		playbooks: map[string]string{
			mainPlaybook: `
steps:
  - {id: first, call: estate.create, with: {key: first}, undo: {call: estate.remove, with: {key: first, id: any}}}
  - {id: inner, playbook: stops}
`,
			"stops": `
on_failure: stop
steps:
  - {id: kept, call: estate.create, with: {key: inner.kept}, undo: none}
  - {id: half, call: estate.create, with: {key: inner.half}}
`},
		root: &step{inner: []*step{
			undoable("first"),
			{id: "inner", kind: kindPlaybook, stops: true, inner: []*step{
				{id: "kept", kind: kindCreate, undo: undo{form: undoNone}},
				{id: "half", kind: kindCreate},
			}},
		}},
		script: script{fates: map[string][]fate{"create inner.half": {halfWay}}},
		status: "failed",
	}.check(t)
}
