package planner

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"time"

	"writ/shared/base/journal"
	"writ/shared/connect/search"
)

// Vectors keeps the embeddings of one model, by the digest of what was embedded,
// so a new catalog costs only the entries that changed.
type Vectors interface {
	Load(ctx context.Context, model string) (map[string][]float32, error)
	// Save deletes the vectors that are nil.
	Save(ctx context.Context, model string, vectors map[string][]float32) error
}

const (
	// embedBatch is how many entries are embedded between saves, and so the most work that a timeout loses.
	embedBatch = 64
	// embedWithin is how long a request waits for embeddings before it goes without.
	embedWithin = 20 * time.Second
)

// embed gives the query's vector and the entries', or nothing without an embedder.
func (q *inquiry) embed(ctx context.Context, x *index, query string) (near []float32, vectors [][]float32, err error) {
	if q.embedder == nil || strings.TrimSpace(query) == "" {
		return nil, nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, embedWithin)
	defer cancel()
	x.embedding.Lock()
	if x.vectors == nil {
		x.vectors, err = q.embedAll(ctx, x.docs)
	}
	vectors = x.vectors
	x.embedding.Unlock()
	if err != nil {
		return nil, nil, err
	}
	embedded, err := q.embedder.Embed(ctx, []string{query})
	if err != nil {
		return nil, nil, err
	}
	return embedded[0], vectors, nil
}

func (q *inquiry) embedAll(ctx context.Context, docs []search.Doc) (_ [][]float32, err error) {
	store, name, known := q.planner.Vectors, "", map[string][]float32{}
	if m := q.env.Embeddings; m != nil {
		name = journal.Digest(fmt.Appendf(nil, "%q", []string{m.Provider, m.URL, m.ID}))[:16]
	}
	if store != nil {
		if known, err = store.Load(ctx, name); err != nil {
			return nil, err
		}
	}
	keys, vectors := make([]string, len(docs)), make([][]float32, len(docs))
	var missing []int
	for i, d := range docs {
		keys[i] = journal.Digest([]byte(d.Text()))[:32]
		if vectors[i] = known[keys[i]]; vectors[i] == nil {
			missing = append(missing, i)
		}
	}
	for batch := range slices.Chunk(missing, embedBatch) {
		var some []search.Doc
		for _, i := range batch {
			some = append(some, docs[i])
		}
		embedded, err := search.Embed(ctx, q.embedder, some)
		if err != nil {
			return nil, err
		}
		fresh := map[string][]float32{}
		for j, i := range batch {
			vectors[i], fresh[keys[i]] = embedded[j], embedded[j]
		}
		if store != nil {
			if err := store.Save(ctx, name, fresh); err != nil {
				return nil, err
			}
		}
	}
	// Runs of older catalogs still search, so their vectors go only once they are the majority.
	if len(known) > 2*len(docs)+embedBatch {
		for key := range known {
			known[key] = nil
		}
		for _, key := range keys {
			delete(known, key)
		}
		err = store.Save(ctx, name, known)
	}
	return vectors, err
}

// VectorTable is where Records keeps vectors.
const VectorTable = "vector"

// Records keeps vectors among a journal's records.
type Records struct{ Store journal.Store }

// Load implements Vectors.
func (r Records) Load(ctx context.Context, model string) (map[string][]float32, error) {
	vectors := map[string][]float32{}
	return vectors, journal.Each(ctx, r.Store, journal.Query{Table: VectorTable, Prefix: model + "/"}, func(record journal.Record, packed []byte) error {
		vector := make([]float32, len(packed)/4)
		vectors[strings.TrimPrefix(record.Key, model+"/")] = vector
		_, err := binary.Decode(packed, binary.LittleEndian, vector)
		return err
	})
}

// Save implements Vectors.
func (r Records) Save(ctx context.Context, model string, vectors map[string][]float32) error {
	var changes []journal.Change
	for key, vector := range vectors {
		change := journal.Delete(VectorTable, model+"/"+key)
		if vector != nil {
			packed, err := binary.Append(nil, binary.LittleEndian, vector)
			if err != nil {
				return err
			}
			change = journal.Put(VectorTable, change.Key, packed)
		}
		changes = append(changes, change)
	}
	for batch := range slices.Chunk(changes, embedBatch) {
		if err := journal.Apply(ctx, r.Store, batch...); err != nil {
			return err
		}
	}
	return nil
}
