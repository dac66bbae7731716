//go:build integration && unix

// Package openai has OpenAI's own Python client talk to `writ serve`.
package openai

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/test/manual"
)

func output(t *testing.T, program string, args ...string) string {
	t.Helper()
	var complaint strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	require.NoError(t, err, complaint.String())
	return strings.TrimSpace(string(out))
}

func TestTheClientChatsStreamsAndReadsErrors(t *testing.T) {
	const python = "../../../.tools/openai/bin/python"
	require.FileExists(t, python, "run scripts/tools/openai.sh")
	dir, writ := t.TempDir(), filepath.Join(t.TempDir(), "writ")
	t.Setenv("WRIT_ENV", "local")
	t.Setenv("WRIT_STATE_DIR", t.TempDir())
	t.Setenv("NO_PROXY", "127.0.0.1")
	output(t, "go", "build", "-o", writ, "writ/cmd/writ")
	output(t, writ, "init", dir)
	token := output(t, writ, "-C", dir, "token", "create", "chat", "--client")

	serve := exec.Command(writ, "-C", dir, "--json", "serve", "--addr", "127.0.0.1:0")
	said, err := serve.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, serve.Start())
	t.Cleanup(func() {
		assert.NoError(t, serve.Process.Signal(os.Interrupt))
		assert.NoError(t, serve.Wait())
	})
	var served struct{ URL string }
	require.NoError(t, json.NewDecoder(said).Decode(&served))

	t.Log(output(t, python, "client.py", served.URL, token, "which accounts are there?", "disable dormant accounts"))
	runs := output(t, writ, "-C", dir, "--json", "runs")
	assert.Equal(t, 2, strings.Count(runs, `"trigger": "chat"`), runs)

	for _, b := range manual.Read(t, "../../..").In(t, "python") {
		const address = "http://127.0.0.1:8080"
		require.Contains(t, b.Text, address, b.Where())
		program := "import sys; token = sys.argv[1]\n" + strings.ReplaceAll(b.Text, address, served.URL) + "print(reply.choices[0].message.content)"
		assert.Contains(t, output(t, python, "-c", program, token), "succeeded", b.Where())
	}
}
