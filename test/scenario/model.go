package scenario

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"writ/shared/engine/run"
	"writ/shared/service/api"
)

// scriptedModel speaks the OpenAI protocol. It writes one plan, and gives one answer to anything else.
func scriptedModel(t testing.TB) (url string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		prompt, _ := io.ReadAll(r.Body)
		text := `{"host": "web-2"}`
		if strings.Contains(string(prompt), "Mend the host") {
			text = "It mends it.\n```yaml\ndescription: Mend it\nsteps: [{id: a, call: agent.put, with: {v: mended}}]\noutputs: {did: \"${{ steps.a.v }}\"}\n```"
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(api.JSON(object{
			"choices": []any{object{"finish_reason": "stop", "message": object{"content": text}}},
			"usage":   object{"prompt_tokens": 7, "completion_tokens": 3},
		}))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// modelCases has the steps that call a model.
var modelCases = []Case{{
	Name: "ask",
	Playbook: `
steps:
  - {id: pick, ask: Which host?, schema: {type: object, required: [host], properties: {host: {type: string}}}}
  - {id: a, call: s.put, with: {v: "${{ steps.pick.host }}"}}
  - {id: wrong, ask: How many?, schema: {type: integer}, on_error: continue}`,
	Play:  func(p *Play) { assert.GreaterOrEqual(p.T, p.Ended(run.Succeeded).Usage.Tokens(), int64(20)) },
	Calls: "put:web-2", Steps: "wrong=failed",
}, {
	// The child's gate shows on its parent, and is decided through it.
	Name: "agent",
	Playbook: `
steps:
  - {id: look, call: s.get, with: {v: web-1}}
  - {id: mend, agent: mender, goal: "Mend the host ${{ steps.look.v }}"}
outputs: {child: "${{ steps.mend }}"}`,
	Play: func(p *Play) {
		assert.NotEqual(p.T, p.ID, p.Waiting(run.WaitGate).Gate.Run)
		p.Logged("get:web-1")
		p.Must(p.Vote(p.Ops(), true, nil))
		p.Ended(run.Succeeded)

		// Cancelling a parent cancels the child that it waits for.
		first := p.ID
		p.Start(api.Start{})
		child := p.Waiting(run.WaitGate).Gate.Run
		p.Cancel(false)
		p.Ended(run.Cancelled)
		p.ID = child
		p.Ended(run.Cancelled)

		// A parent does not go on after its child has been cancelled.
		p.Start(api.Start{})
		parent := p.ID
		p.ID = p.Waiting(run.WaitGate).Gate.Run
		p.Cancel(false)
		p.ID = parent
		assert.Contains(p.T, p.Ended(run.Failed).Error, "ended as cancelled")
		p.ID = first
	},
	Outputs: `{"child": {"did": "mended"}}`, Calls: "get:web-1 put:mended get:web-1 get:web-1",
}}
