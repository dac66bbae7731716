//go:build integration

// Package workflows holds the workflows that `writ init` writes to actionlint.
package workflows

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestActionlintAcceptsThem(t *testing.T) {
	actionlint, err := filepath.Abs("../../../.tools/bin/actionlint")
	require.NoError(t, err)
	require.FileExists(t, actionlint, "run scripts/tools/actionlint.sh")
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("../../../shared/authoring/scaffold/template")))
	require.NoError(t, os.Mkdir(filepath.Join(dir, ".git"), 0o700))

	lint := exec.Command(actionlint, "-verbose")
	lint.Dir = dir
	out, err := lint.CombinedOutput()
	require.NoError(t, err, string(out))
	assert.Contains(t, string(out), "Found 0 errors in 2 files")
}
