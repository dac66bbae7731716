package scenario

import (
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/engine/run"
	"writ/shared/service/api"
)

// failureCases has errors, lost answers, cancelling, undoing and resuming.
var failureCases = []Case{{
	Name: "retries",
	Playbook: `
steps:
  - {id: read, call: s.get, with: {v: read, fail: 2}, retry: {attempts: 3, delay: 10ms}}
  - {id: same, call: s.same, with: {v: same, lose: 1}, retry: {attempts: 2, delay: 1s}}
  - {id: when, call: s.put, with: {v: when, fail: 1}, retry: {delay: 10ms, when: error.contains('no luck')}}
  - {id: blind, call: s.put, with: {v: blind, fail: 1}, retry: {delay: 10ms}, on_error: continue}
  - {id: unmet, call: s.get, with: {v: unmet}, expect: result.v == 'other', on_error: continue}
outputs: {blind: "${{ [status.blind, errors.blind] }}"}`,
	Outputs: `{"blind": ["failed", "no luck with blind"]}`,
	Calls:   "get:read get:read get:read same:same same:same put:when put:when put:blind get:unmet", Steps: "unmet=failed",
}, {
	Name: "fallback",
	Playbook: `
steps:
  - {id: read, call: s.get, with: {v: a, fail: 1}, fallback: {call: s.get, with: {v: b}}}
  - {id: write, call: s.put, with: {v: "${{ steps.read.v }}", fail: 1}, fallback: {call: s.put, with: {v: never}}}`,
	Status: run.Failed, Error: "step write: no luck with b", Calls: "get:a get:b put:b",
}, {
	Name: "rollback",
	Playbook: `
steps:
  - {id: a, call: s.put, with: {v: a}, undo: {call: s.put, with: {v: "un-${{ result.v }}"}}}
  - {id: note, call: s.put, with: {v: note}, undo: none}
  - {id: each, foreach: [b, c], steps: [{id: x, call: s.put, with: {v: "${{ item }}"}, undo: {call: s.put, with: {v: "un-${{ item }}"}}}]}
  - {id: bad, call: s.put, with: {v: bad, fail: 1}, undo: {call: s.put, with: {v: never}}}
  - {id: after, call: s.put, with: {v: never}}
finally: [{id: tidy, call: s.put, with: {v: "tidy-${{ run.status }}"}}]`,
	Play: func(p *Play) {
		p.Ended(run.RolledBack)
		_, err := p.Resume()
		require.ErrorContains(p.T, err, "undoing began")
	},
	Status: run.RolledBack, Error: "no luck with bad", Steps: "a=undone note=succeeded each[1].x=undone bad=failed after=pending",
	Calls: "put:a put:note put:b put:c put:bad put:un-c put:un-b put:un-a put:tidy-failed",
}, {
	Name: "rollback-stops",
	Playbook: `
steps:
  - {id: a, call: s.put, with: {v: a}, undo: {call: s.put, with: {v: un-a}}}
  - {id: b, call: s.put, with: {v: b}}
  - {id: c, call: s.put, with: {v: c}, undo: {call: s.put, with: {v: un-c, fail: 1}}}
  - {id: bad, check: "false"}`,
	Play: func(p *Play) {
		assert.Contains(p.T, p.Ended(run.Failed).Error, "rollback stopped at c: its undo failed")
		p.Must(p.RollBack())
	},
	Status: run.Failed, Error: "rollback stopped at b: it has no undo", Calls: "put:a put:b put:c put:un-c put:un-c", Steps: "a=succeeded c=undone bad=failed",
}, {
	// The undo of an inlined playbook waits for the lock that another run has taken since.
	Name:     "rollback-lock",
	Playbook: `steps: [{id: inner, playbook: SELF-locked}, {id: hold, wait: {event: go}}, {id: bad, check: "false"}]`,
	Others: map[string]string{"locked": `
inputs: {v: {type: string, default: a}}
lock: {key: SELF}
steps: [{id: a, call: s.put, with: {v: "${{ inputs.v }}", after: "${{ inputs.v == 'a' ? 'a' : 'go' }}"}, undo: {call: s.put, with: {v: un}}}]`},
	Play: func(p *Play) {
		outer := p.Waiting(run.WaitEvent).ID
		p.Start(api.Start{Playbook: p.Name + "-locked", Inputs: api.Object{"v": "other"}})
		<-p.Target.Arrived("other")
		p.ID = outer
		p.Signal("go", "")
		p.Waiting(run.WaitLock)
		p.Logged("put:a put:other")
		p.Target.Release("go")
		p.Ended(run.RolledBack)
		p.Start(api.Start{Playbook: p.Name + "-locked"})
	},
	Calls: "put:a put:other put:un put:a",
}, {
	Name:     "rollback-later",
	Playbook: `{lock: {key: SELF}, steps: [{id: a, call: s.put, with: {v: a}, undo: {call: s.drop, with: {v: "${{ steps.a.v }}"}}}]}`,
	Play: func(p *Play) {
		p.Ended(run.Succeeded)
		p.Must(p.RollBack())
		assert.Equal(p.T, "a:undo", p.Approve("reviewer", "approvers").Calls[0].Path)
		p.Ended(run.RolledBack)
		_, err := p.RollBack()
		require.ErrorContains(p.T, err, "rolled back already")
	},
	Status: run.RolledBack, Calls: "put:a drop:a",
}, {
	// The write in flight settles before anything is undone, and is undone too.
	Name: "in-flight",
	Playbook: `
steps:
  - id: both
    parallel:
      - {id: slow, call: s.put, with: {v: slow, after: go}, undo: {call: s.put, with: {v: un-slow}}}
      - {id: other, steps: [{id: look, call: s.get, with: {v: look, after: slow}}, {id: bad, check: "false"}]}`,
	Play: func(p *Play) {
		r := p.Until("bad has failed", func(r *api.Run) bool { return r.Steps[len(r.Steps)-1].Status == "failed" })
		p.Steps(r, "both.slow=running")
		p.Target.Release("go")
	},
	Status: run.RolledBack, Calls: "get:look put:slow put:un-slow", AnyOrder: true,
}, {
	Name: "resume",
	Playbook: `
on_failure: stop
steps:
  - {id: a, call: s.put, with: {v: a}, undo: {call: s.put, with: {v: never}}}
  - {id: tolerated, call: s.put, with: {v: t, fail: 1}, on_error: continue}
  - id: each
    foreach: [b, c, d]
    steps:
      - {id: x, call: s.put, with: {v: "${{ item }}"}}
      - id: twice
        loop: {until: index == 1, max: 2}
        steps: [{id: y, call: s.put, with: {v: "${{ item }}${{ index }}", fail: "${{ item == 'c' && index == 1 ? 1 : 0 }}"}}]
finally: [{id: tidy, call: s.get, with: {v: tidy}}]`,
	Play: func(p *Play) {
		p.Steps(p.Ended(run.Failed), "each[1].twice[1].y=failed each=failed")
		p.Must(p.Resume())
	},
	Calls: "put:a put:t put:b put:b0 put:b1 put:c put:c0 put:c1 get:tidy put:c1 put:d put:d0 put:d1 get:tidy", Steps: "tolerated=failed each=succeeded",
}, {
	Name: "unknown",
	Playbook: `
steps:
  - {id: a, call: s.put, with: {v: a, lose: 1}, retry: {attempts: 3, when: "true"}, fallback: {call: s.put, with: {v: never}}}
  - {id: each, foreach: [b, c], steps: [{id: x, call: s.put, with: {v: "${{ item }}", lose: "${{ 1 - index }}"}}]}
  - {id: d, call: s.put, with: {v: "${{ steps.a.v }}", lose: 1}, on_error: continue}`,
	Play: func(p *Play) {
		r := p.Waiting(run.WaitUnknown)
		p.Steps(r, "a=unknown")
		assert.JSONEq(p.T, `{"v": "a", "lose": 1}`, string(r.Waits[0].Args))
		p.Resolve("a", "done", `{"v": "found"}`)
		p.Resolve("each[0].x", "retry", "")
		p.Resolve("d", "failed", "")
	},
	Calls: "put:a put:b put:b put:c put:found", Steps: "a=succeeded d=failed",
}, {
	Name: "verify",
	Playbook: `
steps:
  - id: settles
    call: s.put
    with: {v: a, lose: 1}
    verify: {call: s.has, with: {v: a}, expect: result.has}
  - id: polls
    call: s.put
    with: {v: b}
    verify: {call: s.count, with: {v: b}, expect: result.n >= 3, within: 10m, every: 10ms}
  - id: held-before
    call: s.put
    with: {v: c, lose: 1}
    verify: {call: s.has, with: {v: a}, expect: result.has}
  - id: never-holds
    call: s.put
    with: {v: d}
    verify: {call: s.has, with: {v: other}, expect: result.has}
    undo: {call: s.put, with: {v: un-d}}`,
	Play:   func(p *Play) { p.Resolve("held-before", "done", "") },
	Status: run.Failed, Error: "step never-holds: verify: ", Steps: "settles=succeeded never-holds=undone",
	Calls: "put:a count:b put:b count:b count:b put:c put:d put:un-d",
}, {
	Name: "precondition",
	Playbook: `
steps:
  - {id: a, call: s.put, with: {v: a}, precondition: {call: s.has, with: {v: a}, expect: "!result.has"}, undo: none}
  - {id: b, call: s.put, with: {v: b}, precondition: {call: s.has, with: {v: a}, expect: "!result.has"}}`,
	Status: run.Failed, Error: "step b: precondition: ", Calls: "put:a",
}, {
	Name: "timeouts",
	Playbook: `
steps:
  - {id: read, call: s.get, with: {v: read, after: never}, timeout: 1s, on_error: continue}
  - {id: group, timeout: 1s, on_error: continue, steps: [{id: nap, wait: 1h}, {id: never, call: s.put, with: {v: never}}]}
  - {id: write, call: s.put, with: {v: write, after: never}, timeout: 1s}
outputs: {group: "${{ errors.group }}"}`,
	Play:    func(p *Play) { p.Resolve("write", "done", "") },
	Outputs: `{"group": "timed out after 1s"}`, Calls: "get:read put:write", Steps: "read=failed group=failed",
}, {
	Name: "cancel-retry",
	Playbook: `
steps:
  - {id: a, call: s.put, with: {v: a}, undo: {call: s.put, with: {v: never}}}
  - {id: b, call: s.get, with: {v: b, fail: 9}, retry: {attempts: 9, delay: 1h, max_delay: 1h}}
finally: [{id: tidy, call: s.put, with: {v: "tidy-${{ run.status }}"}}]`,
	Play: func(p *Play) {
		p.Until("b has been tried", func(r *api.Run) bool { return r.Steps[1].Attempts == 1 })
		p.Cancel(false)
	},
	Status: run.Cancelled, Error: "cancelled by requester", Calls: "put:a get:b put:tidy-cancelled",
}, {
	// The unknown outcome holds the end of the run back, and then is undone.
	Name: "cancel-unknown",
	Playbook: `
steps:
  - id: each
    foreach: [a, b]
    steps:
      - {id: x, call: s.put, with: {v: "${{ item }}", lose: 1}, undo: {call: s.put, with: {v: "un-${{ item }}"}}}
      - {id: y, call: s.put, with: {v: never}}`,
	Play: func(p *Play) {
		p.Waiting(run.WaitUnknown)
		p.Cancel(true)
		p.Steps(p.Waiting(run.WaitUnknown), "each[0].x=unknown")
		p.Resolve("each[0].x", "done", "")
	},
	Status: run.Cancelled, Calls: "put:a put:un-a", Steps: "each[0].x=undone",
}, {
	Name: "secrets",
	Playbook: `
inputs: {password: {type: string, sensitive: true}}
steps:
  - {id: echo, call: s.get, with: {v: echo, text: "${{ 'Bearer s3cr3t-' + 't0ken-value' }}"}}
  - {id: made, call: s.get, with: {v: made, key: hidden-key}, sensitive: true}
  - {id: use, call: s.drop, with: {v: use, key: "${{ steps.made.key }}"}}
  - {id: oops, call: s.put, with: {v: "${{ inputs.password }}", fail: 1}, on_error: continue}
outputs: {echo: "${{ steps.echo.text }}", key: "${{ steps.use.key }}"}`,
	Inputs: api.Object{"password": "hunter22"},
	Play: func(p *Play) {
		shown := string(api.JSON(p.Approve("reviewer", "approvers")))
		assert.Contains(p.T, shown, `"v":"use"`)
		shown += string(api.JSON(p.Ended(run.Succeeded)))
		for _, path := range []string{"made", "use", "oops"} {
			step, err := p.Service.Step(p.Ops(), &api.StepRequest{RunRef: p.Ref().RunRef, Path: path})
			require.NoError(p.T, err)
			shown += string(api.JSON(step))
		}
		assert.NotContains(p.T, shown, "hidden-key")
		assert.NotContains(p.T, shown, "hunter22")
		assert.Equal(p.T, "hidden-key", p.Target.Calls()[2].Args["key"])
	},
	Outputs: `{"echo": "Bearer [redacted]", "key": "(sensitive)"}`, Calls: "get:echo get:made drop:use put:hunter22",
}}
