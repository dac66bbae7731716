package bedrock

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/connect/model"
	"writ/shared/lang/catalog"
)

// serve gives a client of the real SDK whose requests are answered by answer, with an exception's name or "".
func serve(t *testing.T, answer func(path, body string) (exception, reply string)) *Client {
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_PROFILE": "",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		exception, reply := answer(r.URL.Path, string(body))
		if exception != "" {
			w.Header().Set("X-Amzn-Errortype", exception)
			w.WriteHeader(map[string]int{"ThrottlingException": 429, "AccessDeniedException": 403}[exception])
		}
		_, _ = io.WriteString(w, reply)
	}))
	t.Cleanup(server.Close)
	client, err := New(t.Context(), catalog.Model{ID: "m", Region: "us-east-1", URL: server.URL, InputPrice: 2, OutputPrice: 10})
	require.NoError(t, err)
	client.api = bedrockruntime.New(client.api.Options(), func(o *bedrockruntime.Options) {
		o.Retryer = retry.AddWithMaxBackoffDelay(o.Retryer, time.Millisecond)
	})
	return client
}

func said(stop string) string {
	return `{"stopReason": "` + stop + `", "output": {"message": {"role": "assistant", "content": [
		{"reasoningContent": {"reasoningText": {"text": "hmm"}}}, {"text": "hello"}]}},
		"usage": {"inputTokens": 100, "outputTokens": 10, "totalTokens": 1510, "cacheReadInputTokens": 1000, "cacheWriteInputTokens": 400}}`
}

var question = model.Request{System: "rules", MaxTokens: 50, Messages: []model.Message{{Text: "a"}, {Text: "b"}, {Assistant: true, Text: "c"}, {Text: "d"}}}

func TestConverse(t *testing.T) {
	calls := 0
	reply, err := serve(t, func(path, body string) (string, string) {
		if calls++; calls == 1 {
			return "ThrottlingException", `{"message": "Too many requests"}`
		}
		assert.Equal(t, "/model/m/converse", path)
		assert.JSONEq(t, `{"inferenceConfig": {"maxTokens": 50}, "system": [{"text": "rules"}, {"cachePoint": {"type": "default"}}], "messages": [
			{"role": "user", "content": [{"text": "a"}, {"text": "b"}]}, {"role": "assistant", "content": [{"text": "c"}]},
			{"role": "user", "content": [{"text": "d"}]}]}`, body)
		return "", said("end_turn")
	}).Complete(t.Context(), question)
	require.NoError(t, err)
	assert.Equal(t, model.Reply{Text: "hello", Usage: model.Usage{InputTokens: 1500, OutputTokens: 10, Cost: 0.0015}}, reply)
}

func TestUnfinishedAnswersAreErrors(t *testing.T) {
	for _, stop := range []string{"max_tokens", "guardrail_intervened", "content_filtered"} {
		reply, err := serve(t, func(_, _ string) (string, string) { return "", said(stop) }).Complete(t.Context(), question)
		require.ErrorContains(t, err, stop)
		assert.Empty(t, reply.Text)
		assert.EqualValues(t, 1510, reply.Usage.Tokens())
	}
}

func TestLastingThrottle(t *testing.T) {
	_, err := serve(t, func(_, _ string) (string, string) { return "ThrottlingException", `{"message": "slow down"}` }).Complete(t.Context(), question)
	require.ErrorContains(t, err, "slow down")
}

func TestModelThatCannotCache(t *testing.T) {
	refused := 0
	client := serve(t, func(_, body string) (string, string) {
		if strings.Contains(body, "cachePoint") {
			refused++
			return "AccessDeniedException", `{"message": "your request did not allow prompt caching"}`
		}
		return "", said("end_turn")
	})
	for range 2 {
		_, err := client.Complete(t.Context(), question)
		require.NoError(t, err)
	}
	assert.Equal(t, 1, refused)
}

func TestEmbed(t *testing.T) {
	vectors, err := serve(t, func(path, body string) (string, string) {
		assert.Equal(t, "/model/m/invoke", path)
		return "", map[string]string{`{"inputText":"a"}`: `{"embedding": [3, 4]}`, `{"inputText":"b"}`: `{"embedding": [0, 2]}`}[body]
	}).Embed(t.Context(), []string{"a", "b"})
	require.NoError(t, err)
	assert.Equal(t, [][]float32{{0.6, 0.8}, {0, 1}}, vectors)
}
