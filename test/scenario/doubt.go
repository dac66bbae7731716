package scenario

import (
	"slices"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/engine/run"
	"writ/shared/service/api"
)

// doubtCases has rollbacks that stop, since going on could leave the target otherwise than Writ would then say.
var doubtCases = []Case{{
	Name: "undo-goes-on",
	Playbook: `
steps:
  - id: a
    call: s.put
    with: {v: a}
    undo:
      - {id: each, foreach: [0, 9, 0], max_failures: 1, steps: [{id: back, call: s.put, with: {v: "un-${{ index }}", fail: "${{ item }}"}}]}
      - {id: last, call: s.put, with: {v: last}}
  - id: b
    call: s.put
    with: {v: b}
    undo: {steps: [{id: look, call: s.get, with: {v: look, fail: 9}, on_error: continue}], verify: {call: s.has, with: {v: b}, expect: result.has}}
  - {id: bad, check: "false"}`,
	Play: func(p *Play) {
		r := p.Ended(run.Failed)
		assert.Contains(p.T, r.Error, "it went on after step a:undo.each[1].back failed")
		p.Standing(r, "a")
		p.Must(p.Say("a:undo", "done", ""))
		p.Standing(p.Ended(run.Failed), "-")
		p.Must(p.RollBack())
	},
	Status: run.RolledBack, Steps: "a=undone b=undone", Calls: "put:a put:b get:look put:un-0 put:un-1 put:un-2 put:last",
}, {
	// The second attempt answers with what the first had done.
	Name: "resent-result",
	Playbook: `
steps:
  - {id: a, call: s.same, with: {v: a, lose: 1}, retry: {attempts: 2, delay: 10ms}}
  - {id: old, set: "${{ steps.a.v }}"}
  - {id: b, call: s.same, with: {v: b, lose: 1}, retry: {attempts: 2, delay: 10ms}, undo: {call: s.put, with: {v: "un-${{ result.v }}"}}}
  - {id: c, call: s.same, with: {v: c, lose: 1}, retry: {attempts: 2, delay: 10ms}, undo: {call: s.put, with: {v: un-c}}}
  - {id: bad, check: "false"}`,
	Play: func(p *Play) {
		assert.Contains(p.T, p.Ended(run.Failed).Error, "rollback stopped at b: an earlier attempt may have written")
		p.Must(p.Say("b", "done", `{"v": "first"}`))
		p.Must(p.RollBack())
	},
	Status: run.Failed, Standing: "a", Calls: "same:a same:a same:b same:b same:c same:c put:un-c put:un-first",
}, {
	Name: "group-undone-once",
	Playbook: `
steps:
  - id: g
    steps:
      - {id: a, call: s.put, with: {v: a}, undo: {call: s.put, with: {v: never}}}
      - {id: b, call: s.put, with: {v: b}}
      - {id: bad, check: "false"}
    undo: {call: s.put, with: {v: un-g}}`,
	Play: func(p *Play) {
		p.Standing(p.Ended(run.Failed), "g.b g.a")
		p.Must(p.RollBack())
		p.Must(p.Vote(p.Ops(), true, nil))
	},
	Status: run.RolledBack, Calls: "put:a put:b put:un-g",
}, {
	Name: "resolve-one-call",
	Playbook: `
steps:
  - {id: a, call: s.half, with: {v: a, fail: 1}, retry: {attempts: 1, when: "true"}, fallback: {call: s.half, with: {v: spare, fail: 1}}}`,
	Play: func(p *Play) {
		p.Standing(p.Ended(run.Failed), "a:fallback? a?")
		p.Must(p.Say("a", "failed", ""))
		_, err := p.Say("a", "failed", "")
		require.ErrorContains(p.T, err, `did you mean "a:fallback"?`)

		listed, err := p.Service.Runs(p.Ops(), &api.RunsRequest{Playbook: p.Name})
		require.NoError(p.T, err)
		assert.Equal(p.T, 1, listed.Runs[0].StandingCount)
	},
	Status: run.Failed, Standing: "a:fallback?", Calls: "half:a half:spare",
}, {
	Name: "undo-in-doubt",
	Playbook: `
steps:
  - {id: a, call: s.put, with: {v: a}, undo: {call: s.half, with: {v: un-a, fail: 1}}}
  - {id: bad, check: "false"}`,
	Play: func(p *Play) {
		p.Standing(p.Ended(run.Failed), "a")
		p.Must(p.RollBack())
		p.Resolve("a:undo", "done", "")
	},
	Status: run.RolledBack, Calls: "put:a half:un-a",
}, {
	// The last step of a ramp fails. Once the others are undone, its undo would ramp up again.
	Name: "undo-too-late",
	Playbook: `
steps:
  - id: ramp
    foreach: [10, 50, 100]
    steps:
      - id: set
        call: s.half
        with: {v: "${{ item }}", fail: "${{ item == 100 ? 1 : 0 }}"}
        undo: {call: s.half, with: {v: "${{ [0, 10, 50][index] }}"}}`,
	Play: func(p *Play) {
		p.Standing(p.Ended(run.Failed), "ramp[2].set?")
		_, err := p.RollBack()
		require.ErrorContains(p.T, err, "its undo would put back what step ramp[1].set wrote")
		p.Must(p.Say("ramp[2].set", "done", ""))
		_, err = p.RollBack()
		require.ErrorContains(p.T, err, "resolve ramp[2].set:undo as done")
		p.Must(p.Say("ramp[2].set:undo", "done", ""))
		p.Must(p.RollBack())
	},
	Status: run.RolledBack, Calls: "half:10 half:50 half:100 half:10 half:0",
}, {
	Name: "group-undo-too-late",
	Playbook: `
steps:
  - id: ramp
    foreach: [10, 50]
    steps:
      - id: g
        steps: [{id: set, call: s.half, with: {v: "${{ item }}", fail: "${{ index }}"}}]
        undo: {call: s.half, with: {v: "${{ [0, 10][index] }}"}}`,
	Play: func(p *Play) {
		p.Ended(run.Failed)
		_, err := p.RollBack()
		require.ErrorContains(p.T, err, "its undo would put back what step ramp[0].g.set wrote")
	},
	Status: run.Failed, Standing: "ramp[1].g.set?", Calls: "half:10 half:50 half:0",
}, {
	Name: "undone-by-hand",
	Playbook: `
on_failure: stop
steps: [{id: a, call: s.put, with: {v: a}, undo: {call: s.put, with: {v: never}}}, {id: b, call: s.put, with: {v: b, fail: 1}}]`,
	Play: func(p *Play) {
		p.Ended(run.Failed)
		p.Must(p.Say("a:undo", "done", ""))
		_, err := p.Resume()
		require.ErrorContains(p.T, err, "undoing began")
	},
	Status: run.Failed, Standing: "-", Calls: "put:a put:b",
}, {
	Name:     "resent-output",
	Playbook: `steps: [{id: host, playbook: SELF-grow, undo: {call: s.put, with: {v: "un-${{ result.was }}"}}}, {id: bad, check: "false"}]`,
	Others: map[string]string{"grow": `
steps: [{id: g, steps: [{id: a, call: s.same, with: {v: a, lose: 1}, retry: {attempts: 2, delay: 10ms}}]}, {id: was, set: "${{ steps.g.a.v }}"},
  {id: b, call: s.put, with: {v: b}}]
outputs: {was: "${{ steps.was }}"}`},
	Status: run.Failed, Error: "an earlier attempt may have written", Standing: "host.b host.g.a", Calls: "same:a same:a put:b",
}, {
	Name: "finally-after-a-failed-rollback",
	Playbook: `
steps: [{id: a, call: s.put, with: {v: a}, undo: {call: s.put, with: {v: un-a, fail: 1}}}]
finally: [{id: tell, call: s.put, with: {v: "${{ run.status }}"}}]`,
	Play: func(p *Play) {
		p.Ended(run.Succeeded)
		p.Must(p.RollBack())
		p.Ended(run.Failed)
		p.Must(p.RollBack())
	},
	Status: run.RolledBack, Calls: "put:a put:succeeded put:un-a put:failed put:un-a put:rolled_back",
}, {
	Name: "failure-beside-a-return",
	Playbook: `
on_failure: stop
steps:
  - id: both
    parallel:
      - {id: a, call: s.put, with: {v: a, after: go}, expect: "false"}
      - {id: other, steps: [{id: hold, wait: {event: go}}, {id: out, return: early}]}
finally: [{id: tell, call: s.put, with: {v: "${{ run.status }}"}}]`,
	Play: func(p *Play) {
		<-p.Target.Arrived("a")
		p.Signal("go", "")
		p.Until("it has returned", func(r *api.Run) bool { return !slices.Contains(r.Can, "cancel") })
		p.Target.Release("go")
		assert.NotContains(p.T, p.Ended(run.Failed).Can, "resume")
	},
	Status: run.Failed, Error: "step both.a", Standing: "both.a", Calls: "put:a put:failed",
}, {
	Name: "sensitive-in-a-group",
	Playbook: `
steps:
  - {id: g, steps: [{id: a, call: s.put, with: {v: a}, sensitive: true}], undo: {call: s.put, with: {v: un-g, old: read-back}}}
  - {id: bad, check: "false"}`,
	Play: func(p *Play) {
		p.Ended(run.RolledBack)
		detail, err := p.Service.Step(p.Ops(), &api.StepRequest{RunRef: api.RunRef{ID: p.ID}, Path: "g:undo"})
		require.NoError(p.T, err)
		assert.NotContains(p.T, string(api.JSON(detail)), "read-back")
	},
	Status: run.RolledBack, Calls: "put:a put:un-g",
}, {
	// The writes that a group's undo has reversed are in nobody's way.
	Name: "undone-with-its-group",
	Playbook: `
steps:
  - {id: a, call: s.put, with: {v: a}, undo: {call: s.put, with: {v: un-a}}}
  - {id: g, steps: [{id: inner, playbook: SELF-stops}, {id: c, call: s.put, with: {v: c}}], undo: {call: s.put, with: {v: un-g}}}
  - {id: bad, check: "false"}`,
	Others: map[string]string{"stops": `{on_failure: stop, steps: [{id: b, call: s.put, with: {v: b}}]}`},
	Status: run.RolledBack, Calls: "put:a put:b put:c put:un-g put:un-a",
}, {
	// One pass has undone its write, so the group's undo would undo that twice.
	Name: "group-partly-undone",
	Playbook: `
steps:
  - id: g
    steps:
      - id: each
        foreach: [x, y]
        max_failures: 1
        steps: [{id: a, call: s.put, with: {v: "${{ item }}"}, undo: {call: s.put, with: {v: "un-${{ item }}"}}}, {check: "index == 0"}]
    undo: {call: s.put, with: {v: never}}
  - {id: bad, check: "false"}`,
	Status: run.RolledBack, Calls: "put:x put:y put:un-y put:un-x",
}, {
	Name: "group-went-otherwise",
	Playbook: `
steps:
  - id: g
    steps:
      - {id: a, call: s.put, with: {v: a}, undo: {call: s.put, with: {v: un-a}}}
      - {id: exists, call: s.put, with: {v: exists, fail: 1}, on_error: continue}
    undo: {call: s.put, with: {v: never}}
  - id: h
    steps:
      - id: b
        call: s.put
        with: {v: b, fail: 1}
        retry: {attempts: 1, when: "true"}
        fallback: {call: s.put, with: {v: spare}, undo: {call: s.put, with: {v: un-spare}}}
    undo: {call: s.put, with: {v: never}}
  - {id: bad, check: "false"}`,
	Status: run.RolledBack, Calls: "put:a put:exists put:b put:spare put:un-spare put:un-a",
}, {
	Name: "group-half-undone",
	Playbook: `
steps:
  - id: g
    steps:
      - {id: a, call: s.put, with: {v: a}, undo: {call: s.put, with: {v: never}}}
      - {id: b, call: s.put, with: {v: b}, undo: {call: s.put, with: {v: "never"}}}
    undo: [{call: s.put, with: {v: un-a}}, {call: s.put, with: {v: un-b, fail: 1}}]
  - {id: bad, check: "false"}`,
	Play: func(p *Play) {
		p.Ended(run.Failed)
		p.Must(p.Say("g.b:undo", "done", ""))
		_, err := p.RollBack()
		require.ErrorContains(p.T, err, "g:undo has done part of its work")
	},
	Status: run.Failed, Standing: "g.a", Calls: "put:a put:b put:un-a put:un-b",
}, {
	Name: "group-in-doubt",
	Playbook: `
steps:
  - {id: g, steps: [{id: a, call: s.half, with: {v: a, fail: 1}, on_error: continue}], undo: {call: s.put, with: {v: never}}}
  - id: h
    steps: [{id: b, call: s.half, with: {v: b, fail: 1}, retry: {attempts: 2, delay: 10ms, when: "true"}}]
    undo: {call: s.put, with: {v: un-h}}
  - {id: bad, check: "false"}`,
	Status: run.Failed, Standing: "h.b? g.a?", Calls: "half:a half:b half:b put:un-h",
}, {
	Name: "undo-skips-its-write",
	Playbook: `
steps:
  - id: a
    call: s.put
    with: {v: a}
    undo:
      - {id: look, call: s.get, with: {v: look, fail: 1}, on_error: continue}
      - {id: remove, if: "status.look == 'succeeded'", call: s.put, with: {v: never}}
  - {id: bad, check: "false"}`,
	Status: run.Failed, Error: "it went on after step a:undo.look failed", Standing: "a", Calls: "put:a get:look",
}, {
	// The row has been deleted, and the undo of its update would make it again.
	Name: "undo-would-recreate",
	Playbook: `
steps:
  - {id: create, call: s.put, with: {v: row, set: {state: new}}, undo: {call: s.put, with: {v: row, delete: true}}}
  - {id: update, call: s.half, with: {v: row, set: {state: live}, fail: 1}, undo: {call: s.half, with: {v: row, set: {state: new}}}}`,
	Play: func(p *Play) {
		p.Ended(run.Failed)
		_, err := p.RollBack()
		require.ErrorContains(p.T, err, "its undo would put back what step create wrote")
	},
	Status: run.Failed, Standing: "update?", Calls: "put:row half:row put:row",
}, {
	Name: "after-error-undo-fails",
	Playbook: `
steps:
  - {id: a, call: s.put, with: {v: a}, undo: {call: s.put, with: {v: never}}}
  - {id: b, call: s.half, with: {v: b, fail: 1}, undo: {call: s.put, with: {v: un-b, fail: 1}, after_error: true}}`,
	Status: run.Failed, Standing: "b? a", Calls: "put:a half:b put:un-b",
}, {
	Name:     "child-of-a-rolled-back-run",
	Playbook: `steps: [{id: a, call: s.put, with: {v: a}, undo: {call: s.put, with: {v: un-a}}}, {id: c, playbook: SELF-child, detach: true}, {wait: {event: go}}, {check: "false"}]`,
	Others:   map[string]string{"child": `steps: [{id: bad, check: "false"}]`},
	Play: func(p *Play) {
		parent := p.Waiting(run.WaitEvent)
		p.ID = parent.Steps[1].Child
		child := p.Ended(run.Failed)
		p.ID = parent.ID
		p.Signal("go", "")
		p.Ended(run.RolledBack)
		p.ID = child.ID
		_, err := p.Resume()
		require.ErrorContains(p.T, err, "has been rolled back")
		p.ID = parent.ID
	},
	Status: run.RolledBack, Calls: "put:a put:un-a",
}, {
	Name: "late-undo-elsewhere",
	Playbook: `
steps:
  - id: each
    foreach: [one, two]
    steps:
      - id: grow
        call: s.half
        with: {v: "${{ item }}", to: large, zone: z, fail: "${{ index }}"}
        undo: {call: s.half, with: {v: "${{ item }}", to: small, zone: z}}`,
	Play: func(p *Play) {
		p.Standing(p.Ended(run.Failed), "each[1].grow?")
		p.Must(p.RollBack())
		p.Must(p.Vote(p.Ops(), true, nil))
	},
	Status: run.RolledBack, Calls: "half:one half:two half:one half:two",
}}
