package scenario

import (
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/engine/run"
	"writ/shared/service/api"
)

// drained is a playbook whose upgrade may only be undone while its host is drained.
const drained = `
inputs: {healthy: {type: boolean, default: false}}
steps:
  - {id: drain, call: s.put, with: {v: drain}, undo: none}
  - {id: upgrade, call: s.put, with: {v: "upgrade"}, undo: {call: s.put, with: {v: "un-upgrade"}}}
  - {id: healthy, check: inputs.healthy}
finally: [{id: undrain, call: s.put, with: {v: "undrain-${{ run.status }}"}}]`

// scopeCases has passes, groups and inlined playbooks that fail, and undo their own writes.
var scopeCases = []Case{{
	Name: "tolerated-pass",
	Playbook: `
steps:
  - id: each
    foreach: [a, b, c]
    max_failures: 1
    steps:
      - {id: drain, call: s.put, with: {v: "${{ item }}"}, undo: {call: s.put, with: {v: "un-${{ item }}"}}}
      - {id: healthy, check: item != 'b'}
  - id: lone
    foreach: [d, e]
    max_failures: 1
    steps: [{id: x, call: s.put, with: {v: "${{ item }}"}, expect: item == 'e', undo: {call: s.put, with: {v: "un-${{ item }}"}}}]`,
	Play: func(p *Play) {
		r := p.Ended(run.Succeeded)
		assert.Equal(p.T, &api.Tolerated{Passes: 2, AllPasses: 5}, r.Tolerated)
		listed, err := p.Service.Runs(p.Ops(), &api.RunsRequest{Playbook: p.Name})
		require.NoError(p.T, err)
		assert.Equal(p.T, "succeeded, 2 of 5 passes failed", listed.Runs[0].StatusText())
	},
	Calls: "put:a put:b put:un-b put:c put:d put:un-d put:e", Steps: "each[1]=failed each[1].drain=undone lone[0].x=undone", Standing: "-",
}, {
	Name: "tolerated-group",
	Playbook: `
steps:
  - {id: clean, on_error: continue, steps: [{id: a, call: s.put, with: {v: "a"}, undo: {call: s.put, with: {v: "un-a"}}}, {id: no, check: "false"}]}
  - {id: dirty, on_error: continue, steps: [{id: b, call: s.put, with: {v: b}}, {id: never, check: "false"}]}
  - {id: c, call: s.put, with: {v: c}}`,
	Calls: "put:a put:un-a put:b put:c", Caveat: "2 steps failed, 1 write stands", Standing: "dirty.b",
}, {
	Name:     "inlined-finally",
	Playbook: `steps: [{id: a, call: s.put, with: {v: "a"}, undo: {call: s.put, with: {v: "un-a"}}}, {id: host, playbook: SELF-drained}]`,
	Others:   map[string]string{"drained": drained},
	Status:   run.RolledBack, Calls: "put:a put:drain put:upgrade put:un-upgrade put:undrain-failed put:un-a",
}, {
	// The same order holds when the playbook is stopped from outside.
	Name:     "stopped-finally",
	Playbook: `steps: [{id: host, playbook: SELF-waits}]`,
	Others: map[string]string{"waits": `
steps: [{id: upgrade, call: s.put, with: {v: "upgrade"}, undo: {call: s.put, with: {v: "un-upgrade"}}}, {id: hold, wait: {event: go}}]
finally: [{id: undrain, call: s.put, with: {v: undrain}}]`},
	Play: func(p *Play) {
		p.Waiting(run.WaitEvent)
		p.Cancel(true)
	},
	Status: run.Cancelled, Calls: "put:upgrade put:un-upgrade put:undrain", Standing: "-",
}, {
	Name:     "resume-after-finally",
	Playbook: `{on_failure: stop, steps: [{id: host, playbook: SELF-flaky}]}`,
	Others: map[string]string{"flaky": `
steps: [{id: drain, call: s.put, with: {v: drain}}, {id: upgrade, call: s.put, with: {v: upgrade, fail: 1}}]
finally: [{id: undrain, call: s.put, with: {v: undrain}}]`},
	Play: func(p *Play) {
		p.Ended(run.Failed)
		_, err := p.Resume()
		require.ErrorContains(p.T, err, "step host.finally.undrain of run "+p.ID+" has cleaned up")
		p.Logged("put:drain put:upgrade put:undrain")
		p.Must(p.Service.Resume(p.Ops(), &api.ReopenRequest{RunRequest: p.Ref(), Body: &api.Reopen{Anyway: true}}))
	},
	Calls: "put:drain put:upgrade put:undrain put:upgrade put:undrain",
}, {
	// Undoing in a pass that is over for good does not stand in the way of a resume.
	Name: "resume-after-tolerated",
	Playbook: `
steps:
  - {id: each, foreach: [a], max_failures: 1, steps: [{id: x, call: s.put, with: {v: "a"}, undo: {call: s.put, with: {v: "un-a"}}}, {id: no, check: "false"}]}
  - {id: b, call: s.put, with: {v: b}}
  - {id: c, call: s.put, with: {v: c, fail: 1}}`,
	Play: func(p *Play) {
		p.Standing(p.Ended(run.Failed), "b")
		p.Must(p.Resume())
	},
	Calls: "put:a put:un-a put:b put:c put:c", Caveat: "1 of 1 pass failed", Steps: "each[0]=failed",
}, {
	Name: "outputs-fail",
	Playbook: `
steps: [{id: a, call: s.put, with: {v: "a"}, undo: {call: s.put, with: {v: "un-a"}}}, {id: inner, playbook: SELF-inner, on_error: continue}]
finally: [{id: tidy, call: s.put, with: {v: "tidy-${{ run.status }}"}}]
outputs: {x: "${{ steps.a.missing }}"}`,
	Others: map[string]string{"inner": `
steps: [{id: b, call: s.put, with: {v: "b"}, undo: {call: s.put, with: {v: "un-b"}}}]
finally: [{id: tidy, call: s.put, with: {v: "inner-${{ run.status }}"}}]
outputs: {x: "${{ steps.b.missing }}"}`},
	Status: run.RolledBack, Error: "outputs: ", Calls: "put:a put:b put:un-b put:inner-failed put:un-a put:tidy-failed",
}, {
	// A newer write with no undo, in another pass, does not excuse the pass that failed.
	Name: "past-an-obstacle",
	Playbook: `
steps:
  - {id: first, call: s.put, with: {v: "first"}, undo: {call: s.put, with: {v: "un-first"}}}
  - id: each
    foreach: [a, b]
    concurrency: 2
    steps:
      - {id: x, if: item == 'a', call: s.put, with: {v: a}, undo: {call: s.put, with: {v: un-a}}}
      - {id: meet, call: s.get, with: {v: "meet-${{ item }}", after: "${{ item == 'a' ? 'b' : 'meet-a' }}"}}
      - {id: y, if: item == 'b', call: s.put, with: {v: b}}
      - {id: healthy, check: item == 'b'}`,
	Status: run.Failed, Error: "rollback stopped at each[1].y", Standing: "each[1].y first",
	Calls: "put:first put:a get:meet-a get:meet-b put:b put:un-a", AnyOrder: true,
}}
