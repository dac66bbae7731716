package scenario

import (
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/engine/run"
	"writ/shared/service/api"
)

// undoCases has undos of several steps, and those of groups and playbooks.
var undoCases = []Case{{
	Name: "undo-steps",
	Playbook: `
steps:
  - id: a
    call: s.put
    with: {v: a, parts: [x, y]}
    undo:
      steps:
        - {id: look, call: s.get, with: {v: "look-${{ result.v }}"}}
        - {id: each, foreach: "${{ steps.a.parts }}", steps: [{id: name, set: "${{ item }}"}, {id: part, call: s.put, with: {v: "un-${{ steps.name }}"}}]}
        - {id: hold, wait: {event: go}}
        - {id: flaky, call: s.put, with: {v: "un-${{ steps.look.v }}", fail: 1}}
      verify: {call: s.has, with: {v: "un-look-${{ result.v }}"}, expect: result.has}
  - {id: bad, check: "false"}`,
	Play: func(p *Play) {
		p.Steps(p.Waiting(run.WaitEvent), "a:undo.hold=waiting a:undo.each[1].part=succeeded")
		p.Signal("go", "")
		r := p.Ended(run.Failed)
		p.Steps(r, "a=succeeded a:undo=failed a:undo.flaky=failed")
		p.Standing(r, "a")
		p.Must(p.RollBack())
	},
	Status: run.RolledBack, Steps: "a=undone a:undo=succeeded",
	Calls: "put:a get:look-a put:un-x put:un-y put:un-look-a put:un-look-a",
}, {
	Name: "undo-verified",
	Playbook: `
steps:
  - {id: a, call: s.put, with: {v: a}, undo: {call: s.put, with: {v: un-a}, verify: {call: s.has, with: {v: other}, expect: result.has}}}
  - {id: b, call: s.put, with: {v: b}, undo: {call: s.put, with: {v: un-b, lose: 1}, verify: {call: s.has, with: {v: un-b}, expect: result.has}}}
  - {id: bad, check: "false"}`,
	Status: run.Failed, Error: "rollback stopped at a: its undo failed: verify: ", Calls: "put:a put:b put:un-b put:un-a", Standing: "a",
}, {
	// The gate shows the undo of the whole, which then needs no gate of its own.
	Name: "undo-of-a-playbook",
	Playbook: `
steps:
  - {id: host, playbook: SELF-drained, with: {healthy: true}, undo: {playbook: SELF-back, with: {to: old}}}
  - {id: kept, steps: [{id: note, call: s.drop, with: {v: note}}], undo: none}
  - {id: bad, check: "false"}`,
	Others: map[string]string{"drained": drained, "back": `
inputs: {to: {type: string}}
steps: [{id: drain, call: s.put, with: {v: drain}}, {id: set, call: s.drop, with: {v: "${{ inputs.to }}"}, undo: {call: s.put, with: {v: never}}}]
finally: [{id: undrain, call: s.put, with: {v: undrain}}]`},
	Play: func(p *Play) {
		calls := p.Approve("reviewer", "approvers").Calls
		assert.Equal(p.T, []string{"host", "host"}, []string{calls[0].UndoneWith, calls[1].UndoneWith})
		assert.Equal(p.T, []string{"host:undo.drain", "host:undo.set", "host:undo.finally.undrain"}, paths(&api.Gate{Calls: calls[0].UndoSteps}))
		assert.Nil(p.T, calls[1].Undo)
	},
	Status: run.RolledBack, Steps: "host=undone host.upgrade=undone kept.note=succeeded", Standing: "-",
	Calls: "put:drain put:upgrade put:undrain-succeeded drop:note put:drain drop:old put:undrain",
}, {
	// A group that did not finish runs the undos inside it. Its own would then undo b twice.
	Name: "unfinished-group",
	Playbook: `
steps:
  - id: g
    steps: [{id: a, call: s.put, with: {v: a}}, {id: b, call: s.put, with: {v: "b"}, undo: {call: s.put, with: {v: "un-b"}}}, {id: bad, check: "false"}]
    undo: {call: s.put, with: {v: un-g}}`,
	Play: func(p *Play) {
		p.Standing(p.Ended(run.Failed), "g.a")
		_, err := p.RollBack()
		require.ErrorContains(p.T, err, "resolve g:undo as done")
	},
	Status: run.Failed, Calls: "put:a put:b put:un-b",
}, {
	Name: "group-after-error",
	Playbook: `
steps:
  - id: g
    on_error: continue
    steps: [{id: a, call: s.put, with: {v: "a"}, undo: {call: s.put, with: {v: "un-a"}}}, {id: b, call: s.half, with: {v: b, fail: 1}}]
    undo: {call: s.put, with: {v: un-g}, after_error: true}`,
	Calls: "put:a half:b put:un-g", Caveat: "1 step failed", Standing: "-",
}, {
	// Rejecting an undo's write fails the undo, whatever that step says about errors.
	Name: "undo-rejected",
	Playbook: `
steps:
  - {id: a, call: s.put, with: {v: "a"}, undo: {call: s.put, with: {v: "un-a"}}}
  - {id: b, call: s.put, with: {v: b}, undo: [{id: x, call: s.drop, with: {v: never}, on_error: continue}]}
  - {id: bad, check: "false"}`,
	Play: func(p *Play) {
		_, err := p.Vote(p.As("reviewer", "approvers"), false, nil)
		require.NoError(p.T, err)
	},
	Status: run.Failed, Error: "its undo failed: rejected by reviewer", Calls: "put:a put:b", Standing: "b a",
}}
