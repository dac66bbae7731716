package run

import (
	"context"
	"errors"
	"maps"
	"sort"
	"strings"

	"writ/shared/base/journal"
	"writ/shared/engine/entry"
)

// Reader is one goroutine's reading of a run, in an epoch. It fetches entries as
// they are asked for, and remembers which were absent until Refresh, so that it
// never contradicts itself.
//
// Expressions and previews read through it from deep inside their evaluation. So,
// like a bufio.Scanner, it keeps its first error for Err, and finds nothing more
// after that. A Writer commits nothing that rests on a reading which has failed.
type Reader struct {
	*Run
	Epoch int

	ctx    context.Context
	err    error
	absent map[entry.Key]bool
	// all is nil until LoadAll. Then it is the run at one moment, with what has
	// been committed through this reading since, and answers every question.
	all map[entry.Key]entry.Entry
	// listed is a prefix whose entries have all been fetched.
	listed string
	// staged holds entries that the reading's Writer has yet to store.
	staged []entry.Entry
	ledger Ledger
}

// Read begins a reading of the run in an epoch.
func (r *Run) Read(ctx context.Context, epoch int) *Reader {
	return &Reader{Run: r, Epoch: epoch, ctx: ctx, absent: make(map[entry.Key]bool, 8)}
}

// Latest begins a reading of the run in its newest epoch.
func (r *Run) Latest(ctx context.Context) *Reader {
	read := r.Read(ctx, 0)
	read.Load(entry.ReopenKey(0), entry.EndKey(0), entry.ExpiredKey)
	read.Epoch = read.Count(entry.ReopenKey)
	return read
}

// Err is the first error that the reading met.
func (r *Reader) Err() error { return r.err }

// failed keeps an error, unless there has been one, and reports whether there has.
func (r *Reader) failed(err error) bool {
	if r.err == nil {
		r.err = err
	}
	return r.err != nil
}

// Refresh forgets what was absent.
func (r *Reader) Refresh() {
	clear(r.absent)
	r.all, r.listed, r.ledger = nil, "", nil
}

// Load fetches entries ahead of need, in one round trip.
func (r *Reader) Load(keys ...entry.Key) {
	if r.all != nil || r.err != nil {
		return
	}
	var wanted []string
	for _, key := range keys {
		if r.absent[key] || r.cached(key) != nil {
			continue
		}
		r.absent[key] = true
		if r.listed == "" || !strings.HasPrefix(string(key), r.listed) {
			wanted = append(wanted, string(key))
		}
	}
	if len(wanted) > 0 {
		r.take(r.Runs.Journal.Get(r.ctx, r.ID, wanted))
	}
}

func (r *Reader) take(found []*journal.Entry, err error) []entry.Entry {
	if r.failed(err) {
		return nil
	}
	entries := make([]entry.Entry, len(found))
	for i, stored := range found {
		key := entry.Key(stored.Key)
		entries[i] = r.cached(key)
		if entries[i] == nil {
			entries[i], err = entry.Decode(stored)
		}
		if r.failed(err) {
			return nil
		}
		delete(r.absent, key)
	}
	r.remember(entries...)
	return entries
}

// LoadAll reads the whole run. Until Refresh, nothing that others add is seen.
func (r *Reader) LoadAll() {
	if r.all != nil || r.err != nil {
		return
	}
	r.cache.RLock()
	// Only a write that stands can be resolved after the end, by whichever process.
	if r.endedHere != nil && r.endedHere.Epoch == r.Epoch && r.endedHere.Standing == 0 {
		r.all = maps.Clone(r.entries)
	}
	r.cache.RUnlock()
	if r.all == nil {
		r.listAll()
	}
}

func (r *Reader) listAll() {
	entries := r.take(r.Runs.Journal.List(r.ctx, r.ID, ""))
	r.all = make(map[entry.Key]entry.Entry, len(entries)+4)
	for _, e := range entries {
		r.all[e.Base().Key] = e
	}
}

// List gives the entries whose keys have a prefix, staged ones too, in no order.
func (r *Reader) List(prefix string) []entry.Entry {
	if prefix == "" {
		r.LoadAll()
	}
	var entries []entry.Entry
	if r.all == nil && r.err == nil {
		entries = r.take(r.Runs.Journal.List(r.ctx, r.ID, prefix))
		r.listed = prefix
	}
	for key, e := range r.all {
		if strings.HasPrefix(string(key), prefix) {
			entries = append(entries, e)
		}
	}
	for _, e := range r.staged {
		if strings.HasPrefix(string(e.Base().Key), prefix) {
			entries = append(entries, e)
		}
	}
	return entries
}

// Get gives an entry, or nil.
func (r *Reader) Get(key entry.Key) entry.Entry {
	for _, e := range r.staged {
		if e.Base().Key == key {
			return e
		}
	}
	if r.all != nil {
		return r.all[key]
	}
	if r.absent[key] {
		return nil
	}
	if e := r.cached(key); e != nil {
		return e
	}
	r.Load(key)
	if r.absent[key] {
		return nil
	}
	return r.cached(key)
}

// Has reports whether an entry exists.
func (r *Reader) Has(key entry.Key) bool { return r.Get(key) != nil }

// Get gives an entry as the type of its kind, or nil.
func Get[T entry.Entry](r *Reader, key entry.Key) T {
	e, _ := r.Get(key).(T)
	return e
}

// Count gives the number of entries in a series that is numbered from zero without a gap.
func (r *Reader) Count(key func(n int) entry.Key) int {
	low, high := 0, 0
	for r.Has(key(high)) {
		low, high = high+1, 2*high+1
	}
	return low + sort.Search(high-low, func(i int) bool { return !r.Has(key(low + i)) })
}

// Data gives an entry's data.
func (r *Reader) Data(e entry.Entry) entry.Data {
	data, err := e.Base().Data()
	if errors.Is(err, entry.ErrNoValue) {
		// DynamoDB can show an entry a moment before its value, so the next try reads afresh.
		r.Runs.forget(r.ID)
		err = Refuse(ErrState, "%w", err)
	}
	r.failed(err)
	return data
}

// DataAt gives the data of an entry, or none if there is no such entry.
func (r *Reader) DataAt(key entry.Key) entry.Data {
	if e := r.Get(key); e != nil {
		return r.Data(e)
	}
	return entry.Data{}
}
