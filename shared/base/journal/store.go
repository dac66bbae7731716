// Package journal is the record of runs and their audit log in one. Entries are
// only added, and the first writer of a key wins, which is all the coordination
// that concurrent executors need. Beside them sit records: small mutable rows
// (indexes, locks, tokens) that prove nothing and can change with an entry
// atomically.
package journal

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"time"
)

// Entry is one fact about a run. It is never changed once committed.
type Entry struct {
	Run string `json:"run"`
	Key string `json:"key"`
	// At is kept to the microsecond.
	At time.Time `json:"at"`
	// Facts is kept for good, byte for byte, and holds no data of the estate.
	Facts json.RawMessage `json:"facts"`
	// Digest is the hex SHA-256 of Value, or empty when the entry has none.
	Digest string `json:"digest,omitempty"`
	MAC    []byte `json:"-"`
	// Value holds arguments, results and errors. It is nil once it has expired.
	Value []byte `json:"-"`

	// trusted is the entry's hash, if this process made the entry.
	trusted []byte
}

// Hash covers everything but the value, which Digest stands for.
func (e *Entry) Hash() []byte {
	if e.trusted != nil {
		return e.trusted
	}
	text := binary.BigEndian.AppendUint64(make([]byte, 0, 512), uint64(e.At.UnixMicro()))
	for _, field := range []string{e.Run, e.Key, string(e.Facts), e.Digest} {
		text = append(binary.BigEndian.AppendUint32(text, uint32(len(field))), field...)
	}
	sum := sha256.Sum256(text)
	return sum[:]
}

// Digest gives the hex SHA-256 of data.
func Digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Record is a mutable row. Its value is JSON of at most 350 KB.
type Record struct {
	Table string
	Key   string
	Value []byte
}

// Change writes a record, or deletes it when Value is nil.
type Change struct {
	Record
	// Checked makes the batch conflict unless the stored value equals Was; a
	// nil Was stands for no record.
	Checked bool
	Was     []byte
}

// Batch is committed whole or not at all. It names a key at most once, and has
// at most 90 parts, an entry with a value counting as two.
type Batch struct {
	Run     string
	Entries []*Entry
	// Unless lists keys of the run that must not exist.
	Unless  []string
	Changes []Change
	// First promises that the run has no entries unless this batch conflicts.
	First bool
}

// Query selects records of a table in the byte order of their keys.
type Query struct {
	Table  string
	Prefix string
	// After is the last key of the page before.
	After      string
	Descending bool
	Limit      int // zero for all
}

// ErrConflict means that a batch lost to another writer, and nothing of it was stored.
var ErrConflict = errors.New("another writer came first")

// Store keeps entries and records. Every read sees every commit that this
// process has made or been told of, and a commit is durable when it returns.
type Store interface {
	// Commit fails with ErrConflict if an entry's key exists or a condition fails.
	Commit(ctx context.Context, b Batch) error
	// Get gives those of the keys that exist, in any order, with their values.
	Get(ctx context.Context, run string, keys []string) ([]*Entry, error)
	// List gives the entries whose keys have the prefix, in any order, with their values.
	List(ctx context.Context, run, prefix string) ([]*Entry, error)
	// Expire deletes the values of a run, and leaves its entries.
	Expire(ctx context.Context, run string) error
	// Record gives a record's value, or nil.
	Record(ctx context.Context, table, key string) ([]byte, error)
	Records(ctx context.Context, q Query) ([]Record, error)
}

// Signer holds a deployment's keys.
type Signer interface {
	// MAC authenticates data quickly, with no call to another service.
	MAC(data []byte) []byte
	// Sign signs a SHA-256 digest: as the message with Ed25519, or as the
	// digest with ECDSA, in ASN.1.
	Sign(ctx context.Context, digest []byte) ([]byte, error)
	// PublicKey gives the key in PKIX form.
	PublicKey(ctx context.Context) ([]byte, error)
}

// Anchor notes, outside the journal, that an entry existed.
type Anchor struct {
	Run  string `json:"run"`
	Key  string `json:"key"`
	Hash string `json:"hash"`
}

// Anchors is a store that the journal's writers can add to but not take from.
type Anchors interface {
	// Add may be repeated.
	Add(ctx context.Context, a Anchor) error
	// List gives a run's anchors, or every run's when run is empty.
	List(ctx context.Context, run string) ([]Anchor, error)
}

// Put makes the change that stores v as JSON. v must be encodable.
func Put(table, key string, v any) Change {
	value, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return Change{Record: Record{Table: table, Key: key, Value: value}}
}

// Delete makes the change that removes a record.
func Delete(table, key string) Change {
	return Change{Record: Record{Table: table, Key: key}}
}

// If makes the change depend on the stored value.
func (c Change) If(was []byte) Change {
	c.Checked, c.Was = true, was
	return c
}

// Apply commits changes on their own.
func Apply(ctx context.Context, s Store, changes ...Change) error {
	return s.Commit(ctx, Batch{Changes: changes})
}

// Read decodes a record, and also gives it as stored: nil when there is none.
func Read[T any](ctx context.Context, s Store, table, key string) (v T, stored []byte, err error) {
	if stored, err = s.Record(ctx, table, key); stored != nil {
		err = json.Unmarshal(stored, &v)
	}
	return v, stored, err
}

// Each decodes the records of a query one by one, until visit fails.
func Each[T any](ctx context.Context, s Store, q Query, visit func(r Record, v T) error) error {
	records, err := s.Records(ctx, q)
	if err != nil {
		return err
	}
	for _, r := range records {
		var v T
		if err := json.Unmarshal(r.Value, &v); err != nil {
			return err
		}
		if err := visit(r, v); err != nil {
			return err
		}
	}
	return nil
}
