package local_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/base/auth"
	"writ/shared/engine/entry"
	"writ/shared/engine/run"
	"writ/shared/service/api"
)

// The release of format 1 recorded testdata/under-way/1 with runs in the middle of what
// has been done otherwise since: rolling back, and waiting for a lock. Its playbook writes
// its case's name and then "second", each with an undo, and has a finally.
func TestRunsThatFormat1LeftHalfWayFinish(t *testing.T) {
	d, sent := restoreFixture(t, "testdata/under-way/1")
	s := d.Service
	show := func(key string) *api.Run {
		require.NoError(t, d.Engine.Drain(t.Context()))
		r, err := s.Run(fixtureOwner, new(fixtureRun(key)))
		require.NoError(t, err)
		return r
	}
	must := func(_ *api.Run, err error) { require.NoError(t, err) }
	ends := func(key, status, calls string) {
		t.Helper()
		r := show(key)
		assert.Equal(t, status, r.Status, r.Error)
		assert.Empty(t, r.Standing)
		assert.Equal(t, calls, drain(sent), key)
	}
	ends("undone", run.RolledBack, "")

	// In these two, the newer write has been undone already.
	vote := &api.DecideRequest{RunRequest: fixtureRun("undo-gate")}
	vote.Body.Digest = show("undo-gate").Gate.Digest
	must(s.Approve(fixtureOwner, vote))
	ends("undo-gate", run.RolledBack, "gate tidy")

	resolve := &api.ResolveRequest{RunRequest: fixtureRun("undo-lost")}
	resolve.Body.Step, resolve.Body.As = "first", entry.ResolvedDone
	must(s.Resolve(fixtureOwner, resolve))
	ends("undo-lost", run.RolledBack, "tidy")

	must(s.Rollback(fixtureOwner, &api.ReopenRequest{RunRequest: fixtureRun("retried")}))
	ends("retried", run.RolledBack, "un-second un-retried-too un-retried tidy")

	vote = &api.DecideRequest{RunRequest: fixtureRun("approve")}
	vote.Body.Digest = show("approve").Gate.Digest
	must(s.Approve(auth.With(t.Context(), auth.Principal{Identity: "token:b", Person: "b"}), vote))
	ends("approve", run.Succeeded, "second tidy")

	signal := &api.SignalRequest{RunRequest: fixtureRun("holder")}
	signal.Body.Event = "go"
	must(s.Signal(fixtureOwner, signal))
	assert.Equal(t, []string{run.Succeeded, run.Succeeded}, []string{show("waiter-1").Status, show("waiter-2").Status})
	// Format 1 kept its waiters in no order.
	assert.Equal(t, "second tidy waiter second tidy waiter second tidy",
		strings.NewReplacer("-1", "", "-2", "").Replace(drain(sent)))

	verified, err := s.Verify(fixtureOwner, &api.VerifyRequest{})
	require.NoError(t, err)
	assert.Equal(t, 8, verified.Runs)
	assert.Empty(t, verified.Faulty)
}
