//go:build integration

package console_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"

	"writ/shared/connect/model"
	"writ/shared/connect/model/openai"
	"writ/shared/lang/catalog"
	"writ/shared/surface/httpapi"
)

// script is a loopback server of OpenAI's protocol, which says what the browser's test has told it to.
type script struct {
	t       *testing.T
	url     string
	replies chan string
}

func newScript(t *testing.T) *script {
	s := &script{t: t, replies: make(chan string, 8)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		select {
		case reply := <-s.replies:
			httpapi.WriteJSON(w, http.StatusOK, map[string]any{"choices": []any{map[string]any{"message": map[string]string{"content": reply}}}})
		default:
			http.Error(w, "the script has no reply left", http.StatusBadRequest)
		}
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

// say adds a request's body to the replies.
func (s *script) say(_ http.ResponseWriter, r *http.Request) {
	reply, err := io.ReadAll(r.Body)
	assert.NoError(s.t, err)
	s.replies <- string(reply)
}

// models gives no model while there is nothing to say, so that other requests go by search.
func (s *script) models(context.Context, *catalog.Environment) (model.Model, model.Embedder, error) {
	if len(s.replies) == 0 {
		return nil, nil, nil
	}
	return openai.New(catalog.Model{ID: "scripted", URL: s.url}, ""), nil, nil
}
