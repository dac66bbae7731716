package run

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v5"

	"writ/shared/base/journal"
)

// Snapshot is one goroutine's reading of a run. It remembers which entries were
// absent until Refresh. Its first error sticks: reads then find nothing and
// commits fail, so callers may decide first and check Err once.
type Snapshot struct {
	*Run
	Ctx   context.Context
	Epoch int

	absent map[string]bool
	listed bool
	staged []*Entry
	err    error
}

// Read begins a reading of the run in an epoch.
func (r *Run) Read(ctx context.Context, epoch int) *Snapshot {
	return &Snapshot{Run: r, Ctx: ctx, Epoch: epoch, absent: make(map[string]bool, 8)}
}

// Latest begins a reading of the run in its newest epoch.
func (r *Run) Latest(ctx context.Context) *Snapshot {
	s := r.Read(ctx, 0)
	s.Load(Key("", KindReopen, 0), Key("", KindEnd, 0), Key("", KindExpired))
	s.Epoch = s.Count(Key("", KindReopen))
	return s
}

// Err is the first error that the reading met.
func (s *Snapshot) Err() error { return s.err }

// Fail makes an error stick, and reports whether the reading has one.
func (s *Snapshot) Fail(err error) bool {
	if s.err == nil {
		s.err = err
	}
	return s.err != nil
}

// Refresh forgets what was absent.
func (s *Snapshot) Refresh() {
	clear(s.absent)
	s.listed = false
}

// Load fetches entries ahead of need, in one round trip.
func (s *Snapshot) Load(keys ...string) {
	if s.listed || s.err != nil {
		return
	}
	var wanted []string
	for _, key := range keys {
		if !s.absent[key] && s.cached(key) == nil {
			s.absent[key], wanted = true, append(wanted, key)
		}
	}
	if len(wanted) > 0 {
		s.take(s.Journal.Get(s.Ctx, s.ID, wanted))
	}
}

func (s *Snapshot) take(found []*journal.Entry, err error) []*Entry {
	if s.Fail(err) {
		return nil
	}
	entries := make([]*Entry, len(found))
	for i, raw := range found {
		if entries[i] = s.cached(raw.Key); entries[i] == nil {
			if entries[i], err = decode(raw); s.Fail(err) {
				return nil
			}
		}
		delete(s.absent, raw.Key)
	}
	s.remember(entries...)
	return entries
}

// Get gives an entry, or nil. What was absent stays so until Refresh, even if
// another goroutine has read it since, so one reading never contradicts itself.
func (s *Snapshot) Get(key string) *Entry {
	for _, e := range s.staged {
		if e.Key == key {
			return e
		}
	}
	if s.absent[key] {
		return nil
	}
	if e := s.cached(key); e != nil {
		return e
	}
	if s.Load(key); s.listed {
		s.absent[key] = true
	}
	if s.absent[key] {
		return nil
	}
	return s.cached(key)
}

// Count gives the number of entries PREFIX/0, PREFIX/1 and so on.
func (s *Snapshot) Count(prefix string) int {
	return Search(func(n int) bool { return s.Get(prefix+"/"+strconv.Itoa(n)) != nil })
}

// Search gives the first number that is not there, in logarithmic time. The
// numbers that are there have to run from zero without a gap.
func Search(there func(n int) bool) int {
	low, high := 0, 0
	for there(high) {
		low, high = high+1, 2*high+1
	}
	return low + sort.Search(high-low, func(i int) bool { return !there(low + i) })
}

// List gives the entries whose keys have a prefix, oldest first.
func (s *Snapshot) List(prefix string) []*Entry {
	if s.err != nil {
		return nil
	}
	entries := s.take(s.Journal.List(s.Ctx, s.ID, prefix))
	s.listed = s.listed || prefix == ""
	slices.SortFunc(entries, func(a, b *Entry) int { return a.At.Compare(b.At) })
	return entries
}

// Data gives an entry's data, or none for a nil entry.
func (s *Snapshot) Data(e *Entry) Data {
	if e == nil {
		return Data{}
	}
	d, err := e.Data()
	if s.Fail(err); err != nil {
		// DynamoDB can show an entry a moment before its value, so the next try reads afresh.
		s.forget(s.ID)
	}
	return d
}

// New makes an entry, to be staged or committed.
func (s *Snapshot) New(key string, f Facts, d Data) *Entry {
	return s.newAt(key, s.stamp(), f, s.encode(d))
}

