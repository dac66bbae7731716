package search

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"writ/shared/connect/model/openai"
	"writ/shared/lang/catalog"
)

// BenchmarkToolE reports nDCG@5 on the tools.json and queries.jsonl in the directory WRIT_TOOLE.
// WRIT_EMBED_URL and WRIT_EMBED_MODEL add an embedder that speaks the OpenAI protocol.
func BenchmarkToolE(b *testing.B) {
	dir := os.Getenv("WRIT_TOOLE")
	if dir == "" {
		b.Skip("set WRIT_TOOLE to the directory of the data set")
	}
	tools, err := os.ReadFile(filepath.Join(dir, "tools.json"))
	require.NoError(b, err)
	lines, err := os.ReadFile(filepath.Join(dir, "queries.jsonl"))
	require.NoError(b, err)
	var queries []struct{ Query, Tool string }
	require.NoError(b, json.Unmarshal(fmt.Appendf(nil, "[%s]", bytes.ReplaceAll(bytes.TrimSpace(lines), []byte("\n"), []byte(","))), &queries))

	measure := func(name string, docs []Doc, vectors, near [][]float32) {
		b.Run(name, func(b *testing.B) {
			index, gain := New(docs), 0.0
			for b.Loop() {
				for i, q := range queries {
					for rank, hit := range index.Fused(q.Query, near[i], vectors, 5, nil) {
						if hit.Name == q.Tool {
							gain += 1 / math.Log2(float64(rank+2))
						}
					}
				}
			}
			b.ReportMetric(gain/float64(b.N*len(queries)), "nDCG@5")
		})
	}
	url, near := os.Getenv("WRIT_EMBED_URL"), make([][]float32, len(queries))
	embedder := openai.New(catalog.Model{URL: url, ID: os.Getenv("WRIT_EMBED_MODEL")}, "")
	if url != "" {
		texts := make([]string, len(queries))
		for i, q := range queries {
			texts[i] = q.Query
		}
		near, err = embedder.Embed(b.Context(), texts)
		require.NoError(b, err)
	}
	for _, name := range []string{"descriptions", "examples"} {
		var docs []Doc
		require.NoError(b, json.Unmarshal(tools, &docs))
		for i := range docs {
			if name == "descriptions" {
				docs[i].Examples = nil
			}
		}
		if measure(name+"/words", docs, nil, near); url != "" {
			vectors, err := Embed(b.Context(), embedder, docs)
			require.NoError(b, err)
			measure(name+"/fused", docs, vectors, near)
		}
	}
}
