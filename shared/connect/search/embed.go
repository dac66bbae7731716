package search

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"writ/shared/connect/model"
)

// Embed gives each doc a vector, for Fused. It is the mean of those of the doc's
// description and of each example: one long text would blur them, and small
// models read only its start.
func Embed(ctx context.Context, embedder model.Embedder, docs []Doc) ([][]float32, error) {
	var texts []string
	for _, d := range docs {
		about := strings.Join(slices.Concat([]string{strings.Join(words(d.Name), " "), d.Description}, d.Tags), "\n")
		for _, text := range slices.Concat([]string{about}, d.Examples) {
			if strings.TrimSpace(text) == "" {
				text = about
			}
			texts = append(texts, model.Trim(text, maxEmbedded))
		}
	}
	parts, err := embedder.Embed(ctx, texts)
	if err != nil {
		return nil, err
	}
	vectors := make([][]float32, len(docs))
	for i, d := range docs {
		vectors[i] = make([]float32, len(parts[0]))
		for _, part := range parts[:1+len(d.Examples)] {
			if len(part) != len(vectors[i]) {
				return nil, fmt.Errorf("the model gave embeddings of %d and of %d dimensions", len(vectors[i]), len(part))
			}
			for j, x := range part {
				vectors[i][j] += x
			}
		}
		if err := model.Normalize(vectors[i]); err != nil {
			return nil, err
		}
		parts = parts[1+len(d.Examples):]
	}
	return vectors, nil
}

// maxEmbedded is how many bytes of a text are embedded; small models take 512 tokens.
const maxEmbedded = 1500
