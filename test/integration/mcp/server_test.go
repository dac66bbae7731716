//go:build integration

package mcp

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/backend/local"
	"writ/shared/backend/local/localtest"
	"writ/shared/base/auth"
	"writ/shared/service/api"
	"writ/shared/surface/server"
	"writ/test/scenario"
)

type deployment struct {
	api.Service
	http.Handler
	owner  context.Context
	token  string
	target *scenario.Target
}

// deploy serves a workspace that has what the suite asks for by name.
func deploy(t *testing.T, served *httptest.Server) *deployment {
	url, target := "http://"+served.Listener.Addr().String(), scenario.NewTarget(t)
	files := target.Files("s")
	for name, text := range map[string]string{
		"playbooks/store.yaml":                  `{description: Store, inputs: {v: {type: string}}, steps: [{id: a, call: s.put, with: {v: "${{ inputs.v }}"}}], outputs: {stored: "${{ steps.a.v }}"}}`,
		"playbooks/test_simple_text.yaml":       "steps: [{call: s.get}]",
		"playbooks/test_error_handling.yaml":    "steps: [{call: s.get, with: {v: x, fail: 9}}]",
		"playbooks/item-123.yaml":               "{description: Item 123, steps: [{call: s.get}]}",
		"registry/skills/test_simple_prompt.md": "A simple prompt.",
		"registry/servers/suite.yaml":           "url: " + target.URL,
		"registry/servers/suite.lock.json": `{"version": 1, "tools": {"json_schema_2020_12_tool": {"effect": "read", "input_schema": {
			"$schema": "https://json-schema.org/draft/2020-12/schema", "type": "object", "additionalProperties": false,
			"$defs": {"address": {"type": "object"}}, "properties": {"address": {"$ref": "#/$defs/address"}}}}}}`,
	} {
		files[name] = []byte(text)
	}
	service := localtest.Open(t, files, local.Options{URL: url}).Service
	owner := auth.With(t.Context(), auth.Principal{Identity: "local:owner", Person: "owner", Owner: true})
	request := &api.TokenRequest{}
	request.Body.Name, request.Body.Client = "assistant", true
	made, err := service.CreateToken(owner, request)
	require.NoError(t, err)
	t.Cleanup(served.Close)
	return &deployment{service, server.New(service, server.Options{URL: url, Patience: time.Minute}), owner, made.Token, target}
}

var (
	// The suite's fixed names become Writ's, which have prefixes.
	toWrit = strings.NewReplacer(`"test_simple_text"`, `"playbook_test_simple_text"`, `"test_error_handling"`, `"playbook_test_error_handling"`,
		"test://static-text", "writ://playbooks/store", "test://template/123/data", "writ://playbooks/item-123")
	fromWrit = strings.NewReplacer("tool_suite_", "")
)

// proxy adds the token, which the suite cannot send, and translates those names.
func (d *deployment) proxy(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(strings.NewReader(toWrit.Replace(string(body))))
	r.Header.Set("Authorization", "Bearer "+d.token)
	answer := httptest.NewRecorder()
	d.ServeHTTP(answer, r)
	for name, values := range answer.Header() {
		w.Header()[name] = values
	}
	w.WriteHeader(answer.Code)
	_, _ = fromWrit.WriteString(w, answer.Body.String())
}

func TestServerConforms(t *testing.T) {
	t.Parallel()
	served := httptest.NewUnstartedServer(nil)
	served.Config.Handler = http.HandlerFunc(deploy(t, served).proxy)
	served.Start()
	conform(t, "server", serverScenarios, "--url", served.URL+"/mcp")
}

func TestTheTypeScriptSDKCannotApprove(t *testing.T) {
	t.Parallel()
	served := httptest.NewUnstartedServer(nil)
	d := deploy(t, served)
	served.Config.Handler = d
	served.Start()

	cmd, said := exec.CommandContext(t.Context(), installed(t, "node/bin/node"), "assistant.mjs", home, served.URL, d.token), &bytes.Buffer{}
	cmd.Stderr = said
	in, err := cmd.StdinPipe()
	require.NoError(t, err)
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	approval := &api.DecideRequest{}
	if _, err := fmt.Fscan(out, &approval.ID, &approval.Body.Digest); err != nil {
		t.Fatal(cmd.Wait(), said)
	}
	assert.Empty(t, d.target.Log())

	_, err = d.Approve(d.owner, approval)
	require.NoError(t, err)
	_, err = fmt.Fprintln(in)
	require.NoError(t, err)
	require.NoError(t, cmd.Wait(), said)
	assert.Equal(t, []string{"put:a"}, d.target.Log())
}
