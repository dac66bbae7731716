package journal

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	// SealPrefix starts the key of every seal.
	SealPrefix = "#seal/"
	// sealSize keeps a seal well inside a DynamoDB item.
	sealSize = 5000
	// markSize is how much of an entry's hash a seal keeps in order to find it.
	markSize = 8
)

// seal signs entries that no earlier seal covers, and the seal before it.
// Branches write without a shared counter, so a seal has to name its entries.
type seal struct {
	Marks     []byte `json:"marks"`
	Signature []byte `json:"signature"`
}

// sealed is the digest that a seal signs. The previous seal may be nil.
func sealed(run, key string, at time.Time, previous *Entry, entries []*Entry) []byte {
	h := sha256.New()
	h.Write(fmt.Appendf(nil, "writ seal 1\n%s\n%s\n%d\n", run, key, at.UnixMicro()))
	if previous != nil {
		h.Write(previous.Hash())
	}
	for _, e := range entries {
		h.Write(e.Hash())
	}
	return h.Sum(nil)
}

func sealKey(n int) string { return fmt.Sprintf("%s%06d", SealPrefix, n) }

// split parts a run's seals, in order, from its other entries, by their marks.
func split(entries []*Entry) (seals []*Entry, byMark map[string]*Entry) {
	byMark = make(map[string]*Entry, len(entries))
	for _, e := range entries {
		if strings.HasPrefix(e.Key, SealPrefix) {
			seals = append(seals, e)
		} else {
			byMark[string(e.Hash()[:markSize])] = e
		}
	}
	slices.SortFunc(seals, func(a, b *Entry) int { return cmp.Compare(a.Key, b.Key) })
	return seals, byMark
}

// Seals makes the seals, to be committed in order, that cover whatever of a
// run's entries is not sealed yet.
func (j *Journal) Seals(ctx context.Context, run string, at time.Time, entries []*Entry) ([]*Entry, error) {
	seals, open := split(entries)
	var previous *Entry
	for _, previous = range seals {
		var s seal
		if err := json.Unmarshal(previous.Facts, &s); err != nil {
			return nil, err
		}
		for mark := range slices.Chunk(s.Marks, markSize) {
			delete(open, string(mark))
		}
	}
	fresh := make([]*Entry, 0, len(open))
	for _, e := range open {
		fresh = append(fresh, e)
	}
	Sort(fresh)

	var made []*Entry
	for chunk := range slices.Chunk(fresh, sealSize) {
		var s seal
		for _, e := range chunk {
			s.Marks = append(s.Marks, e.Hash()[:markSize]...)
		}
		key := sealKey(len(seals) + len(made))
		var err error
		if s.Signature, err = j.Signer.Sign(ctx, sealed(run, key, at, previous, chunk)); err != nil {
			return nil, fmt.Errorf("signing run %s: %w", run, err)
		}
		facts, err := json.Marshal(s)
		if err != nil {
			return nil, err
		}
		previous = j.Entry(run, key, at, facts, nil)
		made = append(made, previous)
	}
	return made, nil
}

// Sort puts entries in the order they were written.
func Sort(entries []*Entry) {
	slices.SortFunc(entries, func(a, b *Entry) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Key, b.Key)) })
}