func (s *Snapshot) encode(d Data) []byte {
	salt := ""
	if s.salted {
		salt = rand.Text()
	}
	value, err := d.encode(salt)
	s.Fail(err)
	return value
}

func (s *Snapshot) newAt(key string, at time.Time, f Facts, value []byte) *Entry {
	f.Epoch = s.Epoch
	facts, err := json.Marshal(f)
	s.Fail(err)
	raw := s.Journal.Entry(s.ID, key, at, facts, value)
	return &Entry{Facts: f, Key: key, At: raw.At, Raw: raw}
}

// Batch is what a Commit stores, all or nothing.
type Batch struct {
	Entries []*Entry
	Unless  []string
	Changes []journal.Change
	first   bool
}

// Add makes the batch of some entries.
func Add(entries ...*Entry) Batch { return Batch{Entries: entries} }

// Stage holds the record of a call back for the next commit, which saves that
// commit. Whoever stages has to Flush before they wait or return.
func (s *Snapshot) Stage(e *Entry) { s.staged = append(s.staged, e) }

// Staged reports whether an entry has yet to be stored.
func (s *Snapshot) Staged(e *Entry) bool { return slices.Contains(s.staged, e) }

// Commit stores a batch with whatever is staged, and reports whether it did.
// After a conflict the staged entries are stored alone and the reading is refreshed.
func (s *Snapshot) Commit(b Batch) bool {
	if s.err == nil {
		b.Entries = append(slices.Clip(s.staged), b.Entries...)
		err := s.store(b)
		if err == nil {
			s.staged = nil
			return true
		}
		if !errors.Is(err, journal.ErrConflict) {
			s.Fail(err)
		}
	}
	s.Flush()
	s.Refresh()
	return false
}

// Flush stores what is staged, even after an error: a call that was made has
// to be recorded. It reports false if another writer's record came first.
func (s *Snapshot) Flush() bool {
	if len(s.staged) == 0 {
		return true
	}
	err := s.store(Add(s.staged...))
	if errors.Is(err, journal.ErrConflict) && len(s.staged) > 1 {
		// Each entry rests on those before it, so they are stored up to the one that conflicts.
		for _, e := range s.staged {
			if s.store(Add(e)) != nil {
				break
			}
		}
	}
	if s.staged = nil; err != nil {
		s.Refresh()
	}
	if !errors.Is(err, journal.ErrConflict) {
		s.Fail(err)
	}
	return err == nil
}

// lastChance is how long the record of a call is still retried once its process has been told to stop.
const lastChance = 30 * time.Second

// insist retries the record of a call for as long as the process lives, since nothing else holds the answer.
func (s *Snapshot) insist(b journal.Batch) error {
	ctx, giveUp := context.WithCancel(context.WithoutCancel(s.Ctx))
	defer giveUp()
	defer context.AfterFunc(s.Ctx, func() { time.AfterFunc(lastChance, giveUp) })()
	pauses := backoff.NewExponentialBackOff()
	pauses.MaxInterval = 5 * time.Second
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := s.Journal.Store.Commit(context.WithoutCancel(ctx), b)
		if errors.Is(err, journal.ErrConflict) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0))
	return err
}

func (s *Snapshot) store(b Batch) error {
	raw := journal.Batch{Run: s.ID, Unless: b.Unless, Changes: b.Changes, First: b.first, Entries: make([]*journal.Entry, len(b.Entries))}
	for i, e := range b.Entries {
		raw.Entries[i] = e.Raw
	}
	ctx := context.WithoutCancel(s.Ctx)
	err := s.Journal.Store.Commit(ctx, raw)
	if len(s.staged) > 0 && err != nil && !errors.Is(err, journal.ErrConflict) {
		s.Log.Warn("the answer of a call is kept until it can be recorded", "run", s.ID, "error", err)
		err = s.insist(raw)
	}
	if err != nil {
		return fmt.Errorf("writing the journal: %w", err)
	}
	s.remember(b.Entries...)
	for _, e := range b.Entries {
		delete(s.absent, e.Key)
	}
	if s.Noticed != nil && slices.ContainsFunc(b.Changes, func(c journal.Change) bool { return c.Table == NoticeTable }) {
		s.Noticed(ctx)
	}
	return nil
}
