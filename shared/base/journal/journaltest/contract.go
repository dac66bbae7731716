// Package journaltest is the contract that every journal store has to keep.
package journaltest

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/base/journal"
)

// Subject is a journal under test, with a way round its guards.
type Subject struct {
	*journal.Journal
	// Remove deletes an entry as somebody with access to the database could.
	Remove func(t *testing.T, run, key string)
}

type fixture struct {
	Subject
	t   *testing.T
	run string
}

func (f fixture) entry(key, value string) *journal.Entry {
	var data []byte
	if value != "" {
		data = []byte(value)
	}
	return f.Entry(f.run, key, time.Now(), []byte(`{"n":1}`), data)
}

func (f fixture) commit(b journal.Batch) error {
	b.Run = f.run
	return f.Store.Commit(f.t.Context(), b)
}

func (f fixture) add(entries ...*journal.Entry) {
	require.NoError(f.t, f.commit(journal.Batch{Entries: entries}))
}

func (f fixture) list(prefix string) []*journal.Entry {
	entries, err := f.List(f.t.Context(), f.run, prefix)
	require.NoError(f.t, err)
	return entries
}

// Run holds a journal to the contract.
func Run(t *testing.T, s Subject) {
	for name, test := range map[string]func(*testing.T, fixture){
		"first writer wins": firstWriterWins, "batches are atomic": atomicBatches, "reads": reads,
		"values expire": valuesExpire, "records": records, "tampering shows": tampering,
	} {
		t.Run(name, func(t *testing.T) { test(t, fixture{s, t, rand.Text()}) })
	}
}

func firstWriterWins(t *testing.T, f fixture) {
	var wins atomic.Int32
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() {
			err := f.commit(journal.Batch{Entries: []*journal.Entry{f.entry("a#claim/0", fmt.Sprint(i))}})
			if !errors.Is(err, journal.ErrConflict) && assert.NoError(t, err) {
				wins.Add(1)
			}
		})
	}
	wg.Wait()
	assert.EqualValues(t, 1, wins.Load())
	assert.Len(t, f.list(""), 1)
}

func atomicBatches(t *testing.T, f fixture) {
	f.add(f.entry("closed", ""))
	fresh, put := f.entry("fresh", "1"), journal.Put(f.run, "k", 1)
	for _, b := range []journal.Batch{
		{Entries: []*journal.Entry{fresh, f.entry("closed", "")}, Changes: []journal.Change{put}},
		{Entries: []*journal.Entry{fresh}, Unless: []string{"other", "closed"}, Changes: []journal.Change{put}},
		{Entries: []*journal.Entry{fresh}, Changes: []journal.Change{put.If([]byte("2"))}},
	} {
		require.ErrorIs(t, f.commit(b), journal.ErrConflict)
	}
	assert.Len(t, f.list(""), 1)
	value, err := f.Store.Record(t.Context(), f.run, "k")
	require.NoError(t, err)
	assert.Nil(t, value)
	require.NoError(t, f.commit(journal.Batch{Entries: []*journal.Entry{fresh}, Unless: []string{"other"}, Changes: []journal.Change{put.If(nil)}}))
}

func reads(t *testing.T, f fixture) {
	var keys []string
	for i := range 130 {
		keys = append(keys, fmt.Sprintf("each[%d]#done", i))
		f.add(f.entry(keys[i], `"é"`))
	}
	large := f.entry("large#done", string(bytes.Repeat([]byte("0123456789"), 500_000)))
	f.add(large)

	got, err := f.Get(t.Context(), f.run, append(keys, "absent"))
	require.NoError(t, err)
	assert.Len(t, got, 130)
	assert.Len(t, f.list("each[1"), 41)
	found := f.list("large")
	require.Len(t, found, 1)
	assert.True(t, bytes.Equal(large.Value, found[0].Value))
	assert.True(t, large.At.Equal(found[0].At))
}

