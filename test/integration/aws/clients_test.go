//go:build integration

package aws

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/base/auth"
	"writ/shared/connect/tools"
	"writ/shared/engine/run"
	"writ/shared/lang/catalog"
	"writ/shared/planning/memory"
	"writ/shared/service/api"
)

func (s *suite) request(t *testing.T, method, path, token, body string) string {
	req := must(http.NewRequest(method, s.url+path, strings.NewReader(body)))
	req.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	resp, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	text := must(io.ReadAll(resp.Body))
	require.NoError(t, resp.Body.Close())
	require.Equal(t, http.StatusOK, resp.StatusCode, "%s: %s", path, text)
	return string(text)
}

func (s *suite) clients(t *testing.T) {
	s.publish(t,
		"list-hosts", "description: List the hosts of the fleet\nsteps: [{id: look, call: fleet.get, with: {v: listed}}]",
		"restart-cache", "description: Restart the cache\nsteps: [{id: restart, call: fleet.put, with: {v: restarted}}]")
	req := &api.TokenRequest{}
	req.Body.Name, req.Body.Client = "assistant", true
	person := auth.With(t.Context(), auth.Principal{Identity: "oidc:admin@example.com", Person: "admin@example.com"})
	token := must(s.Service.CreateToken(person, req)).Token

	command(t, ".tools/openai/bin/python", "test/integration/openai/client.py", s.url, token, "list the hosts", "restart the cache")
	assert.Equal(t, []int{1, 0}, []int{count(s.fleet.Log(), "get:listed"), count(s.fleet.Log(), "put:restarted")})
	assert.Contains(t, s.request(t, http.MethodPost, "/mcp", token, `{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}`), `"inputSchema"`)
	assert.Contains(t, s.request(t, http.MethodGet, "/", "", ""), "console/app.js")
	assert.NotEmpty(t, s.request(t, http.MethodGet, "/console/app.js", "", ""))
}

func (s *suite) memory(t *testing.T) {
	files := maps.Clone(s.deployed)
	files["registry/servers/memory.yaml"] = []byte("builtin: memory")
	unlocked, _ := catalog.Parse(files)
	pool := tools.NewPool(tools.Options{Builtins: map[string]tools.Builtin{"memory": memory.Builtin}})
	defer pool.Close()
	files["registry/servers/memory.lock.json"] = must(json.Marshal(must(pool.List(t.Context(), unlocked, env, "memory"))))
	files["playbooks/remember.yaml"] = []byte("steps: [{id: note, call: memory.remember, with: {key: primary, text: db-1 is the primary}}]")
	files["playbooks/recall.yaml"] = []byte(`
steps: [{id: found, call: memory.recall, with: {query: primary}}]
outputs: {text: "${{ steps.found.facts[0].text }}"}`)
	s.publishFiles(t, files)
	s.play(t, s.Service, "remember").Ended(run.Succeeded)
	assert.JSONEq(t, `{"text": "db-1 is the primary"}`, string(s.play(t, s.Service, "recall").Ended(run.Succeeded).Outputs))
}
