package scenario

import (
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/engine/run"
)

// ledgerCases has writes that fail half way, or take effect more than once, and what the run then says.
var ledgerCases = []Case{{
	// A write that errored may have done part of its work. Only a person has its undo sent.
	Name: "half-done",
	Playbook: `
steps:
  - {id: a, call: s.put, with: {v: "a"}, undo: {call: s.put, with: {v: "un-a"}}}
  - {id: upgrade, call: s.half, with: {v: upgrade, fail: 1}, undo: {call: s.put, with: {v: downgrade}}}`,
	Play: func(p *Play) {
		r := p.Ended(run.Failed)
		p.Standing(r, "upgrade?")
		assert.Equal(p.T, "failed, 1 write stands", r.StatusText())
		p.Must(p.RollBack())
		assert.Equal(p.T, []string{"upgrade:undo"}, paths(p.Waiting(run.WaitGate).Gate))
		p.Must(p.Vote(p.Ops(), false, nil))
		p.Standing(p.Ended(run.Failed), "upgrade?")
		p.Logged("put:a half:upgrade put:un-a")

		p.Must(p.RollBack())
		p.Must(p.Vote(p.Ops(), true, nil))
	},
	Status: run.RolledBack, Calls: "put:a half:upgrade put:un-a put:downgrade", Steps: "a=undone upgrade=undone", Standing: "-",
}, {
	Name:     "after-error",
	Playbook: `steps: [{id: upgrade, call: s.half, with: {v: upgrade, fail: 1}, undo: {call: s.put, with: {v: downgrade}, after_error: true}}]`,
	Status:   run.RolledBack, Calls: "half:upgrade put:downgrade", Standing: "-",
}, {
	// Somebody has looked, and found that the create made nothing.
	Name: "resolved-later",
	Playbook: `
on_failure: stop
steps:
  - {id: a, call: s.put, with: {v: "a"}, undo: {call: s.put, with: {v: "un-a"}}}
  - {id: create, call: s.half, with: {v: create, fail: 1}, undo: {call: s.put, with: {v: never}}}`,
	Play: func(p *Play) {
		p.Standing(p.Ended(run.Failed), "create? a")
		_, err := p.Say("a", "failed", "")
		require.ErrorIs(p.T, err, run.ErrState)
		p.Must(p.Say("create", "failed", ""))
		p.Standing(p.Ended(run.Failed), "a")
		p.Must(p.RollBack())
	},
	Status: run.RolledBack, Calls: "put:a half:create put:un-a", Standing: "-",
}, {
	Name: "every-attempt",
	Playbook: `
steps:
  - id: create
    call: s.make
    with: {v: row}
    expect: result.n > 3
    retry: {attempts: 3, delay: 1ms, when: "error.contains('does not hold')"}
    undo: {call: s.put, with: {v: "un-${{ result.n }}"}}`,
	Status: run.RolledBack, Calls: "make:row make:row make:row put:un-3 put:un-2 put:un-1", Steps: "create=undone", Standing: "-",
}, {
	Name: "surplus-attempt",
	Playbook: `
steps:
  - {id: create, call: s.make, with: {v: row}, expect: result.n == 2, retry: {delay: 1ms, when: "true"}}
  - {id: set, call: s.same, with: {v: set, fail: 1}, retry: {delay: 1ms}}`,
	Calls: "make:row make:row same:set same:set", Caveat: "1 failed attempt may have written, 1 write stands", Standing: "create",
}, {
	Name: "fallback-undo",
	Playbook: `
steps:
  - id: bare
    call: s.put
    with: {v: first, fail: 1}
    retry: {attempts: 1, when: "true"}
    undo: {call: s.put, with: {v: never}}
    fallback: {call: s.put, with: {v: spare}}
  - id: own
    call: s.put
    with: {v: second, fail: 1}
    retry: {attempts: 1, when: "true"}
    undo: {call: s.put, with: {v: never}}
    fallback: {call: s.put, with: {v: other}, undo: {call: s.put, with: {v: "un-${{ result.v }}"}}}
  - {id: bad, check: "false"}`,
	Status: run.Failed, Error: "rollback stopped at bare:fallback: it has no undo", Standing: "bare:fallback",
	Calls: "put:first put:spare put:second put:other put:un-other", Steps: "bare=succeeded own=undone",
}, {
	// The look before the write got an error, so a verify that holds afterwards proves nothing.
	Name: "blind-look",
	Playbook: `
steps:
  - id: restart
    call: s.put
    with: {v: restart, lose: 1}
    verify: {call: s.get, with: {v: look, fail: 1}, expect: result.v == 'look'}`,
	Play:   func(p *Play) { p.Resolve("restart", "failed", "") },
	Status: run.Failed, Calls: "get:look put:restart", Standing: "-",
}, {
	// A verify cannot supply the result that the undo reads.
	Name: "result-needed",
	Playbook: `
steps:
  - id: create
    call: s.put
    with: {v: a, lose: 1}
    verify: {call: s.has, with: {v: a}, expect: result.has}
    undo: {call: s.put, with: {v: "un-${{ result.id }}"}}
  - {id: bad, check: "false"}`,
	Play: func(p *Play) {
		p.Waiting(run.WaitUnknown)
		_, err := p.Say("create", "done", "")
		require.ErrorContains(p.T, err, "give the result")
		p.Resolve("create", "done", `{"id": "i-1"}`)
	},
	Status: run.RolledBack, Calls: "put:a put:un-i-1",
}, {
	Name: "fail-when",
	Playbook: `
steps:
  - id: roll
    call: s.put
    with: {v: a}
    verify: {call: s.count, with: {v: a}, expect: result.n > 9, fail_when: result.n == 3, within: 1h, every: 10ms}
    on_error: continue
  - {id: once, call: s.put, with: {v: b}, verify: {call: s.get, with: {v: b, pods: [{ready: false}]}, expect: "result.pods[0].ready"}}`,
	Play: func(p *Play) {
		assert.Contains(p.T, p.Ended(run.Failed).Steps[0].Error, "reports a failure: result.n == 3, where result.n is 3")
	},
	Status: run.Failed, Error: "where result.pods[0].ready is false", Calls: "count:a put:a count:a count:a get:b put:b get:b", Standing: "once roll",
}, {
	// The step that says what it waits for is the one between two attempts.
	Name:     "says-its-pause",
	Playbook: `steps: [{id: a, call: s.get, with: {v: a, fail: 1}, retry: {delay: 1h}}]`,
	Play: func(p *Play) {
		wait := p.Waiting(run.WaitTimer).Waits[0]
		assert.Equal(p.T, []string{"a", "its next attempt"}, []string{wait.Step, wait.On})
		p.Cancel(false)
	},
	Status: run.Cancelled, Calls: "get:a",
}}
