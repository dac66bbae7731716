package scenario

import (
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/engine/run"
	"writ/shared/service/api"
)

// flowCases has each kind of step, going well.
var flowCases = []Case{{
	Name: "values",
	Playbook: `
inputs:
  big: {type: integer}
  account: {type: string}
  text: {type: string}
steps:
  - {id: a, call: s.put, with: {v: a, big: "${{ inputs.big }}", account: "${{ inputs.account }}", text: "${{ inputs.text }}"}}
  - {id: b, set: {next: "${{ steps.a.big + 1 }}", half: "${{ 3 * 0.5 }}"}}
  - {id: c, check: steps.b.next > inputs.big}
  - {id: d, if: "false", call: s.put, with: {v: d}}
outputs: {a: "${{ steps.a }}", b: "${{ steps.b }}", d: "${{ [status.d, steps.d] }}"}`,
	Inputs: api.Object{"big": int64(9007199254740993), "account": "012345678901", "text": "${{ 1 + 1 }} {% $x %}"},
	Outputs: `{"a": {"v": "a", "big": 9007199254740993, "account": "012345678901", "text": "${{ 1 + 1 }} {% $x %}"},
		"b": {"next": 9007199254740994, "half": 1.5}, "d": ["skipped", null]}`,
	Calls: "put:a", Steps: "a=succeeded c=succeeded d=skipped",
}, {
	Name: "large",
	Playbook: `
steps:
  - {id: a, call: s.get, with: {v: a, size: 5000000}}
  - {id: b, call: s.put, with: {v: "${{ size(steps.a.padding) }}"}}`,
	Calls: "get:a put:5000000",
}, {
	// An N: a barrier between {a, b} and {c, d} would never let a finish.
	Name: "dag",
	Playbook: `
steps:
  - {id: a, needs: [], call: s.put, with: {v: a, after: d}}
  - {id: b, needs: [], call: s.put, with: {v: b}}
  - {id: c, needs: [a, b], call: s.put, with: {v: "c${{ steps.a.v }}${{ steps.b.v }}"}}
  - {id: d, needs: [b], call: s.put, with: {v: d}}
  - {id: e, call: s.put, with: {v: "e${{ steps.c.v }}"}}`,
	Calls: "put:a put:b put:cab put:d put:ecab", AnyOrder: true,
}, {
	Name: "dag-crossing",
	Playbook: `
steps:
  - {id: c, needs: [a, b], call: s.put, with: {v: "c${{ steps.b.v }}"}}
  - {id: a, needs: [], call: s.put, with: {v: a}}
  - {id: b, needs: [], call: s.put, with: {v: b, after: go}}
  - {id: d, needs: [b], call: s.put, with: {v: d}}`,
	Play: func(p *Play) {
		p.Until("a is done", func(r *api.Run) bool { return r.Steps[1].Status == "succeeded" })
		p.Target.Release("go")
	},
	Calls: "put:a put:b put:cb put:d", AnyOrder: true,
}, {
	Name: "switch",
	Playbook: `
steps:
  - id: pick
    switch:
      - {when: 1 > 2, steps: [{id: x, call: s.put, with: {v: first}}]}
      - {when: 2 > 1, steps: [{id: x, call: s.put, with: {v: second}}]}
      - {steps: [{id: x, call: s.put, with: {v: last}}]}
  - {id: none, switch: [{when: "false", steps: [{id: y, set: 1}]}]}
  - {id: group, steps: [{id: inner, set: "${{ steps.pick }}"}]}
outputs: {none: "${{ steps.none }}", group: "${{ steps.group }}"}`,
	Outputs: `{"none": null, "group": {"inner": {"x": {"v": "second"}}}}`, Calls: "put:second", Steps: "pick.x=succeeded",
}, {
	Name: "foreach",
	Playbook: `
steps:
  - id: hosts
    foreach: [a, b]
    steps:
      - {id: host, set: "${{ item }}"}
      - id: disks
        foreach: [1, 2]
        steps: [{id: grow, call: s.put, with: {v: "${{ steps.host }}${{ item }}@${{ index }}"}}]
  - {id: empty, foreach: [], steps: [{id: never, set: 1}]}
outputs: {last: "${{ steps.hosts[1] }}", empty: "${{ steps.empty }}"}`,
	Outputs: `{"last": {"host": "b", "disks": [{"grow": {"v": "b1@0"}}, {"grow": {"v": "b2@1"}}]}, "empty": []}`,
	Calls:   "put:a1@0 put:a2@1 put:b1@0 put:b2@1", Steps: "hosts[1].disks[0].grow=succeeded",
}, {
	// The first item is held until the last has been called.
	Name: "concurrency",
	Playbook: `
steps:
  - id: one
    foreach: [a, b, c]
    concurrency: 2
    steps: [{id: x, call: s.put, with: {v: "${{ item }}", after: "${{ item == 'a' ? 'c' : item }}"}}]
  - id: two
    foreach: [d, e]
    concurrency: 2
    steps: [{id: y, set: 1}, {id: x, call: s.put, with: {v: "${{ item }}", after: e}}]
outputs: {order: "${{ steps.one.map(p, p.x.v) + steps.two.map(p, p.x.v) }}"}`,
	Outputs: `{"order": ["a", "b", "c", "d", "e"]}`, Calls: "put:a put:b put:c put:d put:e", AnyOrder: true,
}, {
	Name: "batches",
	Playbook: `
steps:
  - id: hosts
    foreach: [a, b, c, d, e, f]
    batch: 2
    pause: 1s
    max_failures: 1
    steps:
      - {id: x, call: s.put, with: {v: "${{ item }}", after: "${{ index < 2 ? 'b' : 'd' }}", fail: "${{ item in ['a', 'd'] ? 1 : 0 }}"}}
      - {id: y, set: 1}`,
	Status: run.Failed, Error: "more than 1 of its passes failed; the first was hosts[0].x: no luck with a",
	Calls: "put:a put:b put:c put:d", AnyOrder: true, Steps: "hosts=failed hosts[1].y=succeeded",
}, {
	Name: "loop",
	Playbook: `
steps:
  - id: poll
    loop: {until: steps.look.n >= 3, max: 5, every: 10ms}
    steps:
      - {id: look, call: s.count, with: {v: x}}
      - {id: seen, set: "${{ (previous == null ? [] : previous.seen) + [index] }}"}
outputs: {last: "${{ steps.poll }}"}`,
	Outputs: `{"last": {"look": {"n": 3}, "seen": [0, 1, 2]}}`, Calls: "count:x count:x count:x",
}, {
	Name:     "loop-max",
	Playbook: `steps: [{id: poll, loop: {until: "false", max: 2}, steps: [{id: look, call: s.count, with: {v: x}}]}]`,
	Status:   run.Failed, Error: "after 2 passes", Calls: "count:x count:x",
}, {
	Name: "join",
	Playbook: `
steps:
  - id: all
    parallel: [{id: a, call: s.get, with: {v: a, after: b}}, {id: b, call: s.get, with: {v: b, after: a}}]
  - id: any
    join: any
    parallel:
      - {id: slow, steps: [{id: nap, wait: 1h}, {id: never, call: s.put, with: {v: never}}]}
      - {id: bad, check: "false"}
      - {id: quick, call: s.get, with: {v: quick}}
outputs: {all: "${{ steps.all.a.v + steps.all.b.v }}", any: "${{ steps.any }}"}`,
	Outputs: `{"all": "ab", "any": {"slow": null, "bad": null, "quick": {"v": "quick"}}}`, Calls: "get:a get:b get:quick", AnyOrder: true,
}, {
	Name: "join-short",
	Playbook: `
steps:
  - {id: two, join: 2, parallel: [{id: a, check: "false"}, {id: b, check: "false", message: not b}, {id: c, wait: 1h}]}`,
	Status: run.Failed, Error: "2 of its steps had to succeed, and 0 did",
}, {
	Name: "inline",
	Playbook: `
steps:
  - {id: a, playbook: SELF-child, with: {name: one}}
  - {id: b, playbook: SELF-child, with: {name: two, early: true}}
  - {id: out, return: {a: "${{ steps.a }}", b: "${{ steps.b }}"}}
  - {id: never, call: s.put, with: {v: never}}`,
	Others: map[string]string{"child": `
inputs: {name: {type: string}, early: {type: boolean, default: false}}
steps:
  - {id: each, foreach: [1, 2], steps: [{id: out, if: inputs.early, return: {did: nothing}}]}
  - {id: a, call: s.put, with: {v: "${{ inputs.name }}"}}
finally: [{id: tidy, call: s.put, with: {v: "tidy-${{ inputs.name }}"}}]
outputs: {did: "${{ inputs.name }}"}`},
	Outputs: `{"a": {"did": "one"}, "b": {"did": "nothing"}}`, Calls: "put:one put:tidy-one put:tidy-two", Steps: "never=skipped b.a=skipped",
}, {
	Name:     "detach",
	Playbook: `{steps: [{id: a, playbook: SELF-child, detach: true, with: {name: one}}], outputs: {child: "${{ steps.a.run }}"}}`,
	Others:   map[string]string{"child": `{inputs: {name: {type: string}}, steps: [{id: a, call: s.drop, with: {v: "${{ inputs.name }}"}}]}`},
	Play: func(p *Play) {
		parent := p.Ended(run.Succeeded)
		p.ID = parent.Steps[0].Child
		child := p.Waiting(run.WaitGate)
		assert.Equal(p.T, []string{parent.ID, "requester"}, []string{child.Parent, child.Requester})
		_, err := p.Vote(p.Ops(), true, nil)
		require.ErrorContains(p.T, err, "somebody else has to approve")
		p.Approve("reviewer", "approvers")
	},
	Calls: "drop:one",
}, {
	Name: "events",
	Playbook: `
steps:
  - {id: hold, call: s.get, with: {v: hold, after: go}}
  - {id: early, wait: {event: ready}}
  - {id: nap, wait: 1s}
  - {id: past, wait: {until: "2020-01-01T00:00:00Z"}}
  - {id: late, wait: {event: ready, within: 1h}}
  - {id: missed, wait: {event: never, within: 1s}, on_error: continue}
outputs: {got: "${{ [steps.early, steps.late, errors.missed] }}"}`,
	Play: func(p *Play) {
		p.Signal("ready", `{"n": 1}`)
		p.Target.Release("go")
		p.Until("late waits", func(r *api.Run) bool { return r.Steps[4].Status == "waiting" })
		p.Signal("ready", `2`)
	},
	Outputs: `{"got": [{"n": 1}, 2, "the event never did not come within 1s"]}`, Calls: "get:hold",
}, {
	Name: "lock",
	Playbook: `
inputs: {name: {type: string, default: first}}
lock: {key: SELF}
steps:
  - {id: a, call: s.put, with: {v: "${{ inputs.name }}", after: go}}
  - {id: b, call: s.put, with: {v: "${{ inputs.name }}-end"}}`,
	Others: map[string]string{
		"skip": `{lock: {key: SELF, on_busy: skip}, steps: [{id: a, call: s.put, with: {v: skipped}}]}`,
		"fail": `{lock: {key: SELF, on_busy: fail}, steps: [{id: a, call: s.put, with: {v: failed}}]}`,
	},
	Play: func(p *Play) {
		<-p.Target.Arrived("first")
		holder := p.ID
		p.Start(api.Start{Playbook: p.Name + "-skip"})
		assert.Contains(p.T, p.Ended(run.Succeeded).Note, holder)
		p.Start(api.Start{Playbook: p.Name + "-fail"})
		assert.Contains(p.T, p.Ended(run.Failed).Error, holder)
		p.Start(api.Start{Inputs: api.Object{"name": "second"}})
		p.Waiting(run.WaitLock)
		p.Target.Release("go")
	},
	Calls: "put:first put:first-end put:second put:second-end",
}}
