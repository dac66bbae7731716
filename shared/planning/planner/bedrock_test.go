package planner_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/backend/local"
	"writ/shared/connect/model"
	"writ/shared/connect/model/providers"
	"writ/shared/lang/catalog"
	"writ/shared/planning/planner"
	"writ/shared/planning/planner/plannertest"
	"writ/shared/service/api"
)

// onBedrock opens a deployment whose real SDK talks to handler.
func onBedrock(t *testing.T, setting string, handler func(w http.ResponseWriter, body string)) *plannertest.Rig {
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_PROFILE": "",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		handler(w, string(body))
	}))
	t.Cleanup(server.Close)
	env := setting + ": {provider: bedrock, id: m, region: us-east-1, input_price: 2, url: '" + server.URL + "'}"
	return plannertest.Open(t, map[string]string{"registry/environments/local.yaml": env}, func(o *local.Options) {
		o.Models = func(ctx context.Context, env *catalog.Environment) (model.Model, model.Embedder, error) {
			return providers.Open(ctx, env, o.Secrets)
		}
	})
}

func converse(w io.Writer, stop, text string) {
	_ = json.NewEncoder(w).Encode(map[string]any{
		"stopReason": stop, "usage": map[string]int{"inputTokens": 500, "outputTokens": 50, "totalTokens": 550},
		"output": map[string]any{"message": map[string]any{"role": "assistant", "content": []any{map[string]string{"text": text}}}},
	})
}

func TestBedrockPlansThroughAThrottle(t *testing.T) {
	var calls atomic.Int32
	r := onBedrock(t, "model", func(w http.ResponseWriter, body string) {
		assert.Contains(t, body, "cachePoint")
		switch calls.Add(1) {
		case 1:
			w.Header().Set("X-Amzn-Errortype", "ThrottlingException")
			http.Error(w, `{"message": "Too many requests"}`, http.StatusTooManyRequests)
		case 2:
			converse(w, "end_turn", toPlan)
		default:
			converse(w, "end_turn", look)
		}
	})
	run, err := r.Ask("how big is web-1")
	require.NoError(t, err)
	assert.JSONEq(t, `{"size": "small"}`, string(run.Outputs))
	assert.Equal(t, model.Usage{InputTokens: 1000, OutputTokens: 100, Cost: 0.002}, run.Usage.Usage)
}

func TestATruncatedPlanNeverRuns(t *testing.T) {
	r := onBedrock(t, "model", func(w http.ResponseWriter, _ string) { converse(w, "max_tokens", look) })
	_, err := r.Start(api.Start{Request: "how big is web-1", Agent: "general"})
	require.ErrorContains(t, err, "max_tokens")
	assert.Empty(t, r.Called())
}

func TestEmbeddingsAreComputedOnce(t *testing.T) {
	var calls atomic.Int32
	var down atomic.Bool
	r := onBedrock(t, "embeddings", func(w http.ResponseWriter, body string) {
		switch calls.Add(1); {
		case down.Load():
			http.Error(w, "{}", http.StatusForbidden)
		case strings.Contains(body, "health") || strings.Contains(body, "poorly"):
			_, _ = io.WriteString(w, `{"embedding": [1, 0]}`)
		default:
			_, _ = io.WriteString(w, `{"embedding": [0, 1]}`)
		}
	})
	c, err := r.Runs.Catalogs.Current(r.Ctx)
	require.NoError(t, err)
	// Each search is by a planner that has just started.
	best := func(text string) string {
		p := &planner.Planner{Catalogs: r.Runs.Catalogs, Models: r.Executor.Models, Vectors: planner.Records{Store: r.Runs.Journal.Store}}
		hits, err := p.Search(r.Ctx, planner.Request{Text: text, Catalog: c.Digest}, 1)
		require.NoError(t, err)
		require.NotEmpty(t, hits)
		return hits[0].Name
	}
	assert.Equal(t, "check-host", best("is it poorly"))
	calls.Store(0)
	assert.Equal(t, "check-host", best("is it poorly"))
	assert.EqualValues(t, 1, calls.Load())
	down.Store(true)
	assert.Equal(t, "resize-host", best("bigger"))
}