func valuesExpire(t *testing.T, f fixture) {
	f.add(f.entry("small", "1"), f.entry("large", string(bytes.Repeat([]byte("x"), 1<<20))))
	require.NoError(t, f.Store.Expire(t.Context(), f.run))
	entries := f.list("")
	require.Len(t, entries, 2)
	for _, e := range entries {
		assert.Nil(t, e.Value)
		assert.NotEmpty(t, e.Digest)
	}
}

func records(t *testing.T, f fixture) {
	ctx, table := t.Context(), f.run
	for _, key := range []string{"a/2", "a/1", "b/1", "a/3"} {
		require.NoError(t, journal.Apply(ctx, f.Store, journal.Put(table, key, key)))
	}
	keys := func(q journal.Query) (keys []string) {
		q.Table = table
		require.NoError(t, journal.Each(ctx, f.Store, q, func(r journal.Record, v string) error {
			assert.Equal(t, r.Key, v)
			keys = append(keys, r.Key)
			return nil
		}))
		return keys
	}
	assert.Equal(t, []string{"a/1", "a/2", "a/3", "b/1"}, keys(journal.Query{}))
	assert.Equal(t, []string{"a/2", "a/3"}, keys(journal.Query{Prefix: "a/", After: "a/1"}))
	assert.Equal(t, []string{"a/3", "a/2"}, keys(journal.Query{After: "b/1", Descending: true, Limit: 2}))

	require.ErrorIs(t, journal.Apply(ctx, f.Store, journal.Put(table, "b/1", "x").If(nil)), journal.ErrConflict)
	require.ErrorIs(t, journal.Apply(ctx, f.Store, journal.Delete(table, "b/1").If([]byte(`"x"`))), journal.ErrConflict)
	require.NoError(t, journal.Apply(ctx, f.Store, journal.Delete(table, "b/1").If([]byte(`"b/1"`)), journal.Delete(table, "absent")))
	assert.Empty(t, keys(journal.Query{Prefix: "b/"}))
}

func tampering(t *testing.T, f fixture) {
	remove := func(f fixture, keys ...string) {
		for _, key := range keys {
			f.Remove(f.t, f.run, key)
		}
	}
	forged := func(f fixture, key string) *journal.Entry {
		return &journal.Entry{Run: f.run, Key: key, At: time.Now(), Facts: []byte(`{"n":2}`), MAC: f.entry(key, "").MAC}
	}
	first, second := journal.SealPrefix+"000000", journal.SealPrefix+"000001"
	for want, tamper := range map[string]func(fixture){
		"":                         func(fixture) {},
		`"b" was edited`:           func(f fixture) { remove(f, "b"); f.add(forged(f, "b")) },
		"under seal 0 were remove": func(f fixture) { remove(f, "b") },
		"not written by Writ":      func(f fixture) { f.add(forged(f, "vote")) },
		"shortened":                func(f fixture) { remove(f, "c", second) },
		"deleted":                  func(f fixture) { remove(f, "a", "b", "c", first, second) },
	} {
		f.run = rand.Text()
		for _, keys := range [][]string{{"a", "b"}, {"c"}} {
			for _, key := range keys {
				f.add(f.entry(key, "1"))
			}
			seals, err := f.Seals(t.Context(), f.run, time.Now(), f.list(""))
			require.NoError(t, err)
			f.add(seals...)
			require.NoError(t, f.Anchor(t.Context(), seals[0]))
		}
		tamper(f)
		anchors, err := f.Anchors.List(t.Context(), f.run)
		require.NoError(t, err)
		proof, err := f.Verify(t.Context(), f.run, anchors)
		require.NoError(t, err)
		if want == "" {
			assert.Equal(t, journal.Proof{Run: f.run, Entries: 5, Seals: 2}, proof)
		} else {
			assert.Contains(t, fmt.Sprint(proof.Faults), want)
		}
	}
}
