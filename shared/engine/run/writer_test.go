package run_test

import (
	"context"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/base/journal"
	"writ/shared/engine/entry"
	"writ/shared/engine/run"
	"writ/shared/engine/run/runtest"
)

const oneWrite = "steps: [{id: a, call: s.put}]"

// fullDisk refuses commits until a time.
type fullDisk struct {
	journal.Store
	until time.Time
}

func (d fullDisk) Commit(ctx context.Context, b journal.Batch) error {
	if time.Now().Before(d.until) {
		return syscall.ENOSPC
	}
	return d.Store.Commit(ctx, b)
}

// blind fails every read.
type blind struct{ journal.Store }

func (blind) Get(context.Context, string, []string) ([]*journal.Entry, error) {
	return nil, syscall.EIO
}

func stageAnswer(t *testing.T, w run.Writer) {
	require.NoError(t, w.Stage(entry.OutcomeKey("a", 0), &entry.Outcome{Delivery: entry.Answered}, entry.Data{Value: "answer"}))
}

func TestWhoLosesAKeyThenReadsTheWinner(t *testing.T) {
	d := runtest.New(t, oneWrite, "")
	r := d.Start(d.Process("first"))
	loser, key := d.Reread(r), entry.DoneKey("a")
	require.False(t, loser.Has(key))

	require.NoError(t, r.Latest(t.Context()).Writer().Put(t.Context(), key, &entry.StepEnd{}, entry.Data{Value: "first"}))
	err := loser.Writer().Put(t.Context(), key, &entry.StepEnd{}, entry.Data{Value: "second"})
	require.ErrorIs(t, err, journal.ErrConflict)
	assert.Equal(t, "first", loser.DataAt(key).Value)
}

func TestAnAnswerIsStoredThoughItsBatchLoses(t *testing.T) {
	d := runtest.New(t, oneWrite, "")
	r := d.Start(d.Process("first"))
	w := r.Latest(t.Context()).Writer()
	stageAnswer(t, w)
	require.NoError(t, d.Reread(r).Cancel(t.Context(), runtest.Requester, "", false))

	claim := run.Unless(entry.CloseKey("", 0)).Add(entry.ClaimKey("b", 0), &entry.Claim{}, entry.Data{})
	require.ErrorIs(t, w.Commit(t.Context(), claim), journal.ErrConflict)
	assert.True(t, d.Reread(r).Has(entry.OutcomeKey("a", 0)))
	assert.False(t, d.Reread(r).Has(entry.ClaimKey("b", 0)))
}

func TestNothingButAnAnswerIsStoredAfterAFailedRead(t *testing.T) {
	d := runtest.New(t, oneWrite, "")
	r := d.Start(d.Process("first"))
	read := r.Latest(t.Context())
	stageAnswer(t, read.Writer())
	r.Runs.Journal.Store = blind{d.Memory}
	require.False(t, read.Has(entry.CloseKey("", 0)))

	err := read.Writer().Put(t.Context(), entry.DoneKey("a"), &entry.StepEnd{}, entry.Data{})
	require.ErrorIs(t, err, syscall.EIO)
	assert.True(t, d.Reread(r).Has(entry.OutcomeKey("a", 0)))
	assert.False(t, d.Reread(r).Has(entry.DoneKey("a")))
}

func TestAnAnswerOutlastsAFullDiskAndItsTask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := runtest.New(t, oneWrite, "")
		r := d.Start(d.Process("first"))
		r.Runs.Journal.Store = fullDisk{d.Memory, time.Now().Add(3 * time.Hour)}
		task, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		w := r.Latest(task).Writer()
		stageAnswer(t, w)

		require.NoError(t, w.Flush(task))
		assert.Equal(t, "answer", d.Reread(r).DataAt(entry.OutcomeKey("a", 0)).Value)
	})
}

func TestAFullDiskDoesNotKeepAProcessFromStopping(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := runtest.New(t, oneWrite, "")
		r := d.Start(d.Process("first"))
		r.Runs.Journal.Store = fullDisk{d.Memory, time.Now().Add(3 * time.Hour)}
		life, stop := context.WithTimeout(t.Context(), time.Minute)
		defer stop()
		r.Runs.Life = life
		w := r.Latest(t.Context()).Writer()
		stageAnswer(t, w)

		began := time.Now()
		require.Error(t, w.Flush(t.Context()))
		assert.Equal(t, 90*time.Second, time.Since(began))
	})
}

func TestWhatIsDoneAgainAfterACrashIsSpentOnce(t *testing.T) {
	d := runtest.New(t, oneWrite, "limits: {budget: {calls: 2}}")
	r := d.Start(d.Process("first"))
	spend := func(attempt int) entry.Usage {
		total, err := d.Reread(r).Writer().Spend(t.Context(), entry.SpentKey("a", attempt), entry.Usage{Calls: 1})
		require.NoError(t, err)
		return total
	}
	assert.EqualValues(t, 1, spend(0).Calls)
	assert.EqualValues(t, 1, spend(0).Calls)
	assert.Empty(t, r.Exceeded(spend(1)))
	assert.Equal(t, "the run has used its budget of 2 calls", r.Exceeded(spend(2)))
	assert.Empty(t, r.Exceeded(spend(1)), "what was within the budget stays so")
}

func TestAnEffectSortsAfterItsCauseWhenTheClockIsBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := runtest.New(t, oneWrite, "")
		ahead := d.Process("first")
		ahead.Clock = fastClock{}
		r := d.Start(ahead)
		done := &entry.StepEnd{}
		require.NoError(t, d.Reread(r).Writer().Put(t.Context(), entry.DoneKey("a"), done, entry.Data{}))
		assert.True(t, done.At.After(r.Started))
	})
}

type fastClock struct{ run.RealClock }

func (fastClock) Now() time.Time { return time.Now().Add(time.Hour) }
