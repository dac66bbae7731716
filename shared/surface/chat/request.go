package chat

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"writ/shared/connect/model"
	"writ/shared/service/api"
)

// request leaves out sampling settings and tools, which clients send and which mean nothing here.
type request struct {
	Model    string `json:"model"`
	Messages []struct {
		Role    string  `json:"role"`
		Content content `json:"content"`
	} `json:"messages"`
	Stream        bool `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
}

// content is text, or a list of parts of which only the text is read.
type content string

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(c))
	}
	var parts []struct{ Text string }
	err := json.Unmarshal(data, &parts)
	for _, part := range parts {
		*c += content(part.Text + "\n")
	}
	return err
}

const (
	// maxText is in characters, as for a request by any other way in.
	maxText = 20_000
	// maxHistory is how many earlier messages are passed on; runs and the profile are read from all.
	maxHistory = 40
	// OpenAI's clients retry with no idempotency key, but say that they do, and may have waited ten minutes.
	repeatsWithin, retriesWithin = 2 * time.Minute, 30 * time.Minute
)

func badRequest(format string, args ...any) error {
	return &api.Error{Status: http.StatusBadRequest, Message: fmt.Sprintf(format, args...)}
}

// read passes over system messages: what an agent is told is in the registry, where it is reviewed.
func read(r *http.Request) (*request, *api.Turn, error) {
	req := &request{}
	if err := json.NewDecoder(r.Body).Decode(req); errors.As(err, new(*http.MaxBytesError)) {
		return nil, nil, &api.Error{Status: http.StatusRequestEntityTooLarge, Message: "the conversation is too long; start a new one"}
	} else if err != nil {
		return nil, nil, badRequest("the body is no chat completion request: %v", err)
	}
	turn := &api.Turn{Key: r.Header.Get("Idempotency-Key"), RepeatsWithin: repeatsWithin}
	if cmp.Or(r.Header.Get("X-Stainless-Retry-Count"), "0") != "0" {
		turn.RepeatsWithin = retriesWithin
	}
	if req.Model = cmp.Or(req.Model, Router); req.Model != Router {
		turn.Agent = req.Model
	}
	var messages []model.Message
	for _, m := range req.Messages {
		message := model.Message{Assistant: m.Role == "assistant", Text: strings.TrimSpace(string(m.Content))}
		if message.Assistant || m.Role == "user" {
			messages = append(messages, message)
		}
		if id, profile := readFooter(message.Text); message.Assistant {
			if turn.Profile = cmp.Or(profile, turn.Profile); id != "" && !slices.Contains(turn.Runs, id) {
				turn.Runs = append(turn.Runs, id)
			}
		}
	}
	last := len(messages) - 1
	if last < 0 || messages[last].Assistant || messages[last].Text == "" {
		return nil, nil, badRequest("messages must end with one from the user that has text")
	}
	if turn.Text = messages[last].Text; utf8.RuneCountInString(turn.Text) > maxText && !strings.HasPrefix(turn.Text, sideRequest) {
		return nil, nil, badRequest("a message may have %d characters at most", maxText)
	}
	for _, m := range messages[max(0, last-maxHistory):last] {
		turn.History = append(turn.History, model.Message{Assistant: m.Assistant, Text: model.Trim(m.Text, maxText)})
	}
	return req, turn, nil
}
