package journal_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/base/journal"
	"writ/shared/base/journal/journaltest"
)

const run = "r"

// book is the journal of one run.
type book struct {
	*journal.Journal
	t      *testing.T
	memory *journaltest.Memory
	now    time.Time
}

func newBook(t *testing.T, keys ...string) *book {
	memory := journaltest.NewMemory()
	b := &book{Journal: memory.Journal(), t: t, memory: memory, now: time.Unix(1_800_000_000, 0)}
	b.add(keys...)
	return b
}

func (b *book) commit(e *journal.Entry) {
	require.NoError(b.t, b.Store.Commit(b.t.Context(), journal.Batch{Run: run, Entries: []*journal.Entry{e}}))
}

func (b *book) add(keys ...string) {
	for _, key := range keys {
		b.now = b.now.Add(time.Second)
		b.commit(b.Entry(run, key, b.now, []byte(`{"n":1}`), []byte(`"the value"`)))
	}
}

// seal seals and anchors the run, and counts the seals that it took.
func (b *book) seal() int {
	entries, err := b.List(b.t.Context(), run, "")
	require.NoError(b.t, err)
	seals, err := b.Seals(b.t.Context(), run, b.now, entries)
	require.NoError(b.t, err)
	for _, seal := range seals {
		b.commit(seal)
		require.NoError(b.t, b.Anchor(b.t.Context(), seal))
	}
	return len(seals)
}

func (b *book) anchors() []journal.Anchor {
	anchors, err := b.Anchors.List(b.t.Context(), run)
	require.NoError(b.t, err)
	return anchors
}

func (b *book) verify() journal.Proof {
	proof, err := b.Verify(b.t.Context(), run, b.anchors())
	require.NoError(b.t, err)
	return proof
}

func TestMemoryKeepsTheContract(t *testing.T) {
	memory := journaltest.NewMemory()
	remove := func(_ *testing.T, run, key string) { memory.Remove(run, key) }
	journaltest.Run(t, journaltest.Subject{Journal: memory.Journal(), Remove: remove})
}

func TestNoPartOfAnEntryCanBeEdited(t *testing.T) {
	edits := map[string]func(*journal.Entry){
		"time":  func(e *journal.Entry) { e.At = e.At.Add(time.Microsecond) },
		"facts": func(e *journal.Entry) { e.Facts = []byte(`{"n":2}`) },
		"value": func(e *journal.Entry) { e.Value = []byte(`"another"`) },
		"value with its digest": func(e *journal.Entry) {
			e.Value = []byte(`"another"`)
			e.Digest = journal.Digest(e.Value)
		},
		"key": func(e *journal.Entry) { e.Key = "b#done" },
		"run": func(e *journal.Entry) { e.Run = "another" },
		"MAC": func(e *journal.Entry) { e.MAC = nil },
	}
	for part, edit := range edits {
		t.Run(part, func(t *testing.T) {
			b := newBook(t, "a#done")
			b.memory.Edit(run, "a#done", edit)
			_, err := b.Get(t.Context(), run, []string{"a#done"})
			assert.ErrorIs(t, err, journal.ErrTampered)
			_, err = b.List(t.Context(), run, "")
			assert.ErrorIs(t, err, journal.ErrTampered)
			assert.NotEmpty(t, b.verify().Faults)
		})
	}
}

func TestTextCannotMoveFromOneFieldToTheNext(t *testing.T) {
	one, other := journal.Entry{Run: "ab", Key: "c"}, journal.Entry{Run: "a", Key: "bc"}
	assert.NotEqual(t, one.Hash(), other.Hash())
}

func TestASealCoversWhatNoEarlierOneDoes(t *testing.T) {
	b := newBook(t, "a", "b")
	assert.Equal(t, 1, b.seal())
	assert.Zero(t, b.seal())
	b.add("c")
	assert.Equal(t, journal.Proof{Run: run, Entries: 4, Seals: 1, Unsealed: 1}, b.verify())
	assert.Equal(t, 1, b.seal())
	assert.Equal(t, journal.Proof{Run: run, Entries: 5, Seals: 2}, b.verify())
}

func TestALongRunTakesSeveralSeals(t *testing.T) {
	b := newBook(t)
	for i := range 5001 {
		b.add(fmt.Sprint(i))
	}
	assert.Equal(t, 2, b.seal())
	assert.Equal(t, journal.Proof{Run: run, Entries: 5003, Seals: 2}, b.verify())
}

func TestWhatIsRemovedShows(t *testing.T) {
	const first, last = journal.SealPrefix + "000000", journal.SealPrefix + "000001"
	for fault, removed := range map[string][]string{
		"1 of the entries under seal 0 were removed or edited":                {"a"},
		"seal 0 is missing or damaged":                                        {first},
		`the run was shortened: entry "` + last + `" is anchored but missing`: {"c", last},
		"the run was deleted: the journal holds nothing of it":                {"a", "b", "c", first, last},
	} {
		b := newBook(t, "a", "b")
		b.seal()
		b.add("c")
		b.seal()
		for _, key := range removed {
			b.memory.Remove(run, key)
		}
		assert.Contains(t, b.verify().Faults, fault)
	}
}

func TestValuesMayGoOnlyOnceTheyHaveExpired(t *testing.T) {
	b := newBook(t, "a")
	b.seal()
	require.NoError(t, b.Store.Expire(t.Context(), run))
	assert.Equal(t, []string{`the value of entry "a" was removed before it had expired`}, b.verify().Faults)
	b.add(journal.ExpiredKey)
	assert.Empty(t, b.verify().Faults)
}

func TestAnOlderCopyLacksWhatWasAnchoredSince(t *testing.T) {
	b := newBook(t, "a")
	b.seal()
	older := newBook(t, "a")
	older.seal()
	b.add("b")
	b.seal()

	lacking, err := b.Lacks(t.Context(), run, b.anchors())
	require.NoError(t, err)
	assert.Empty(t, lacking)
	lacking, err = older.Lacks(t.Context(), run, b.anchors())
	require.NoError(t, err)
	assert.Equal(t, b.anchors()[1:], lacking)

	// Going on from the copy gives it a seal of the same key, which is still not the anchored one.
	older.add("c")
	older.seal()
	lacking, err = older.Lacks(t.Context(), run, b.anchors())
	require.NoError(t, err)
	assert.Equal(t, b.anchors()[1:], lacking)
}

func TestAnExportIsCheckedWithThePublicKeyAlone(t *testing.T) {
	b := newBook(t, "a", "b")
	b.seal()
	b.add("unsealed")
	exported, err := b.Export(t.Context(), run)
	require.NoError(t, err)
	file, err := json.MarshalIndent(exported, "", "  ")
	require.NoError(t, err)
	assert.NotContains(t, string(file), "the value")

	publicKey, err := b.Signer.PublicKey(t.Context())
	require.NoError(t, err)
	var read journal.Bundle
	require.NoError(t, json.Unmarshal(file, &read))
	assert.Empty(t, read.Verify(publicKey).Faults)
	assert.NotEmpty(t, read.Verify(nil).Faults)
	read.Entries = read.Entries[:len(read.Entries)-1]
	assert.Equal(t, []string{"the export was changed, or was signed with another key"}, read.Verify(publicKey).Faults)

	b.memory.Remove(run, "a")
	_, err = b.Export(t.Context(), run)
	assert.ErrorIs(t, err, journal.ErrTampered)
}
