package openai

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/connect/model"
	"writ/shared/lang/catalog"
)

// serve answers with each status in turn, the last of them for good, and keeps the requests.
func serve(t *testing.T, reply string, statuses ...int) (*Client, *[]string) {
	var requests []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "Bearer key", r.Header.Get("Authorization"))
		body, _ := io.ReadAll(r.Body)
		requests = append(requests, r.URL.Path+" "+string(body))
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(statuses[min(len(requests), len(statuses))-1])
		_, _ = io.WriteString(w, reply)
	}))
	t.Cleanup(server.Close)
	return New(catalog.Model{ID: "m", URL: server.URL + "/v1/", InputPrice: 2, OutputPrice: 10}, "key"), &requests
}

func said(finish string) string {
	return `{"choices": [{"message": {"content": "hi"}, "finish_reason": "` + finish + `"}], "usage": {"prompt_tokens": 100, "completion_tokens": 10}}`
}

func TestCompleteAfterThrottling(t *testing.T) {
	client, requests := serve(t, said("stop"), 429, 503, 200)
	reply, err := client.Complete(t.Context(), model.Request{System: "s", Messages: []model.Message{{Text: "q"}}, MaxTokens: 5})
	require.NoError(t, err)
	assert.Equal(t, model.Reply{Text: "hi", Usage: model.Usage{InputTokens: 100, OutputTokens: 10, Cost: 0.0003}}, reply)
	assert.Equal(t, `/v1/chat/completions {"max_tokens":5,"messages":[{"role":"system","content":"s"},{"role":"user","content":"q"}],"model":"m"}`, (*requests)[2])
}

func TestFailures(t *testing.T) {
	for status, tries := range map[int]int{401: 1, 429: attempts} {
		client, requests := serve(t, `{"error": {"message": "no credit"}}`, status)
		_, err := client.Complete(t.Context(), model.Request{})
		require.ErrorContains(t, err, "no credit")
		assert.Len(t, *requests, tries)
	}
	client, _ := serve(t, said("length"), 200)
	reply, err := client.Complete(t.Context(), model.Request{})
	require.ErrorContains(t, err, "length")
	assert.EqualValues(t, 110, reply.Usage.Tokens())
}

func TestEmbed(t *testing.T) {
	client, _ := serve(t, `{"data": [{"index": 1, "embedding": [0, 2]}, {"index": 0, "embedding": [3, 4]}]}`, 200)
	vectors, err := client.Embed(t.Context(), []string{"a", "b"})
	require.NoError(t, err)
	assert.Equal(t, [][]float32{{0.6, 0.8}, {0, 1}}, vectors)
	_, err = client.Embed(t.Context(), []string{"a", "b", "c"})
	require.ErrorContains(t, err, "empty embedding")
}
