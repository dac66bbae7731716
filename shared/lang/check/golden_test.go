package check

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/lang/catalog"
	"writ/shared/lang/playbook"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// files gives the common registry with an archive's files laid over it.
func files(t testing.TB, archive string) map[string][]byte {
	t.Helper()
	all := map[string][]byte{}
	for _, name := range []string{"testdata/registry.txt", archive} {
		parsed, err := txtar.ParseFile(name)
		require.NoError(t, err)
		for _, f := range parsed.Files {
			all[f.Name] = f.Data
		}
	}
	return all
}

func diagnose(files map[string][]byte) (*catalog.Catalog, playbook.Diagnostics) {
	c, faults := catalog.Parse(files)
	return c, append(faults, Catalog(c)...).Sorted()
}

// TestGolden holds each archive's diagnostics, with the lines that they point
// at, to the .golden file beside it.
func TestGolden(t *testing.T) {
	archives, err := filepath.Glob("testdata/*.txtar")
	require.NoError(t, err)
	require.NotEmpty(t, archives)
	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) {
			all := files(t, archive)
			c, faults := diagnose(all)
			if strings.Contains(archive, "deploy") {
				for _, env := range sortedKeys(c.Environments) {
					faults = append(faults, Env(c, env)...)
				}
			}
			var got strings.Builder
			for _, fault := range faults {
				require.Positive(t, fault.Column, fault.String())
				lines := strings.Split(string(all[fault.File]), "\n")
				fmt.Fprintf(&got, "%s\n  |%s\n  |%*s\n", fault, lines[fault.Line-1], fault.Column, "^")
			}
			golden := strings.TrimSuffix(archive, ".txtar") + ".golden"
			if *update {
				require.NoError(t, os.WriteFile(golden, []byte(got.String()), 0o644))
			}
			want, err := os.ReadFile(golden)
			require.NoError(t, err)
			assert.Equal(t, string(want), got.String())
		})
	}
}

func TestNoFalseAlarms(t *testing.T) {
	c, faults := diagnose(files(t, "testdata/clean.txt"))
	assert.Empty(t, faults.Error())
	assert.Empty(t, Env(c, "prod").Error())
}

func TestPlanOfAModel(t *testing.T) {
	c, _ := diagnose(files(t, "testdata/clean.txt"))
	pb, faults := c.ParsePlaybook("plan", []byte(`{"steps": [{"call": "fleet.describe", "with": {"host": "${{ \"a\" + inputs.x }}"}}, {"call": "fleet.reboot"}]}`))
	require.Empty(t, faults)
	assert.Equal(t, "plan:1:76: inputs has no field \"x\"\nplan:1:94: fleet has no tool \"reboot\" in its lock file; if the server offers it, run `writ lock fleet`",
		Playbook(c, pb).Error())
}

func TestInlinedStepsAreLimited(t *testing.T) {
	all := map[string][]byte{"playbooks/p0.yaml": []byte("steps: [{set: 1}]")}
	for i := 1; i <= 40; i++ {
		all[fmt.Sprintf("playbooks/p%d.yaml", i)] = fmt.Appendf(nil, "steps: [{playbook: p%d}, {playbook: p%[1]d}]", i-1)
	}
	c, _ := diagnose(all)
	assert.Empty(t, Playbook(c, c.Partial("p7")))
	for _, name := range []string{"p8", "p40"} {
		assert.ErrorContains(t, Playbook(c, c.Partial(name)).Err(), "more than 400 steps")
	}
}

func TestLoopsAreLimited(t *testing.T) {
	c, _ := diagnose(map[string][]byte{
		"playbooks/half.yaml": []byte("steps:\n" + strings.Repeat("  - {foreach: [1], steps: [{foreach: [1], steps: [set: 1]}]}\n", 50)),
		"playbooks/full.yaml": []byte("steps: [{playbook: half}, {playbook: half}]"),
		"playbooks/over.yaml": []byte("steps: [{loop: {until: 'true', max: 1}, steps: [playbook: full]}]"),
	})
	assert.Empty(t, Playbook(c, c.Partial("full")))
	assert.ErrorContains(t, Playbook(c, c.Partial("over")).Err(), "more than 200 foreach and loop steps")
}
