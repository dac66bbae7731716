// Package openai reaches any server that speaks OpenAI's chat and embeddings
// API. It needs two requests, so it makes them itself: the official library
// would add about a minute of CPU time to every cold build.
package openai

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/cenkalti/backoff/v5"

	"writ/shared/connect/model"
	"writ/shared/lang/catalog"
)

const (
	official  = "https://api.openai.com/v1"
	attempts  = 4
	batch     = 128
	maxAnswer = 64 << 20
)

// Client is a model.Model and a model.Embedder.
type Client struct {
	entry catalog.Model
	base  string
	key   string
	http  http.Client
}

// New reaches entry.URL, the part before /chat/completions, or else OpenAI. The key may be empty.
func New(entry catalog.Model, key string) *Client {
	return &Client{
		entry: entry, base: strings.TrimSuffix(cmp.Or(entry.URL, official), "/"), key: strings.TrimSpace(key),
		http: http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
	}
}

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
	Refusal string `json:"refusal,omitempty"`
}

// Complete asks for a chat completion.
func (c *Client) Complete(ctx context.Context, req model.Request) (model.Reply, error) {
	var messages []message
	if req.System != "" {
		messages = append(messages, message{Role: "system", Content: req.System})
	}
	for _, turn := range req.Messages {
		role := "user"
		if turn.Assistant {
			role = "assistant"
		}
		messages = append(messages, message{Role: role, Content: turn.Text})
	}
	// OpenAI's newer models refuse max_tokens, and many other servers know nothing else.
	limit := "max_tokens"
	if c.base == official || strings.Contains(c.base, ".azure.com") {
		limit = "max_completion_tokens"
	}
	var answer struct {
		Choices []struct {
			Message message
			Finish  string `json:"finish_reason"`
		}
		Usage struct {
			Input  int64 `json:"prompt_tokens"`
			Output int64 `json:"completion_tokens"`
		}
	}
	request := map[string]any{"model": c.entry.ID, "messages": messages, limit: cmp.Or(req.MaxTokens, model.DefaultMaxTokens)}
	if err := c.post(ctx, "/chat/completions", request, &answer); err != nil {
		return model.Reply{}, err
	}
	reply := model.Reply{Usage: model.Usage{
		InputTokens: answer.Usage.Input, OutputTokens: answer.Usage.Output,
		Cost: (float64(answer.Usage.Input)*c.entry.InputPrice + float64(answer.Usage.Output)*c.entry.OutputPrice) / 1e6,
	}}
	if len(answer.Choices) == 0 {
		return reply, fmt.Errorf("model %s gave no answer", c.entry.ID)
	}
	switch choice := answer.Choices[0]; {
	case choice.Finish == "length" || choice.Finish == "content_filter":
		return reply, fmt.Errorf("model %s stopped before the end of its answer: %s", c.entry.ID, choice.Finish)
	case strings.TrimSpace(choice.Message.Content) == "":
		return reply, fmt.Errorf("model %s gave no answer: %s", c.entry.ID, cmp.Or(choice.Message.Refusal, "its text is empty"))
	default:
		reply.Text = choice.Message.Content
		return reply, nil
	}
}

// Embed asks for embeddings, in batches.
func (c *Client) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	all := make([][]float32, 0, len(texts))
	for part := range slices.Chunk(texts, batch) {
		var answer struct {
			Data []struct {
				Index     uint
				Embedding []float32
			}
		}
		if err := c.post(ctx, "/embeddings", map[string]any{"model": c.entry.ID, "input": part}, &answer); err != nil {
			return nil, err
		}
		vectors := make([][]float32, len(part))
		for _, item := range answer.Data {
			if item.Index < uint(len(part)) {
				vectors[item.Index] = item.Embedding
			}
		}
		for _, vector := range vectors {
			if err := model.Normalize(vector); err != nil {
				return nil, fmt.Errorf("model %s: %w", c.entry.ID, err)
			}
		}
		all = append(all, vectors...)
	}
	return all, nil
}

func (c *Client) post(ctx context.Context, path string, request, answer any) error {
	body, err := json.Marshal(request)
	if err == nil {
		body, err = backoff.Retry(ctx, func() ([]byte, error) { return c.try(ctx, path, body) }, backoff.WithMaxTries(attempts))
	}
	if err == nil {
		err = json.Unmarshal(body, answer)
	}
	if err != nil {
		return fmt.Errorf("model %s: %w", c.entry.ID, err)
	}
	return nil
}

func (c *Client) try(ctx context.Context, path string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.base+path, bytes.NewReader(body))
	if err != nil {
		return nil, backoff.Permanent(err)
	}
	request.Header.Set("Content-Type", "application/json")
	if c.key != "" {
		request.Header.Set("Authorization", "Bearer "+c.key)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	data, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	if err != nil || response.StatusCode == http.StatusOK {
		return data, err
	}
	var problem struct{ Error struct{ Message string } }
	_ = json.Unmarshal(data, &problem)
	err = errors.New("HTTP " + response.Status + ": " + model.Trim(cmp.Or(problem.Error.Message, string(data)), 2000))
	if status := response.StatusCode; status < 500 && status != http.StatusTooManyRequests && status != http.StatusRequestTimeout {
		return nil, backoff.Permanent(err)
	}
	if seconds, bad := strconv.Atoi(response.Header.Get("Retry-After")); bad == nil {
		return nil, fmt.Errorf("%w (%w)", err, backoff.RetryAfter(min(seconds, 60)))
	}
	return nil, err
}
