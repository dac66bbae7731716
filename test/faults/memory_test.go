package faults

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/x509"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"writ/shared/base/journal"
	"writ/shared/base/journal/journaltest"
)

// memory is a journal's store, key and anchors, with nothing on disk.
type memory struct {
	mu      sync.Mutex
	entries map[string]map[string]journal.Entry
	records map[[2]string][]byte
	anchors []journal.Anchor
}

func newMemory() *memory {
	return &memory{entries: map[string]map[string]journal.Entry{}, records: map[[2]string][]byte{}}
}

func (m *memory) Commit(_ context.Context, b journal.Batch) error {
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
		if m.records[[2]string{c.Table, c.Key}] = c.Value; c.Value == nil {
			delete(m.records, [2]string{c.Table, c.Key})
		}
	}
	return nil
}

// Get reads its keys one at a time, as DynamoDB does.
func (m *memory) Get(_ context.Context, run string, keys []string) (found []*journal.Entry, _ error) {
	for _, key := range keys {
		m.mu.Lock()
		if e, ok := m.entries[run][key]; ok {
			found = append(found, &e)
		}
		m.mu.Unlock()
	}
	return found, nil
}

func (m *memory) List(_ context.Context, run, prefix string) (found []*journal.Entry, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for key, e := range m.entries[run] {
		if strings.HasPrefix(key, prefix) {
			found = append(found, &e)
		}
	}
	return found, nil
}

func (m *memory) Expire(_ context.Context, run string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for key, e := range m.entries[run] {
		e.Value = nil
		m.entries[run][key] = e
	}
	return nil
}

func (m *memory) Record(_ context.Context, table, key string) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.records[[2]string{table, key}], nil
}

func (m *memory) Records(_ context.Context, q journal.Query) (found []journal.Record, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, k := range slices.SortedFunc(maps.Keys(m.records), func(a, b [2]string) int { return strings.Compare(a[1], b[1]) }) {
		if k[0] == q.Table && strings.HasPrefix(k[1], q.Prefix) && (q.After == "" || k[1] != q.After && k[1] < q.After == q.Descending) {
			found = append(found, journal.Record{Table: k[0], Key: k[1], Value: m.records[k]})
		}
	}
	if q.Descending {
		slices.Reverse(found)
	}
	if q.Limit > 0 {
		found = found[:min(q.Limit, len(found))]
	}
	return found, nil
}

var key = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))

func (m *memory) MAC(data []byte) []byte {
	sum := sha256.Sum256(append([]byte("test key"), data...))
	return sum[:]
}

func (m *memory) Sign(_ context.Context, digest []byte) ([]byte, error) {
	return ed25519.Sign(key, digest), nil
}

func (m *memory) PublicKey(context.Context) ([]byte, error) {
	return x509.MarshalPKIXPublicKey(key.Public())
}

type anchors struct{ *memory }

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

func TestMemoryKeepsTheContract(t *testing.T) {
	m := newMemory()
	journaltest.Run(t, journaltest.Subject{
		Journal: &journal.Journal{Store: m, Signer: m, Anchors: anchors{m}},
		Remove:  func(_ *testing.T, run, key string) { delete(m.entries[run], key) },
	})
}
