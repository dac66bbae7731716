package plan

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// A path names no place but the one that has it, and a task's node and scope lead back there.
func FuzzPath(f *testing.F) {
	for _, path := range []string{
		"a", "each[3].again[0].b", "each[12]", "finally.c", "finally@2.c", "each.again", "each[-1]", "each[-2]", "each[+1]", "each[1", "a]", "a@1", "a[0]", "",
	} {
		f.Add(path)
	}
	p := build(f, `
steps:
  - {id: a, set: 1}
  - {id: each, foreach: [1], steps: [{id: again, loop: {until: "true", max: 2}, steps: [{id: b, set: 1}]}]}
finally: [{id: c, set: 1}]`)
	f.Fuzz(func(t *testing.T, path string) {
		found := p.Find(path, 0, nil)
		if found == nil {
			return
		}
		require.Equal(t, path, found.Path)
		if !found.InFinally() {
			again, err := p.At(found.Index, found.Scope(), 0)
			require.NoError(t, err)
			require.Equal(t, path, again.Path)
		}
	})
}
