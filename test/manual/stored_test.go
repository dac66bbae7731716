package manual

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// declared gives what the first group of a pattern matches in the Go source under a folder.
func declared(t *testing.T, folder, pattern string) (names []string) {
	source := os.DirFS(root)
	declaration := regexp.MustCompile(pattern)
	err := fs.WalkDir(source, folder, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		text, err := fs.ReadFile(source, path)
		for _, match := range declaration.FindAllStringSubmatch(string(text), -1) {
			names = append(names, match[1])
		}
		return err
	})
	require.NoError(t, err)
	require.NotEmpty(t, names)
	return names
}

func TestTheArchitectureListsAllThatIsStored(t *testing.T) {
	page, err := fs.ReadFile(os.DirFS(root), "docs/architecture.md")
	require.NoError(t, err)
	for _, kind := range declared(t, "shared/engine/entry", `Kind = "(\w+)"`) {
		assert.True(t, regexp.MustCompile("[#/]"+kind+"[/`]").Match(page), "entries of kind %s", kind)
	}
	for _, table := range declared(t, "shared", `Table += "(\w+)"`) {
		assert.True(t, strings.Contains(string(page), "| `"+table+"` |"), "the table %s", table)
	}
}
