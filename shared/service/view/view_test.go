package view

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/base/journal"
	"writ/shared/base/journal/journaltest"
	"writ/shared/connect/tools"
	"writ/shared/engine/entry"
	"writ/shared/engine/executor"
	"writ/shared/engine/run"
	"writ/shared/engine/run/runtest"
	"writ/shared/lang/asl"
	"writ/shared/lang/plan"
	"writ/shared/service/authorisation"
)

type echo struct{}

func (echo) Ready(context.Context, tools.Request) error             { return nil }
func (echo) Call(_ context.Context, req tools.Request) (any, error) { return req.Args, nil }
func (echo) EndRun(string)                                          {}

// finish walks a run that never has to wait, and gives its entries in order.
func finish(t *testing.T, r *run.Run) []*journal.Entry {
	x := &executor.Executor{Runs: r.Runs, Tools: echo{}}
	execution := asl.Execution{Invoke: func(ctx context.Context, payload map[string]any) (any, error) {
		verdict, err := x.Handle(ctx, plan.TaskOf(payload))
		return verdict.Data(), err
	}}
	require.NoError(t, execution.Run(t.Context(), r.Plan.Compile("executor"), map[string]any{"at": plan.At{Run: r.ID}}))
	entries, err := r.Runs.Journal.List(t.Context(), r.ID, "")
	require.NoError(t, err)
	journal.Sort(entries)
	return entries
}

// torn leaves an entry out of its listings. DynamoDB lists by key while others write,
// so a listing can hold an entry without an earlier one, such as a decision without its gate.
type torn struct {
	journal.Store
	unseen string
}

func (s torn) List(ctx context.Context, run, prefix string) ([]*journal.Entry, error) {
	entries, err := s.Store.List(ctx, run, prefix)
	return slices.DeleteFunc(entries, func(e *journal.Entry) bool { return e.Key == s.unseen }), err
}

func TestARunCanBeShownWithAnyOneEntryUnseen(t *testing.T) {
	d := runtest.New(t, `
lock: {key: k}
steps:
  - {id: a, call: s.put, with: {v: 1}, undo: {call: s.put}, verify: {call: s.get, expect: "true"}}
  - {id: each, foreach: [1, 2], steps: [{id: b, call: s.put, undo: [{id: c, call: s.put}]}, {id: d, set: 1}]}
  - {id: pick, switch: [{when: "true", steps: [{id: e, call: s.put, undo: none}]}]}
  - {id: f, check: "false"}
finally:
  - {id: g, call: s.put}
`, "")
	r := d.Start(d.Process("first"), func(spec *run.Spec) { spec.Header.NeedsConfirmation, spec.Yes = true, true })
	entries := finish(t, r)
	require.Equal(t, run.RolledBack, d.Reread(r).Ended().Status)
	require.True(t, d.Reread(r).Has(entry.DecisionKey(entry.GateKey(0))))
	caller, err := authorisation.Identify(t.Context(), r.Runs, runtest.Requester)
	require.NoError(t, err)

	for last := range entries {
		for unseen := 1; unseen <= last; unseen++ {
			d.Memory = journaltest.NewMemory()
			require.NoError(t, d.Memory.Commit(t.Context(), journal.Batch{Run: r.ID, Entries: entries[:last+1]}))
			viewed := d.Reread(r).Run
			viewed.Runs.Journal.Store = torn{d.Memory, entries[unseen].Key}
			_, err := Run(t.Context(), caller, viewed, 0)
			assert.NoError(t, err, "up to %s, without %s", entries[last].Key, entries[unseen].Key)
		}
	}
}
