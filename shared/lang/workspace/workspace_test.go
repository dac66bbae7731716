package workspace

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/lang/catalog"
)

func writeFiles(t testing.TB, dir string, files map[string]string) string {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	}
	return dir
}

func TestFindAndRead(t *testing.T) {
	dir := t.TempDir()
	_, _, err := Load(dir)
	assert.ErrorContains(t, err, "writ init")

	writeFiles(t, dir, map[string]string{
		"playbooks/a/b.yml": "", "playbooks/a/b.test.yaml": "", "playbooks/.old/c.yaml": "", "playbooks/._b.yaml": "",
		"playbooks/README.md": "", "registry/skills/s.md": "", "other.yaml": "",
	})
	found, err := Find(filepath.Join(dir, "playbooks", "a"))
	require.NoError(t, err)
	assert.Equal(t, dir, found)
	files, err := Read(dir)
	require.NoError(t, err)
	assert.Equal(t, []string{"playbooks/a/b.yml", "registry/skills/s.md"}, slices.Sorted(maps.Keys(files)))

	require.NoError(t, os.Symlink(t.TempDir(), filepath.Join(dir, "registry", "policies")))
	_, err = Read(dir)
	assert.ErrorContains(t, err, "links to folders are not followed")
}

func TestCommit(t *testing.T) {
	id := strings.Repeat("ab", 20)
	for name, files := range map[string]map[string]string{
		"detached": {".git/HEAD": id + "\n"},
		"branch":   {".git/HEAD": "ref: refs/heads/main\n", ".git/refs/heads/main": id + "\n"},
		"packed":   {".git/HEAD": "ref: refs/heads/main\n", ".git/packed-refs": "# pack\n" + id + " refs/heads/main\n"},
		"worktree": {".git": "gitdir: main/w\n", "main/w/HEAD": "ref: refs/heads/b\n", "main/w/commondir": "..\n", "main/refs/heads/b": id},
	} {
		files["ops/playbooks/p.yaml"] = "steps: [{set: 1}]"
		c, _, err := Load(filepath.Join(writeFiles(t, t.TempDir(), files), "ops"))
		require.NoError(t, err)
		assert.Equal(t, id, c.Commit, name)
	}
}

// benchmarkPlaybook has its step ids, and so its expressions, and a schema of
// its own, so that no cache flatters the figure.
const benchmarkPlaybook = `description: Resize a host and check that it comes back
examples: [make web-1 bigger, scale up a host]
inputs:
  host_ID: {type: string, pattern: "^ID-[a-z]+$"}
  size: {type: string, enum: [small, large], default: large}
steps:
  - id: before_ID
    call: READ
    with:
      host: ${{ inputs.host_ID }}
  - id: resize
    if: steps.before_ID.size != inputs.size
    call: WRITE
    with:
      host: ${{ inputs.host_ID }}
      size: ${{ inputs.size }}
    verify:
      call: READ
      with:
        host: ${{ inputs.host_ID }}
      expect: result.size == inputs.size && result.name == 'ID'
      within: 5m
    undo:
      call: WRITE
      with:
        host: ${{ inputs.host_ID }}
        size: ${{ steps.before_ID.size }}
  - foreach: ${{ steps.before_ID.peers.filter(p, p.startsWith('web')) }}
    steps:
      - call: READ
        with:
          host: ${{ item }}.ID.internal
outputs:
  was: ${{ steps.before_ID.size }}
`

// BenchmarkCheck reads and checks 1,000 playbooks and 500 tools.
func BenchmarkCheck(b *testing.B) {
	for round := 0; b.Loop(); round++ {
		b.StopTimer()
		files := map[string]string{}
		for server := range 25 {
			var tools []string
			for tool := range 20 {
				tools = append(tools, fmt.Sprintf(`"t%d": {"effect": %q,
					"input_schema": {"type": "object", "title": "%d-%d-%[1]d", "required": ["host"], "properties": {"host": {"type": "string"}, "size": {"enum": ["small", "large"]}}},
					"output_schema": {"type": "object", "properties": {"name": {"type": "string"}, "size": {"type": "string"}, "peers": {"type": "array", "items": {"type": "string"}}}}}`,
					tool, []string{"read", "write"}[tool%2], round, server))
			}
			files[fmt.Sprintf("registry/servers/s%d.yaml", server)] = "url: https://example.com/mcp"
			files[catalog.LockPath(fmt.Sprint("s", server))] = `{"version": 1, "tools": {` + strings.Join(tools, ",") + "}}"
		}
		for i := range 1000 {
			server, tool := i%25, i/25%10*2
			files[fmt.Sprintf("playbooks/p%d.yaml", i)] = strings.NewReplacer("ID", fmt.Sprintf("r%dp%d", round, i),
				"READ", fmt.Sprintf("s%d.t%d", server, tool), "WRITE", fmt.Sprintf("s%d.t%d", server, tool+1)).Replace(benchmarkPlaybook)
		}
		dir := writeFiles(b, b.TempDir(), files)
		b.StartTimer()
		_, faults, err := Load(dir)
		require.NoError(b, err)
		require.Empty(b, faults)
	}
}
