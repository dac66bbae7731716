// Package chat serves OpenAI's chat completions, with agents as models. It keeps
// no conversations: a client sends the whole of one each time, and the last line
// of each reply holds what a follow-up needs. Nothing can be decided here.
package chat

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"writ/shared/service/api"
	"writ/shared/surface/httpapi"
)

// Router is the model that lets Writ choose the agent.
const Router = "writ"

// Mount adds the routes. A reply waits for its run until patience has passed
// since the request came; behind API Gateway that has to be under its timeout.
func Mount(server *httpapi.Server, service api.Chatter, patience time.Duration, log *slog.Logger) {
	c := &chat{service: service, patience: patience, log: log}
	server.Closed.Handle("POST /v1/chat/completions", route{c, c.complete})
	server.Closed.Handle("GET /v1/models", route{c, c.list})
	server.Closed.Handle("GET /v1/models/{name}", route{c, c.show})
}

type chat struct {
	service  api.Chatter
	patience time.Duration
	log      *slog.Logger
}

type route struct {
	*chat
	serve func(http.ResponseWriter, *http.Request) error
}

func (h route) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := h.serve(w, r); err != nil {
		h.Refuse(w, h.failure(r.Context(), err))
	}
}

func (c *chat) failure(ctx context.Context, err error) *api.Error {
	failure := api.ErrorOf(err)
	if failure.Status >= http.StatusInternalServerError && ctx.Err() == nil {
		c.log.ErrorContext(ctx, "a chat request failed", "error", err)
	}
	return failure
}

// Refuse implements httpapi.Refuser.
func (route) Refuse(w http.ResponseWriter, failure *api.Error) {
	switch failure.Status {
	case http.StatusConflict:
		w.Header().Set("X-Should-Retry", "false")
	case http.StatusTooManyRequests:
		w.Header().Set("Retry-After", "1")
	}
	httpapi.WriteJSON(w, failure.Status, wireError(failure))
}

type object = map[string]any

func wireError(failure *api.Error) object {
	kind := "invalid_request_error"
	if failure.Status >= http.StatusInternalServerError {
		kind = "server_error"
	}
	code := map[int]any{
		http.StatusUnauthorized: "invalid_api_key", http.StatusForbidden: "permission_denied",
		http.StatusNotFound: "model_not_found", http.StatusTooManyRequests: "rate_limit_exceeded",
	}[failure.Status]
	return object{"error": object{"message": failure.Message, "type": kind, "param": nil, "code": code}}
}

func (c *chat) models(ctx context.Context) ([]string, error) {
	agents, err := c.service.Agents(ctx)
	return append([]string{Router}, slices.DeleteFunc(agents, func(name string) bool { return name == Router })...), err
}

func (c *chat) find(ctx context.Context, name string) error {
	names, err := c.models(ctx)
	if err == nil && !slices.Contains(names, name) {
		err = &api.Error{Status: http.StatusNotFound, Message: fmt.Sprintf("there is no model %q; choose one of %s", name, strings.Join(names, ", "))}
	}
	return err
}

func wireModel(name string) object {
	return object{"id": name, "object": "model", "created": 0, "owned_by": "writ"}
}

func (c *chat) list(w http.ResponseWriter, r *http.Request) error {
	names, err := c.models(r.Context())
	if err != nil {
		return err
	}
	var data []object
	for _, name := range names {
		data = append(data, wireModel(name))
	}
	httpapi.WriteJSON(w, http.StatusOK, object{"object": "list", "data": data})
	return nil
}

func (c *chat) show(w http.ResponseWriter, r *http.Request) error {
	err := c.find(r.Context(), r.PathValue("name"))
	if err == nil {
		httpapi.WriteJSON(w, http.StatusOK, wireModel(r.PathValue("name")))
	}
	return err
}

// completion is a reply, whichever way it is sent.
type completion struct {
	text  string
	usage object
}

func (c *chat) complete(w http.ResponseWriter, r *http.Request) error {
	req, turn, err := read(r)
	if err != nil {
		return err
	}
	if err := c.find(r.Context(), req.Model); err != nil {
		return err
	}
	turn.Until = time.Now().Add(c.patience)
	head := object{"id": "chatcmpl-" + rand.Text(), "object": "chat.completion", "created": time.Now().Unix(), "model": req.Model}
	if req.Stream {
		return c.stream(r.Context(), w, head, turn, req.StreamOptions.IncludeUsage)
	}
	reply, err := c.reply(r.Context(), turn)
	if err == nil {
		head["usage"] = reply.usage
		head["choices"] = []object{{"index": 0, "finish_reason": "stop", "message": object{"role": "assistant", "content": reply.text}}}
		httpapi.WriteJSON(w, http.StatusOK, head)
	}
	return err
}

// sideRequest starts the prompts by which Open WebUI asks for a title, tags or
// follow-ups. They quote the conversation, which must not be acted on again.
const sideRequest = "### Task:"

func (c *chat) reply(ctx context.Context, turn *api.Turn) (_ completion, err error) {
	response, text := &api.Response{}, "{}"
	if !strings.HasPrefix(turn.Text, sideRequest) || !strings.Contains(turn.Text, "<chat_history>") {
		if response, err = c.service.Chat(ctx, turn); err != nil {
			return completion{}, err
		}
		text = render(response)
	}
	used := response.Usage
	return completion{text, object{"prompt_tokens": used.InputTokens, "completion_tokens": used.OutputTokens, "total_tokens": used.Tokens()}}, nil
}
