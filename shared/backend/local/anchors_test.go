package local

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/base/journal"
)

func TestAnchorsAreFoundAsTheFileGrows(t *testing.T) {
	a, err := openAnchors(filepath.Join(t.TempDir(), "anchors"))
	require.NoError(t, err)
	defer func() { require.NoError(t, a.file.Close()) }()
	var all []journal.Anchor
	byRun := map[string][]journal.Anchor{}
	for _, run := range []string{"a", "ab", "a", "a", "b"} {
		anchor := journal.Anchor{Run: run, Key: "#start", Hash: string(rune('0' + len(all)))}
		all, byRun[run] = append(all, anchor), append(byRun[run], anchor)
		require.NoError(t, a.Add(t.Context(), anchor))
		for run, want := range map[string][]journal.Anchor{"": all, "a": byRun["a"], "b": byRun["b"]} {
			found, err := a.List(t.Context(), run)
			require.NoError(t, err)
			assert.ElementsMatch(t, want, found)
		}
		// A crash can cut a line short.
		_, err = a.file.WriteString("\n" + `{"run":"a","ke`)
		require.NoError(t, err)
	}
}
