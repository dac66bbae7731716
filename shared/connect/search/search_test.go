package search

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

var library = New([]Doc{
	{Name: "resize-host", Kind: "playbook", Description: "Change the size of a machine", Examples: []string{"make web-1 bigger"}},
	{Name: "fleet.getHTTPStatus", Kind: "tool", Description: "Probe a host"},
	{Name: "scale_down", Kind: "playbook", Tags: []string{"capacity"}},
	{Name: "scale_up", Kind: "playbook", Tags: []string{"capacity"}, Boost: 100},
})

func names(hits []Hit) (found []string) {
	for _, hit := range hits {
		found = append(found, hit.Name)
	}
	return found
}

func TestSearch(t *testing.T) {
	for query, want := range map[string][]string{
		"resizing the hosts": {"resize-host", "fleet.getHTTPStatus"},
		"Bigger!":            {"resize-host"},
		"http status":        {"fleet.getHTTPStatus"},
		"getHTTPStatus":      {"fleet.getHTTPStatus"},
		"scale down":         {"scale_down", "scale_up"},
		"capacity":           {"scale_up", "scale_down"},
		"of the a pizza":     nil,
		"":                   nil,
	} {
		assert.Equal(t, want, names(library.Search(query, 0, nil)), query)
	}
	assert.Equal(t, []Hit{}, New(nil).Search("host", 5, nil))
}

func TestTheLimitCountsAllowedDocs(t *testing.T) {
	tools := func(d Doc) bool { return d.Kind == "tool" }
	assert.Equal(t, []string{"fleet.getHTTPStatus"}, names(library.Search("resize host", 1, tools)))
	assert.Equal(t, []string{"fleet.getHTTPStatus"}, names(library.Fused("resize", []float32{1}, [][]float32{{1}, {1}, {1}, {1}}, 1, tools)))
}

func TestFused(t *testing.T) {
	vectors := [][]float32{{0.8, 0.6}, {0, 1}, {-1, 0}, {1, 0}}
	assert.Equal(t, []string{"resize-host", "scale_up"}, names(library.Fused("bigger", []float32{1, 0}, vectors, 5, nil)))
	assert.Equal(t, library.Search("host", 5, nil), library.Fused("host", nil, nil, 5, nil))
}

func many() []Doc {
	docs := make([]Doc, 10_000)
	for i := range docs {
		docs[i] = Doc{Name: fmt.Sprint("restart-service-", i), Description: fmt.Sprintf("Restart a service on host %d of cluster %d and check its health", i%97, i%13)}
	}
	return docs
}

func TestALimitKeepsTheOrder(t *testing.T) {
	index := New(many()[:500])
	assert.Equal(t, index.Search("host 7 cluster 3", 0, nil)[:20], index.Search("host 7 cluster 3", 20, nil))
}

func BenchmarkSearch10000(b *testing.B) {
	index := New(many())
	for b.Loop() {
		index.Search("restart the service on host 7 and check health", 10, nil)
	}
}
