package catalog

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWhichToolsAreAtomic(t *testing.T) {
	for entry, atomic := range map[string]bool{
		"builtin: sql":            true,
		"url: http://127.0.0.1:9": false,
		"{builtin: sql, tools: {update: {error: result.count != 1}}}":               false,
		"{builtin: sql, tools: {update: {error: result.count == 0, atomic: true}}}": true,
	} {
		c, faults := Parse(map[string][]byte{
			"registry/servers/s.yaml":      []byte(entry),
			"registry/servers/s.lock.json": []byte(`{"version": 1, "tools": {"update": {"effect": "write", "input_schema": {"type": "object"}}}}`),
		})
		require.NoError(t, faults.Err())
		assert.Equal(t, atomic, c.Servers["s"].Tools["update"].Atomic, entry)
	}
}
