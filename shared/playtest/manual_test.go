package playtest

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/schemas"
	"writ/shared/expr"
	"writ/shared/playbook/source"
	"writ/shared/workspace"
)

var example = regexp.MustCompile("(?s)```(?:yaml|json)\n(?:#|//) ((?:playbooks|registry)/\\S+)\n(.*?)```")

func TestTheManualsExamplesPass(t *testing.T) {
	files, dir := map[string][]byte{}, t.TempDir()
	for _, page := range []string{"playbooks", "workspace", "testing", "triggers"} {
		text, err := os.ReadFile("../../docs/" + page + ".md")
		require.NoError(t, err)
		for _, found := range example.FindAllSubmatch(text, -1) {
			files[string(found[1])] = found[2]
		}
	}
	_, err := workspace.Add(dir, files)
	require.NoError(t, err)
	report, err := Run(t.Context(), Options{Workspace: dir, Env: "prod"})
	require.NoError(t, err)
	assert.Empty(t, failures(report))
	assert.Equal(t, 4, report.Passed)
}

func TestTheSchemaAgrees(t *testing.T) {
	text, err := schemas.FS.ReadFile("test.json")
	require.NoError(t, err)
	decoded, err := expr.Decode(text)
	require.NoError(t, err)
	schema, err := expr.CompileStrictSchema(decoded.(map[string]any))
	require.NoError(t, err)
	validate := func(dir string) (faults []error) {
		paths, err := filepath.Glob(dir + "/*.test.yaml")
		require.NoError(t, err)
		require.NotEmpty(t, paths)
		for _, path := range paths {
			data, err := os.ReadFile(path)
			require.NoError(t, err)
			if err := schema.Validate(source.Open(path, data).Root.Value(nil)); err != nil {
				faults = append(faults, err)
			}
		}
		return faults
	}
	passing, _ := sample(t, "passing.txt")
	faulty, _ := sample(t, "faulty.txt")
	assert.Empty(t, validate(passing+"/playbooks"))
	assert.Empty(t, validate("../../playbooks/examples"))
	assert.NotEmpty(t, validate(faulty+"/playbooks"))
}
