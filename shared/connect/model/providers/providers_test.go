package providers

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/base/secret"
	"writ/shared/connect/model"
	"writ/shared/lang/catalog"
)

func TestNothingConfigured(t *testing.T) {
	chat, embedder, err := Open(t.Context(), &catalog.Environment{}, secret.NewVault(secret.Env{}))
	require.NoError(t, err)
	assert.True(t, chat == nil && embedder == nil)
}

func TestSecretsReachNeitherPromptsNorErrors(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		assert.NotContains(t, string(body), "hunter22")
		http.Error(w, "bad "+r.Header.Get("Authorization"), http.StatusUnauthorized)
	}))
	defer server.Close()
	vault := secret.NewVault(secret.Env{})
	vault.Remember("hunter22")
	entry := catalog.Model{Provider: "openai", ID: "m", URL: server.URL, Key: &catalog.Text{Secret: "llm"}}
	chat, embedder, err := Open(t.Context(), &catalog.Environment{Models: []catalog.Model{entry}, Embeddings: &entry}, vault)
	require.NoError(t, err)

	request := model.Request{System: "hunter22", Messages: []model.Message{{Text: "it is hunter22"}}}
	_, err = chat.Complete(t.Context(), request)
	require.ErrorContains(t, err, "set WRIT_SECRET_LLM")

	t.Setenv("WRIT_SECRET_LLM", "sk-test-key")
	_, err = chat.Complete(t.Context(), request)
	require.ErrorContains(t, err, "bad Bearer [redacted]")
	_, err = embedder.Embed(t.Context(), []string{"hunter22"})
	require.ErrorContains(t, err, "bad Bearer [redacted]")
}
