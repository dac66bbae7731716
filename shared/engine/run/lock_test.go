package run_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/engine/entry"
	"writ/shared/engine/run"
	"writ/shared/engine/run/runtest"
	"writ/shared/lang/plan"
)

func TestALockGoesToTheFirstRunThatStillWantsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := t.Context()
		d := runtest.New(t, "lock: {key: k, on_busy: wait}\n"+oneWrite, "")
		runs := d.Process("first")
		var queue []*run.Run
		for range 3 {
			time.Sleep(time.Millisecond)
			queue = append(queue, d.Start(runs))
		}
		first := queue[0].Latest(ctx)
		lock, err := first.LockName(first.Plan.Top(0))
		require.NoError(t, err)
		isTurnOf := func(r *run.Run) bool {
			park := plan.Park{Until: time.Now().Add(time.Hour).UnixMilli(), Tickets: []string{run.Claimant{Run: r.ID}.Ticket(lock, r.Started)}}
			over, err := runs.Over(ctx, r.ID, park)
			require.NoError(t, err)
			return over
		}
		assert.True(t, isTurnOf(queue[0]))
		assert.False(t, isTurnOf(queue[1]))

		// The first ends, and its process dies before it has taken its ticket away.
		require.NoError(t, first.Writer().End(ctx, &entry.End{Status: run.Cancelled}, entry.Data{}, &run.Batch{}))
		require.NoError(t, runs.WakeNext(ctx, lock))
		assert.Equal(t, []string{queue[1].ID}, d.Woken)
		assert.True(t, isTurnOf(queue[1]))
		assert.False(t, isTurnOf(queue[2]))
	})
}
