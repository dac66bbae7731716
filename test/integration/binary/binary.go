//go:build integration && unix

// Package binary gives other people's clients a real `writ serve` to talk to.
package binary

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Output runs a program that has to succeed.
func Output(t *testing.T, program string, args ...string) string {
	t.Helper()
	var complaint strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	require.NoError(t, err, complaint.String())
	return strings.TrimSpace(string(out))
}

// Init builds the CLI, and has it make a workspace.
func Init(t *testing.T) (writ, dir string) {
	writ, dir = filepath.Join(t.TempDir(), "writ"), t.TempDir()
	t.Setenv("WRIT_ENV", "local")
	t.Setenv("WRIT_STATE_DIR", t.TempDir())
	t.Setenv("NO_PROXY", "127.0.0.1")
	Output(t, "go", "build", "-o", writ, "writ/cmd/writ")
	Output(t, writ, "init", dir)
	return writ, dir
}

// Serve serves a workspace until the test ends, and gives its URL.
func Serve(t *testing.T, writ, dir string) string {
	var log strings.Builder
	serve := exec.Command(writ, "-C", dir, "--json", "serve", "--addr", "127.0.0.1:0")
	serve.Stderr = &log
	said, err := serve.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, serve.Start())
	t.Cleanup(func() {
		assert.NoError(t, serve.Process.Signal(os.Interrupt))
		assert.NoError(t, serve.Wait())
		assert.NotContains(t, log.String(), "panic")
	})
	var served struct{ URL string }
	require.NoError(t, json.NewDecoder(said).Decode(&served))
	return served.URL
}
