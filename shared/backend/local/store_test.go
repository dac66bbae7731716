package local

import (
	"errors"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/base/journal"
	"writ/shared/base/journal/journaltest"
)

func openJournal(t *testing.T, dir string) (*journal.Journal, *Store) {
	d := &Deployment{}
	j, err := d.openState(dir)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, errors.Join(d.store.Close(), d.anchors.file.Close(), d.owner.close())) })
	return j, d.store
}

func TestSQLiteKeepsTheContract(t *testing.T) {
	j, store := openJournal(t, filepath.Join(t.TempDir(), "a dir? 100% #1"))
	journaltest.Run(t, journaltest.Subject{Journal: j, Remove: func(t *testing.T, run, key string) {
		_, err := store.db.Exec("DELETE FROM entries WHERE run = ? AND key = ?", run, key)
		require.NoError(t, err)
	}})
}

func TestEveryConnectionSyncsItsCommits(t *testing.T) {
	_, store := openJournal(t, t.TempDir())
	var level int
	require.NoError(t, store.submit(&job{alone: func(w *writer) error {
		_, err := w.scan("PRAGMA synchronous", nil, &level)
		return err
	}}))
	assert.Equal(t, 2, level)
}

func TestWhatIsHeldYieldsToAnotherProcess(t *testing.T) {
	dir := t.TempDir()
	j, mine := openJournal(t, dir)
	_, theirs := openJournal(t, dir)
	batch := func(key string) journal.Batch {
		return journal.Batch{Run: "r", Entries: []*journal.Entry{j.Entry("r", key, time.Now(), []byte("{}"), nil)}}
	}
	start, claim := batch("start"), batch("claim")
	start.First, claim.Unless = true, []string{"close"}
	require.NoError(t, mine.Commit(t.Context(), start))
	require.NoError(t, theirs.Commit(t.Context(), batch("close")))
	require.ErrorIs(t, mine.Commit(t.Context(), claim), journal.ErrConflict)
	found, err := mine.Get(t.Context(), "r", []string{"close"})
	require.NoError(t, err)
	assert.Len(t, found, 1)
}

func TestARunThatIsTakenUpIsHeldWholeOrNotAtAll(t *testing.T) {
	dir := t.TempDir()
	j, mine := openJournal(t, dir)
	_, theirs := openJournal(t, dir)
	for run, size := range map[string]int{"short": longestHeld, "long": longestHeld + 1} {
		b := journal.Batch{Run: run}
		for i := range size {
			b.Entries = append(b.Entries, j.Entry(run, strconv.Itoa(i), time.Now(), []byte("{}"), []byte("1")))
		}
		require.NoError(t, theirs.Commit(t.Context(), b))
		require.NoError(t, mine.Hold(t.Context(), run))
		assert.Equal(t, run == "short", mine.held[run] != nil)
		assert.ErrorIs(t, mine.Commit(t.Context(), journal.Batch{Run: run, Entries: b.Entries[:1]}), journal.ErrConflict)
		found, err := j.List(t.Context(), run, "")
		require.NoError(t, err)
		assert.Len(t, found, size)
	}
}

func TestAFullDiskLosesNothingAcknowledged(t *testing.T) {
	j, store := openJournal(t, t.TempDir())
	limit := func(pages string) {
		require.NoError(t, store.submit(&job{alone: func(w *writer) error { return w.exec("PRAGMA max_page_count = " + pages) }}))
	}
	commit := func(key string) error {
		return store.Commit(t.Context(), journal.Batch{Run: "r", First: key == "0", Entries: []*journal.Entry{j.Entry("r", key, time.Now(), []byte("{}"), make([]byte, 20_000))}})
	}
	limit("40")
	stored, err := 0, commit("0")
	for ; err == nil; err = commit(strconv.Itoa(stored)) {
		stored++
	}
	require.ErrorContains(t, err, "full")
	d := &Deployment{store: store}
	assert.Contains(t, d.checkStorage(t.Context()).Detail, "journal.db: database or disk is full")
	limit("100000")
	require.NoError(t, commit(strconv.Itoa(stored)))
	assert.True(t, d.checkStorage(t.Context()).OK)
	store.Release("r")
	entries, err := j.List(t.Context(), "r", "")
	require.NoError(t, err)
	assert.Len(t, entries, stored+1)
}

func TestANewerFormatIsRefused(t *testing.T) {
	dir := t.TempDir()
	_, store := openJournal(t, dir)
	_, err := store.db.Exec("PRAGMA user_version = 99")
	require.NoError(t, err)
	_, err = OpenStore(filepath.Join(dir, "journal.db"))
	assert.ErrorContains(t, err, "newer Writ")
}
