package main

import (
	"context"
	"encoding/json"
	"net/http/httptest"
	"testing"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type runReport struct{ ID, Status, Next string }

func TestMCPOverStdio(t *testing.T) {
	t.Parallel()
	s := newDesk(t, map[string]string{"playbooks/put.yaml": "steps: [{call: s.put, with: {v: a}}]"})
	assistant, err := client.NewStdioMCPClient("writ", []string{"WRIT_STATE_DIR=", "WRIT_ENV="}, "-C", s.dir, "mcp")
	require.NoError(t, err)
	_, err = assistant.Initialize(t.Context(), mcp.InitializeRequest{})
	require.NoError(t, err)
	call := func(name string, args map[string]any) (r runReport) {
		result, err := assistant.CallTool(t.Context(), mcp.CallToolRequest{Params: mcp.CallToolParams{Name: name, Arguments: args}})
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal([]byte(mcp.GetTextFromContent(result.Content[0])), &r))
		return r
	}

	r := call("playbook_put", nil)
	require.Equal(t, "waiting", r.Status, "the owner's own assistant still has to ask")
	assert.Contains(t, r.Next, "writ approve "+r.ID)
	assert.Empty(t, s.target.Log())
	s.writ("approve", r.ID, "--yes")
	assert.Equal(t, "succeeded", call("follow", map[string]any{"run": r.ID}).Status)
	assert.Equal(t, []string{"put:a"}, s.target.Log())
	assert.NoError(t, assistant.Close())
}

func TestAToolsQuestionParksItsStep(t *testing.T) {
	t.Parallel()
	asker := server.NewMCPServer("asker", "1")
	asker.AddTool(mcp.NewTool("move", mcp.WithDestructiveHintAnnotation(false)), func(_ context.Context, r mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		if response, ok := r.Params.InputResponses["where"]; ok {
			text, err := response.MarshalJSON()
			return mcp.NewToolResultText(string(text)), err
		}
		result := &mcp.CallToolResult{}
		result.ResultType, result.InputRequests = "input_required", mcp.InputRequests{"where": mcp.NewElicitationInputRequest(mcp.ElicitationParams{
			Message: "Which zone?", RequestedSchema: json.RawMessage(`{"type": "object", "required": ["zone"], "properties": {"zone": {"type": "string"}}}`),
		})}
		return result, nil
	})
	remote := httptest.NewServer(server.NewStreamableHTTPServer(asker))
	defer remote.Close()
	s := newDesk(t, map[string]string{
		"registry/servers/q.yaml": "url: " + remote.URL,
		"playbooks/move.yaml":     `steps: [{id: move, call: q.move}, {call: s.put, with: {v: "${{ steps.move.content.zone }}"}}]`,
	})
	s.writ("lock", "q")

	cmd := s.command(nil, "run", "move", "--json")
	out, _ := cmd.Output()
	require.Equal(t, 3, cmd.ProcessState.ExitCode(), "%s", out)
	var r runReport
	require.NoError(t, json.Unmarshal(out, &r))
	shown, _ := s.command(nil, "show", r.ID).Output()
	assert.Contains(t, string(shown), "Which zone?")
	assert.Empty(t, s.target.Log())

	s.writ("resolve", r.ID, "move", "--done", "--result", `{"zone": "b"}`)
	assert.Equal(t, []string{"put:b"}, s.target.Log())
}
