package mcpimport_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"writ/shared/authoring/mcpimport"
	"writ/shared/lang/catalog"
)

// An import is refused, or its file says what the JSON did, with a secret of its own for each credential.
func FuzzImport(f *testing.F) {
	f.Add("My Files", "012", "GH_PAT", "AWS_REGION")
	f.Add("null", "a: [b] #\n\"c\"", "api-key", "API_KEY")
	f.Add("_a", "\x7f\u0085\ufeff", "é", "<<")
	f.Add("a", "${{ x", "b", "c")
	f.Fuzz(func(t *testing.T, title, arg, first, second string) {
		const credential = "u:hunter22@db"
		if all := title + " " + arg + " " + first + " " + second; first == second || !utf8.ValidString(all) || strings.Contains(all, "hunter22") {
			return
		}
		text, err := json.Marshal(map[string]any{"mcpServers": map[string]any{title: map[string]any{
			"command": "x", "args": []string{arg}, "env": map[string]string{first: credential + "1", second: credential + "2"},
		}}})
		require.NoError(t, err)
		files, secrets, err := mcpimport.Servers(text)
		if err != nil {
			require.NotContains(t, err.Error(), "hunter22")
			return
		}
		for _, content := range files {
			require.NotContains(t, string(content), "hunter22")
		}
		parsed, faults := catalog.Parse(files)
		require.NoError(t, faults.Err(), "%s", files)
		require.Len(t, parsed.Servers, 1)
		for _, server := range parsed.Servers {
			require.Equal(t, []string{"x", strings.ReplaceAll(arg, "${workspaceFolder}", ".")}, server.Endpoint.Command)
			require.ElementsMatch(t, secrets, []string{server.Endpoint.Env[first].Secret, server.Endpoint.Env[second].Secret})
		}
	})
}
