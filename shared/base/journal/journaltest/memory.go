package journaltest

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/x509"
	"slices"
	"strings"
	"sync"

	"writ/shared/base/journal"
)

// Memory is a journal's store, key and anchors, with nothing on disk.
type Memory struct {
	mu      sync.Mutex
	entries map[string]map[string]journal.Entry
	records map[[2]string][]byte
	anchors []journal.Anchor
}

// NewMemory gives an empty one.
func NewMemory() *Memory {
	return &Memory{entries: map[string]map[string]journal.Entry{}, records: map[[2]string][]byte{}}
}

// Commit implements journal.Store.
func (m *Memory) Commit(_ context.Context, b journal.Batch) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	keys := slices.Clone(b.Unless)
	for _, e := range b.Entries {
		keys = append(keys, e.Key)
	}
	for i, key := range keys {
		if slices.Contains(keys[:i], key) {
			panic("DynamoDB would refuse a batch that names a key twice: " + key)
		}
		if _, exists := m.entries[b.Run][key]; exists {
			return journal.ErrConflict
		}
	}
	for _, c := range b.Changes {
		if c.Checked && !bytes.Equal(m.records[[2]string{c.Table, c.Key}], c.Was) {
			return journal.ErrConflict
		}
	}
	for _, e := range b.Entries {
		if m.entries[b.Run] == nil {
			m.entries[b.Run] = map[string]journal.Entry{}
		}
		m.entries[b.Run][e.Key] = journal.Entry{Run: e.Run, Key: e.Key, At: e.At, Facts: e.Facts, Digest: e.Digest, MAC: e.MAC, Value: e.Value}
	}
	for _, c := range b.Changes {
		m.records[[2]string{c.Table, c.Key}] = c.Value
		if c.Value == nil {
			delete(m.records, [2]string{c.Table, c.Key})
		}
	}
	return nil
}

// Get implements journal.Store. It reads its keys one at a time, as DynamoDB does.
func (m *Memory) Get(_ context.Context, run string, keys []string) (found []*journal.Entry, _ error) {
	for _, key := range keys {
		m.mu.Lock()
		if e, ok := m.entries[run][key]; ok {
			found = append(found, &e)
		}
		m.mu.Unlock()
	}
	return found, nil
}

// List implements journal.Store.
func (m *Memory) List(_ context.Context, run, prefix string) (found []*journal.Entry, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for key, e := range m.entries[run] {
		if strings.HasPrefix(key, prefix) {
			found = append(found, &e)
		}
	}
	return found, nil
}

// Expire implements journal.Store.
func (m *Memory) Expire(_ context.Context, run string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for key, e := range m.entries[run] {
		e.Value = nil
		m.entries[run][key] = e
	}
	return nil
}

// Record implements journal.Store.
func (m *Memory) Record(_ context.Context, table, key string) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.records[[2]string{table, key}], nil
}

// Records implements journal.Store.
func (m *Memory) Records(_ context.Context, q journal.Query) (found []journal.Record, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for k, value := range m.records {
		isAfter := q.After == "" || k[1] != q.After && k[1] < q.After == q.Descending
		if k[0] == q.Table && strings.HasPrefix(k[1], q.Prefix) && isAfter {
			found = append(found, journal.Record{Table: k[0], Key: k[1], Value: value})
		}
	}
	slices.SortFunc(found, func(a, b journal.Record) int { return strings.Compare(a.Key, b.Key) })
	if q.Descending {
		slices.Reverse(found)
	}
	if q.Limit > 0 {
		found = found[:min(q.Limit, len(found))]
	}
	return found, nil
}

var signingKey = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))

// MAC implements journal.Signer.
func (m *Memory) MAC(data []byte) []byte {
	sum := sha256.Sum256(append([]byte("test key"), data...))
	return sum[:]
}

// Sign implements journal.Signer.
func (m *Memory) Sign(_ context.Context, digest []byte) ([]byte, error) {
	return ed25519.Sign(signingKey, digest), nil
}

// PublicKey implements journal.Signer.
func (m *Memory) PublicKey(context.Context) ([]byte, error) {
	return x509.MarshalPKIXPublicKey(signingKey.Public())
}

// Journal gives a journal that keeps everything here.
func (m *Memory) Journal() *journal.Journal {
	return &journal.Journal{Store: m, Signer: m, Anchors: anchors{m}}
}

// Remove deletes an entry, as somebody with access to a database could.
func (m *Memory) Remove(run, key string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.entries[run], key)
}

// Edit changes an entry in the same way.
func (m *Memory) Edit(run, key string, change func(*journal.Entry)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	e := m.entries[run][key]
	change(&e)
	m.entries[run][key] = e
}

// Anchored reports whether anything has been anchored.
func (m *Memory) Anchored() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.anchors) > 0
}

type anchors struct{ *Memory }

func (m anchors) Add(_ context.Context, a journal.Anchor) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.anchors = append(m.anchors, a)
	return nil
}

func (m anchors) List(_ context.Context, run string) ([]journal.Anchor, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(m.anchors), func(a journal.Anchor) bool { return run != "" && a.Run != run }), nil
}
