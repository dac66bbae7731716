package run_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/connect/tools"
	"writ/shared/engine/entry"
	"writ/shared/engine/run"
	"writ/shared/engine/run/runtest"
	"writ/shared/lang/catalog"
	"writ/shared/lang/plan"
)

// event is a write of a call with what came of it, or, with no delivery, a step that succeeded.
type event struct {
	path     string
	delivery tools.Delivery
}

const inFlight tools.Delivery = "in flight"

func record(t *testing.T, read *run.Reader, e event) {
	b, call, n := &run.Batch{}, entry.Call{Tool: "s.put", Effect: catalog.Write}, read.Outcomes(e.path)
	if e.delivery == "" {
		b.Add(entry.DoneKey(e.path), &entry.StepEnd{Status: plan.Succeeded}, entry.Data{})
	} else {
		b.Add(entry.ClaimKey(e.path, n), &entry.Claim{Call: call}, entry.Data{})
	}
	if e.delivery != "" && e.delivery != inFlight {
		b.Add(entry.OutcomeKey(e.path, n), &entry.Outcome{Call: call, Delivery: e.delivery}, entry.Data{})
	}
	require.NoError(t, read.Writer().Commit(t.Context(), b))
}

func TestWhichWritesStand(t *testing.T) {
	const playbook = `
steps:
  - {id: a, call: s.put, undo: {call: s.put}, fallback: {call: s.put}}
  - {id: again, call: s.same, undo: {call: s.same}}
  - {id: note, call: s.put, undo: none}
  - {id: group, steps: [{id: b, call: s.put}], undo: {call: s.put}}
finally:
  - {id: tidy, call: s.put}
`
	ok := entry.Answered
	for name, c := range map[string]struct {
		events    []event
		standing  []string
		allUndone bool
	}{
		"an answer":                      {[]event{{"a", ok}}, []string{"a 0 took_effect"}, false},
		"a wrong answer":                 {[]event{{"a", entry.Unmet}}, []string{"a 0 took_effect"}, false},
		"a write in flight":              {[]event{{"a", inFlight}}, []string{"a 0 may_have"}, false},
		"one that never arrived":         {[]event{{"a", tools.NotSent}}, nil, false},
		"an undo":                        {[]event{{"a", ok}, {"a:undo", ok}, {"a:undo", ""}}, nil, true},
		"an undo that failed":            {[]event{{"a", ok}, {"a:undo", tools.Failed}}, []string{"a 0 took_effect"}, false},
		"the undo of only a retry":       {[]event{{"a", tools.Failed}, {"a", ok}, {"a:undo", ""}}, []string{"a 0 may_have"}, false},
		"retries of an idempotent write": {[]event{{"again", tools.Failed}, {"again", ok}, {"again:undo", ""}}, nil, true},
		"a fallback, newest first":       {[]event{{"a", tools.Failed}, {"a:fallback", ok}}, []string{"a:fallback 0 took_effect", "a 0 may_have"}, false},
		"an undo, but of no fallback":    {[]event{{"a", entry.Unmet}, {"a:fallback", ok}, {"a:undo", ""}}, []string{"a:fallback 0 took_effect"}, false},
		"writes that are kept":           {[]event{{"note", ok}, {"finally.tidy", ok}}, nil, false},
		"the undo of a group":            {[]event{{"group.b", ok}, {"group:undo", ""}}, nil, true},
	} {
		t.Run(name, func(t *testing.T) {
			d := runtest.New(t, playbook, "")
			r := d.Start(d.Process("first"))
			for _, e := range c.events {
				record(t, r.Latest(t.Context()), e)
			}
			read := d.Reread(r)
			var standing []string
			for _, w := range read.Ledger().Where((*run.Write).Stands) {
				standing = append(standing, fmt.Sprint(w.Path(), " ", w.Number, " ", w.Effect))
			}
			require.NoError(t, read.Err())
			assert.Equal(t, c.standing, standing)
			assert.Equal(t, c.allUndone, read.Ledger().AllUndone())
		})
	}
}

func TestAWriteThatIsNoStepIsNotLeftOutQuietly(t *testing.T) {
	d := runtest.New(t, oneWrite, "")
	read := d.Start(d.Process("first")).Latest(t.Context())
	record(t, read, event{"stranger", entry.Answered})
	read.Ledger()
	assert.ErrorContains(t, read.Err(), "has a write at stranger")
}

func TestInFormat1AStepsUndoWasItsFallbacksToo(t *testing.T) {
	d := runtest.New(t, "steps: [{id: a, call: s.put, undo: {call: s.put}, fallback: {call: s.put}}]", "")
	read := d.Start(d.Process("first")).Latest(t.Context())
	read.Header.Version = 1
	record(t, read, event{"a", tools.NotSent})
	record(t, read, event{"a:fallback", entry.Answered})
	require.NoError(t, read.Writer().Put(t.Context(), entry.UndoneKey("a"), &entry.Mark{}, entry.Data{}))
	assert.True(t, read.Ledger().AllUndone())
}
