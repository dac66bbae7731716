package scenario

import (
	"slices"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/engine/run"
	"writ/shared/service/api"
)

func paths(g *api.Gate) (paths []string) {
	for _, c := range g.Calls {
		paths = append(paths, c.Path)
	}
	return paths
}

// gateCases has policy and the decisions of people.
var gateCases = []Case{{
	// The gate stands before the first write, though only a later one needs it.
	Name: "gate",
	Playbook: `
steps:
  - {id: list, call: s.get, with: {v: list, hosts: [a, b]}}
  - {id: first, call: s.put, with: {v: first}}
  - {id: each, foreach: "${{ steps.list.hosts }}", concurrency: 2, steps: [{id: x, call: s.drop, with: {v: "${{ item }}"}}]}
  - {id: last, call: s.put, with: {v: last, of: "${{ steps.first }}"}}`,
	Play: func(p *Play) {
		_, err := p.Vote(p.Ops(), true, nil)
		require.ErrorIs(p.T, err, run.ErrForbidden)
		p.Logged("get:list")
		gate := p.Approve("reviewer", "approvers")
		assert.Equal(p.T, []string{"first", "each[0].x", "each[1].x", "last"}, paths(gate))
		assert.JSONEq(p.T, `{"v": "b"}`, string(gate.Calls[2].Args))
		assert.Equal(p.T, []string{"/of"}, gate.Calls[3].Later)

		p.Ended(run.Succeeded)
		audit, err := p.Service.Audit(p.Ops(), &api.RunRef{ID: p.ID})
		require.NoError(p.T, err)
		assert.Contains(p.T, string(api.JSON(audit)), "gate "+gate.Digest[:12]+" approved by reviewer (token:reviewer): looked at it")
	},
	Calls: "get:list put:first drop:a drop:b put:last", AnyOrder: true,
}, {
	Name: "asks-again",
	Playbook: `
steps:
  - {id: made, call: s.put, with: {v: made, list: [x, y], name: guarded}}
  - {id: unseen, call: s.drop, with: {v: "${{ steps.made.v }}"}}
  - {id: more, call: s.put, with: {v: more, list: [p, q]}}
  - {id: each, foreach: "${{ steps.more.list }}", steps: [{id: x, call: s.put, with: {v: "${{ item }}"}}]}
  - {id: name, call: s.get, with: {v: name, is: "${{ steps.made.name }}"}}
  - {id: ruled, call: s.put, with: {v: "${{ steps.name.is }}"}}`,
	Play: func(p *Play) {
		first := p.Approve("reviewer", "approvers")
		assert.Equal(p.T, "unseen", p.Waiting(run.WaitGate).Gate.Step)
		stale := &api.DecideRequest{RunRequest: p.Ref()}
		stale.Body.Digest = first.Digest
		_, err := p.Service.Approve(p.As("reviewer", "approvers"), stale)
		require.ErrorIs(p.T, err, run.ErrState)
		p.Logged("put:made")

		p.Approve("reviewer", "approvers")
		assert.Subset(p.T, paths(p.Approve("reviewer", "approvers")), []string{"each[0].x", "each[1].x"})
		assert.Equal(p.T, "guarded", p.Approve("one", "dba").Needs[0].Rule)
		_, err = p.Vote(p.As("one", "dba"), true, nil)
		require.ErrorContains(p.T, err, "already")
		p.Logged("put:made drop:made put:more put:p put:q get:name")
		p.Approve("two", "dba")
	},
	Calls: "put:made drop:made put:more put:p put:q get:name put:guarded",
}, {
	Name:     "gate-in-loop",
	Playbook: `steps: [{id: twice, loop: {until: index == 1, max: 2}, steps: [{id: a, call: s.put, with: {v: "a${{ index }}"}}, {id: ok, approve: {}}]}]`,
	Play: func(p *Play) {
		p.Approve("reviewer", "approvers")
		p.Approve("reviewer", "approvers")
	},
	Calls: "put:a0 put:a1",
}, {
	Name:     "reject",
	Playbook: `{steps: [{id: a, call: s.drop, with: {v: a}, on_error: continue}], finally: [{id: tidy, call: s.put, with: {v: never}}]}`,
	Play:     func(p *Play) { p.Must(p.Vote(p.As("reviewer", "approvers"), false, nil)) },
	Status:   run.Rejected, Error: "rejected by reviewer: looked at it",
}, {
	Name:     "deny",
	Playbook: `steps: [{id: look, call: s.get, with: {v: look}}, {id: a, call: s.put, with: {v: primary}}]`,
	Status:   run.Denied, Error: "rule primary: Never the primary",
}, {
	Name: "deny-later",
	Playbook: `
steps:
  - {id: a, call: s.put, with: {v: a, next: primary}, undo: {call: s.put, with: {v: un-a}}}
  - {id: b, call: s.put, with: {v: "${{ steps.a.next }}"}, on_error: continue}
  - {id: c, call: s.put, with: {v: never}}`,
	Status: run.Denied, Error: "Never the primary", Calls: "put:a put:un-a",
}, {
	Name:     "allow",
	Playbook: `steps: [{id: a, call: s.drop, with: {v: routine}}]`,
	Calls:    "drop:routine",
}, {
	Name: "approve-step",
	Playbook: `
steps:
  - id: ok
    approve: {users: [manager, deputy], count: 2, form: {ticket: {type: string}}}
    message: Go on?
  - {id: a, call: s.put, with: {v: "${{ steps.ok.form.ticket }}"}}
  - {id: late, approve: {within: 1s}, on_error: continue}
outputs: {by: "${{ steps.ok.by }}", late: "${{ errors.late }}"}`,
	Play: func(p *Play) {
		_, err := p.Vote(p.As("reviewer", "approvers"), true, api.Object{"ticket": "x"})
		require.ErrorIs(p.T, err, run.ErrForbidden)
		_, err = p.Vote(p.As("manager", "approvers"), true, nil)
		require.ErrorContains(p.T, err, "ticket")
		p.Must(p.Vote(p.As("manager", "approvers"), true, api.Object{"ticket": "OPS-1"}))
		_, err = p.Vote(p.As("deputy", "approvers"), true, api.Object{"ticket": "OPS-2"})
		require.ErrorContains(p.T, err, "other values")
		assert.Equal(p.T, "Go on?", p.Approve("deputy", "approvers").Message)
	},
	Outputs: `{"by": ["manager", "deputy"], "late": "the gate expired with no decision"}`, Calls: "put:OPS-1",
}, {
	Name:     "break-glass",
	Playbook: `steps: [{id: a, call: s.drop, with: {v: guarded}}]`,
	Play: func(p *Play) {
		req := &api.DecideRequest{RunRequest: p.Ref()}
		req.Body.Digest, req.Body.BreakGlass = p.Waiting(run.WaitGate).Gate.Digest, "the site is down"
		_, err := p.Service.Approve(p.Ops(), req)
		require.ErrorIs(p.T, err, run.ErrForbidden)
		p.Must(p.Service.Approve(p.As("firefighter"), req))
	},
	Calls: "drop:guarded",
}, {
	Name:     "chosen",
	Playbook: `steps: [{id: look, call: s.get, with: {v: look}}, {id: a, call: s.put, with: {v: a}}]`,
	Play: func(p *Play) {
		p.Ended(run.Succeeded)
		p.Start(api.Start{Dry: true})
		assert.Len(p.T, p.Ended(run.Succeeded).Plan.Calls, 1)
		p.Start(api.Start{Request: "put an a"})
		_, err := p.Vote(p.As("reviewer", "approvers"), true, nil)
		require.ErrorContains(p.T, err, "requester's confirmation")
		p.Logged("get:look put:a get:look get:look")
		p.Must(p.Vote(p.Ops(), true, nil))
	},
	Calls: "get:look put:a get:look get:look put:a",
}, {
	Name:     "key",
	Playbook: `{inputs: {v: {type: string, default: plain}}, steps: [{id: a, call: s.put, with: {v: "${{ inputs.v }}"}}]}`,
	Play: func(p *Play) {
		// The first run's id makes the key new to a deployment that is used again.
		key := p.Ended(run.Succeeded).ID
		start := func(v string) (*api.Run, error) {
			return p.Service.Start(p.Ops(), &api.StartRequest{Key: key, Body: api.Start{Playbook: p.Name, Inputs: api.Object{"v": v}}})
		}
		ids := make([]string, 6)
		var wg sync.WaitGroup
		for i := range ids {
			wg.Go(func() {
				if r, err := start("keyed"); assert.NoError(p.T, err) {
					ids[i] = r.ID
				}
			})
		}
		wg.Wait()
		assert.Len(p.T, slices.Compact(ids), 1)
		_, err := start("other")
		require.ErrorIs(p.T, err, run.ErrState)
		p.ID = ids[0]
	},
	Calls: "put:plain put:keyed",
}}
