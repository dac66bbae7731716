package lock

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/lang/catalog"
	"writ/shared/lang/workspace"
)

func TestLock(t *testing.T) {
	dir := t.TempDir()
	_, err := workspace.Add(dir, map[string][]byte{
		"playbooks/p.yaml":                []byte("steps: [{call: live.b}]"),
		"registry/servers/live.yaml":      []byte("command: [live]\ntools: {b: {effect: read}}"),
		"registry/servers/live.lock.json": []byte(`{"version": 1, "tools": {"a": {"effect": "read"}, "c": {"effect": "read"}}}`),
		"registry/servers/dead.yaml":      []byte("command: [dead]"),
		"registry/servers/typo.yaml":      []byte("comand: [typo]"),
	})
	require.NoError(t, err)
	list := func(_ context.Context, _ *catalog.Catalog, _, server string) (catalog.Lock, error) {
		if server != "live" {
			return catalog.Lock{}, errors.New("it exited")
		}
		schema := map[string]any{"type": "object", "maxProperties": int64(3)}
		return catalog.Lock{Tools: map[string]catalog.LockedTool{"b": {Effect: catalog.Write, InputSchema: schema}, "c": {Effect: catalog.Destroy}}}, nil
	}
	changes, err := Write(t.Context(), dir, catalog.Local, list)
	assert.EqualError(t, err, "lock dead: it exited\nregistry/servers/typo.yaml:1:1: a server has no key \"comand\"; did you mean \"command\"?")
	assert.Equal(t, []Change{{Server: "live", Added: []string{"b"}, Removed: []string{"a"}, Changed: []string{"c"}}}, changes)

	changes, err = Write(t.Context(), dir, catalog.Local, list, "live")
	require.NoError(t, err)
	assert.Equal(t, []Change{{Server: "live"}}, changes)
	_, err = Write(t.Context(), dir, catalog.Local, list, "liev")
	assert.ErrorContains(t, err, `did you mean "live"?`)

	require.NoError(t, os.Remove(filepath.Join(dir, "registry/servers/typo.yaml")))
	_, faults, err := workspace.Load(dir)
	require.NoError(t, err)
	assert.NoError(t, faults.Err())
}
