package scenario

import (
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/engine/run"
	"writ/shared/service/api"
)

// lockCases has runs that queue for a lock.
var lockCases = []Case{{
	Name: "queue",
	Playbook: `
inputs: {name: {type: string, default: first}}
lock: {key: SELF}
steps: [{id: a, call: s.put, with: {v: "${{ inputs.name }}", after: go}}]`,
	Play: func(p *Play) {
		<-p.Target.Arrived("first")
		holder, waiters := p.ID, map[string]string{}
		for ahead, name := range []string{"second", "gone", "third", "last"} {
			p.Start(api.Start{Inputs: api.Object{"name": name}})
			wait := p.Waiting(run.WaitLock).Waits[0]
			assert.Equal(p.T, []any{holder, ahead}, []any{wait.On, wait.Ahead})
			waiters[name] = p.ID
		}
		p.ID = waiters["gone"]
		p.Cancel(false)
		p.Ended(run.Cancelled)
		p.ID = waiters["last"]
		assert.Equal(p.T, 2, p.Waiting(run.WaitLock).Waits[0].Ahead)
		p.Target.Release("go")
	},
	Calls: "put:first put:second put:third put:last",
}, {
	// Nobody is doing the work of a holder whose write is in doubt, so skipping it is no success.
	Name:     "stuck-holder",
	Playbook: `{lock: {key: SELF, on_busy: skip}, steps: [{id: a, call: s.put, with: {v: a, lose: 1}}]}`,
	Play: func(p *Play) {
		holder := p.Waiting(run.WaitUnknown).ID
		p.Start(api.Start{})
		require.Contains(p.T, p.Ended(run.Failed).Error, "run "+holder+" holds the lock, but it waits for somebody to resolve")
		p.ID = holder
		p.Resolve("a", "done", "")
	},
	Calls: "put:a",
}, {
	// Passes of one run queue for a lock too, and one that fails is undone before the next has it.
	Name:     "passes-queue",
	Playbook: `steps: [{id: each, foreach: [a, a, a], concurrency: 3, max_failures: 3, steps: [{id: host, playbook: SELF-locked}]}]`,
	Others: map[string]string{"locked": `
lock: {key: SELF}
steps: [{id: a, call: s.put, with: {v: a}, undo: {call: s.put, with: {v: un-a}}}, {id: bad, check: "false"}]`},
	Calls: "put:a put:un-a put:a put:un-a put:a put:un-a", Caveat: "3 of 3 passes failed",
}}
