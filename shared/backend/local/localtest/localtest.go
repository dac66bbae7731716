// Package localtest opens local deployments for tests.
package localtest

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"writ/shared/backend/local"
	"writ/shared/base/secret"
	"writ/shared/connect/tools"
)

// Secrets is a source of secrets.
type Secrets map[string]string

// Get implements secret.Source.
func (s Secrets) Get(_ context.Context, name string) (string, error) {
	if value, ok := s[name]; ok {
		return value, nil
	}
	return "", fmt.Errorf("there is no secret %s", name)
}

// Write writes files under a directory.
func Write(t testing.TB, dir string, files map[string][]byte) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, content, 0o644))
	}
}

// Open writes a workspace, which has to check, and serves it until the test
// ends. Options that are left out get a temporary directory, real tools and the test's log.
func Open(t testing.TB, files map[string][]byte, o local.Options) *local.Deployment {
	t.Helper()
	if o.Workspace == "" {
		o.Workspace = t.TempDir()
	}
	if o.State == "" {
		o.State = filepath.Join(o.Workspace, ".writ")
	}
	if o.Secrets == nil {
		o.Secrets = secret.NewVault(Secrets{})
	}
	if o.Log == nil {
		o.Log = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	}
	if o.Tools == nil {
		pool := tools.NewPool(tools.Options{Dir: o.Workspace, Secrets: o.Secrets, Log: o.Log})
		t.Cleanup(pool.Close)
		o.Tools, o.Probe = pool, pool.Probe
	}
	Write(t, o.Workspace, files)
	o.Serve = true
	d, err := local.Open(o)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, d.Close()) })
	require.NoError(t, d.Fault(t.Context()))
	return d
}
