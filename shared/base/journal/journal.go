package journal

import (
	"context"
	"crypto/hmac"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"time"
)

// ErrTampered marks an entry that is not what Writ wrote.
var ErrTampered = errors.New("the journal has been tampered with")

// Journal authenticates entries on their way into a store and out of it, so
// that an approval planted in the database opens no gate.
type Journal struct {
	Store   Store
	Signer  Signer
	Anchors Anchors
}

// Entry makes an authenticated entry, to be committed.
func (j *Journal) Entry(run, key string, at time.Time, facts, value []byte) *Entry {
	e := &Entry{Run: run, Key: key, At: at.UTC().Truncate(time.Microsecond), Facts: facts, Value: value}
	if value != nil {
		e.Digest = Digest(value)
	}
	e.trusted = e.Hash()
	e.MAC = j.Signer.MAC(e.trusted)
	return e
}

// Get is Store.Get, refusing entries that are not authentic.
func (j *Journal) Get(ctx context.Context, run string, keys []string) ([]*Entry, error) {
	return j.authentic(j.Store.Get(ctx, run, keys))
}

// List is Store.List, refusing entries that are not authentic.
func (j *Journal) List(ctx context.Context, run, prefix string) ([]*Entry, error) {
	return j.authentic(j.Store.List(ctx, run, prefix))
}

func (j *Journal) authentic(entries []*Entry, err error) ([]*Entry, error) {
	if err != nil {
		return nil, fmt.Errorf("reading the journal: %w", err)
	}
	for _, e := range entries {
		if fault := j.fault(e); fault != "" {
			return nil, fmt.Errorf("%w: run %s: %s; see `writ audit verify %s`", ErrTampered, e.Run, fault, e.Run)
		}
	}
	return entries, nil
}

func (j *Journal) fault(e *Entry) string {
	switch {
	case e.trusted != nil:
		return ""
	case !hmac.Equal(e.MAC, j.Signer.MAC(e.Hash())):
		return fmt.Sprintf("entry %q was edited, or not written by Writ", e.Key)
	case e.Value != nil && Digest(e.Value) != e.Digest:
		return fmt.Sprintf("the value of entry %q was edited", e.Key)
	}
	return ""
}

// Anchor notes a committed entry outside the journal.
func (j *Journal) Anchor(ctx context.Context, e *Entry) error {
	if err := j.Anchors.Add(ctx, Anchor{Run: e.Run, Key: e.Key, Hash: hex.EncodeToString(e.Hash())}); err != nil {
		return fmt.Errorf("anchoring run %s: %w", e.Run, err)
	}
	return nil
}

// Lacks gives those of a run's anchors whose entries the journal does not have, or has otherwise.
func (j *Journal) Lacks(ctx context.Context, run string, anchors []Anchor) ([]Anchor, error) {
	keys := make([]string, len(anchors))
	for i, a := range anchors {
		keys[i] = a.Key
	}
	slices.Sort(keys)
	found, err := j.Store.Get(ctx, run, slices.Compact(keys))
	if err != nil {
		return nil, fmt.Errorf("reading the journal: %w", err)
	}
	hashes := make(map[string]string, len(found))
	for _, e := range found {
		hashes[e.Key] = hex.EncodeToString(e.Hash())
	}
	return slices.DeleteFunc(slices.Clone(anchors), func(a Anchor) bool { return hashes[a.Key] == a.Hash }), nil
}
