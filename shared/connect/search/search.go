// Package search ranks playbooks, agents, skills and tools for a request in plain
// words. It is BM25 over an index in memory, which needs no model and is rebuilt
// with each catalog; embeddings, where there are some, are fused in by score.
package search

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// The usual constants of BM25, and the usual share of meaning, as against words, in a fused score.
const (
	k1, b   = 1.2, 0.75
	meaning = 0.8
)

// Doc is something that can be found.
type Doc struct {
	Name, Kind, Description string
	Examples, Tags          []string
	// Boost breaks ties only; the larger comes first.
	Boost float64
}

// Text is what is indexed. The name counts twice, as a title usually does.
func (d Doc) Text() string {
	return strings.Join(slices.Concat([]string{d.Name, d.Name, d.Description}, d.Examples, d.Tags), "\n")
}

// Hit is a match. Scores compare only within one search.
type Hit struct {
	Name        string  `json:"name"`
	Kind        string  `json:"kind"`
	Description string  `json:"description"`
	Score       float64 `json:"score"`
}

// Index is immutable, and safe for concurrent use.
type Index struct {
	docs     []Doc
	postings map[string][]scored
}

type scored struct {
	doc   int
	score float64
}

// New indexes docs. Each posting holds its finished share of the score, so a search only adds.
func New(docs []Doc) *Index {
	index := &Index{docs: slices.Clone(docs), postings: map[string][]scored{}}
	stems, lengths, total := stemmer{}, make([]float64, len(docs)), 0.0
	for i, doc := range docs {
		for _, term := range stems.terms(doc.Text()) {
			list := index.postings[term]
			if len(list) == 0 || list[len(list)-1].doc != i {
				list = append(list, scored{doc: i})
				index.postings[term] = list
			}
			list[len(list)-1].score++
			lengths[i]++
		}
		total += lengths[i]
	}
	n := float64(len(docs))
	for _, list := range index.postings {
		rarity := math.Log(1 + (n-float64(len(list))+0.5)/(float64(len(list))+0.5))
		for i, entry := range list {
			list[i].score = rarity * entry.score * (k1 + 1) / (entry.score + k1*(1-b+b*lengths[entry.doc]*n/total))
		}
	}
	return index
}

// Search gives the best matches that allow accepts, and none when no word matches.
// A nil allow accepts all, and a limit of 0 or less means no limit.
func (x *Index) Search(query string, limit int, allow func(Doc) bool) []Hit {
	return x.hits(x.best(x.lexical(query), limit, allow))
}

// Fused merges Search with the nearness of queryVector to vectors, which are of unit length
// and in the order of the docs. Without vectors it is Search.
func (x *Index) Fused(query string, queryVector []float32, vectors [][]float32, limit int, allow func(Doc) bool) []Hit {
	if len(queryVector) == 0 || len(vectors) == 0 || len(vectors) != len(x.docs) {
		return x.Search(query, limit, allow)
	}
	nearness := make([]float64, len(x.docs))
	for i, vector := range vectors {
		if len(vector) == len(queryVector) {
			var dot float32
			for j, value := range vector {
				dot += value * queryVector[j]
			}
			nearness[i] = float64(dot)
		}
	}
	// Ranks would do without scaling, but cannot tell one chance word in common from a close match.
	fused := scale(x.lexical(query), 0)
	for i, near := range scale(nearness, max(0, slices.Min(nearness))) {
		fused[i] = meaning*near + (1-meaning)*fused[i]
	}
	return x.hits(x.best(fused, limit, allow))
}

// scale stretches scores so that least is 0 and the best is 1, since each model has a range of its own.
func scale(scores []float64, least float64) []float64 {
	if most := slices.Max(scores); most > least {
		for i := range scores {
			scores[i] = max(0, scores[i]-least) / (most - least)
		}
	}
	return scores
}

func (x *Index) lexical(query string) []float64 {
	scores := make([]float64, len(x.docs))
	for _, term := range (stemmer{}).distinct(query) {
		for _, entry := range x.postings[term] {
			scores[entry.doc] += entry.score
		}
	}
	return scores
}

func (x *Index) best(scores []float64, limit int, allow func(Doc) bool) []scored {
	if limit <= 0 || limit > len(scores) {
		limit = len(scores)
	}
	var top []scored
	floor := math.SmallestNonzeroFloat64
	for doc, score := range scores {
		if score >= floor && (allow == nil || allow(x.docs[doc])) {
			// Pruning now and then raises the floor, so that most docs cost one comparison.
			if top = append(top, scored{doc, score}); len(top) == 2*limit {
				slices.SortFunc(top, x.compare)
				top, floor = top[:limit], top[limit-1].score
			}
		}
	}
	slices.SortFunc(top, x.compare)
	return top[:min(limit, len(top))]
}

func (x *Index) compare(one, other scored) int {
	if one.score != other.score {
		return cmp.Compare(other.score, one.score)
	}
	first, second := &x.docs[one.doc], &x.docs[other.doc]
	return cmp.Or(cmp.Compare(second.Boost, first.Boost), strings.Compare(first.Name, second.Name), one.doc-other.doc)
}

func (x *Index) hits(top []scored) []Hit {
	hits := make([]Hit, len(top))
	for i, entry := range top {
		doc := x.docs[entry.doc]
		hits[i] = Hit{Name: doc.Name, Kind: doc.Kind, Description: doc.Description, Score: entry.score}
	}
	return hits
}
