package tools

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"writ/shared/base/value"
)

// maxRounds bounds how often a server may say "ask me again" without asking anything itself.
const maxRounds = 10

type inputRequest struct {
	Method string `json:"method"`
	Params struct {
		Message string          `json:"message"`
		Schema  json.RawMessage `json:"requestedSchema"`
	} `json:"params"`
}

// pending is what Question.State holds: the server's own state, and the names of its requests.
type pending struct {
	State string   `json:"state,omitempty"`
	Names []string `json:"names"`
}

// converse sends the call and turns a request for input into an Asked failure.
func (p *Pool) converse(ctx context.Context, t target, req Request) (*answer, *failure) {
	args, err := value.Encode(req.Args)
	body := &params{Name: t.live.name, Arguments: args}
	if err == nil && req.Reply != nil {
		err = req.Reply.fill(body)
	}
	if err != nil {
		return nil, &failure{report: *notSent(err)}
	}
	for round := range maxRounds {
		got, failed := p.send(ctx, t, req, body)
		if failed != nil && round > 0 && failed.report.Delivery == NotSent {
			// An earlier round did reach the tool.
			return nil, &failure{report: *Errorf(Lost, "%v", failed)}
		}
		if failed != nil || got.ResultType != "input_required" {
			return got, failed
		}
		if len(got.InputRequests) > 0 {
			return nil, &failure{report: *got.question()}
		}
		body = &params{Name: t.live.name, Arguments: args, RequestState: got.RequestState}
		if sleep(ctx, time.Duration(round)*100*time.Millisecond) != nil {
			break
		}
	}
	return nil, &failure{report: *Errorf(Lost, "the server kept putting the call off")}
}

// question joins several requests into one form, with a field for each.
func (a *answer) question() *Error {
	names := slices.Sorted(maps.Keys(a.InputRequests))
	var messages []string
	var required []any
	forms := map[string]any{}
	for _, name := range names {
		request := a.InputRequests[name]
		form := object(request.Params.Schema)
		if request.Method != string(mcp.MethodElicitationCreate) || form == nil {
			return Errorf(Failed, "the tool asked for %s, but Writ can only put a form to a person", request.Method)
		}
		messages, required, forms[name] = append(messages, request.Params.Message), append(required, name), form
	}
	schema := map[string]any{"type": "object", "properties": forms, "required": required}
	if len(names) == 1 {
		schema = forms[names[0]].(map[string]any)
	}
	state, _ := json.Marshal(pending{State: a.RequestState, Names: names})
	message := strings.Join(messages, "\n")
	return &Error{Delivery: Asked, Message: message, Question: &Question{
		Message: message, Schema: schema, State: base64.RawURLEncoding.EncodeToString(state),
	}}
}

// fill puts the reply into a call. A nil Content declines.
func (r *Reply) fill(body *params) error {
	var asked pending
	state, _ := base64.RawURLEncoding.DecodeString(r.State)
	if json.Unmarshal(state, &asked) != nil {
		return Errorf(NotSent, "the reply does not carry the state of a question")
	}
	body.RequestState, body.InputResponses = asked.State, map[string]any{}
	for _, name := range asked.Names {
		content := r.Content
		if len(asked.Names) > 1 {
			forms, _ := r.Content.(map[string]any)
			content = forms[name]
		}
		body.InputResponses[name] = map[string]any{"action": "accept", "content": content}
		if content == nil {
			body.InputResponses[name] = map[string]any{"action": "decline"}
		}
	}
	return nil
}
