package mcpimport_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/authoring/mcpimport"
	"writ/shared/lang/catalog"
)

func TestImportServers(t *testing.T) {
	files, secrets, err := mcpimport.Servers([]byte(`{
		"mcpServers": { // as a desktop client writes it
			"../My Files": {"command": "npx", "args": ["-y", "files", "${workspaceFolder}/docs", "012"],
				"env": {"AWS_REGION": "eu-west-1", "GH_PAT": "hunter22", "PORT": 8080, "DB_HOST": "u:hunter22@db"}},
			"off": {"command": "x", "disabled": true},
		},
		"servers": {"web": {"type": "sse", "url": "https://example.com/mcp", "headers": {"Authorization": "Bearer hunter22", "X-Team": "hunter22"}}}}`))
	require.NoError(t, err)
	assert.Equal(t, []string{"my-files-db-host", "my-files-gh-pat", "web-token", "web-x-team"}, secrets)
	require.Len(t, files, 2)
	for _, content := range files {
		assert.NotContains(t, string(content), "hunter22")
	}
	parsed, problems := catalog.Parse(files)
	require.Empty(t, problems)
	assert.Equal(t, catalog.Endpoint{Command: []string{"npx", "-y", "files", "./docs", "012"}, Env: map[string]catalog.Text{
		"AWS_REGION": {Value: "eu-west-1"}, "PORT": {Value: "8080"}, "GH_PAT": {Secret: "my-files-gh-pat"}, "DB_HOST": {Secret: "my-files-db-host"},
	}}, parsed.Servers["my-files"].Endpoint)
	assert.Equal(t, catalog.Endpoint{URL: "https://example.com/mcp", Transport: "sse", Auth: &catalog.Auth{
		Bearer: &catalog.Text{Secret: "web-token"}, Headers: map[string]catalog.Text{"X-Team": {Secret: "web-x-team"}},
	}}, parsed.Servers["web"].Endpoint)
}

func TestImportRefusals(t *testing.T) {
	for servers, want := range map[string]string{
		`"a": {"command": "x", "args": ["postgres://u:hunter22@db/app"]}`: "argument 1",
		`"a": {"command": "x", "args": ["--api-key", "hunter22"]}`:        "argument 2",
		`"a": {"command": "x", "args": ["-e", "TOKEN=hunter22"]}`:         "argument 2",
		`"a": {"url": "https://example.com/?api_key=hunter22"}`:           "credential",
		`"a": {"command": "x"}, "A": {"command": "y"}`:                    "rename it",
		`"a": {}`:       "neither",
		`"a": hunter22`: "line 1",
		``:              "no enabled server",
	} {
		_, _, err := mcpimport.Servers([]byte(`{"mcpServers": {` + servers + `}}`))
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter22")
	}
}
