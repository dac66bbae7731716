//go:build integration && unix

// Package openapi has Schemathesis hold `writ serve` to its own OpenAPI document.
package openapi

import (
	"cmp"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/backend/local/localtest"
	"writ/shared/service/api"
	"writ/test/integration/binary"
	"writ/test/scenario"
)

var (
	examples = flag.String("examples", "10", "how many random requests to make of each operation")
	seed     = flag.String("seed", "1", "the seed of those requests")
)

// stops is a playbook whose run comes to rest in the state that its input names.
const stops = `
inputs: {at: {enum: [done, gate, event, unknown, failure]}, name: {type: string, default: x}}
on_failure: stop
steps:
  - id: each
    foreach: [1, 2]
    steps: [{id: write, call: fleet.put, with: {v: "${{ item }}"}, undo: {call: fleet.put, with: {v: undone}}}]
  - {id: gate, if: inputs.at == 'gate', approve: {group: approvers}, message: Go on}
  - {id: event, if: inputs.at == 'event', wait: {event: go}}
  - {id: unknown, if: inputs.at == 'unknown', call: fleet.put, with: {v: lost, lose: 1000000}}
  - {id: failure, check: inputs.at != 'failure'}
outputs: {name: "${{ inputs.name }}"}`

// refused lists the operations that `writ serve` never grants a token.
var refused = map[string]string{"CreateToken": "403", "Publish": "409", "Catalogs": "409"}

func TestTheServerKeepsToItsDocument(t *testing.T) {
	here, err := os.Getwd()
	require.NoError(t, err)
	schemathesis := filepath.Join(here, "../../../.tools/schemathesis/bin/schemathesis")
	require.FileExists(t, schemathesis, "run scripts/tools/schemathesis.sh")
	writ, dir := binary.Init(t)
	files := scenario.NewTarget(t).Files("fleet")
	files["playbooks/stops.yaml"] = []byte(stops)
	localtest.Write(t, dir, files)
	token := binary.Output(t, writ, "-C", dir, "token", "create", "tester", "--group", "admins", "--group", "approvers")
	requester := binary.Output(t, writ, "-C", dir, "token", "create", "requester", "--group", "admins")
	binary.Output(t, writ, "-C", dir, "token", "create", "spare")
	url := binary.Serve(t, writ, dir)

	cmd := exec.CommandContext(t.Context(), schemathesis, "--no-color", "--config-file", filepath.Join(here, "schemathesis.toml"),
		"run", url+"/openapi.json", "--seed", *seed, "--max-examples", *examples)
	cmd.Dir = t.TempDir()
	cmd.Env = append(os.Environ(), "SCHEMATHESIS_HOOKS="+filepath.Join(here, "hooks.py"), "PYTHONHASHSEED=0", "PYTHONDONTWRITEBYTECODE=1",
		"WRIT_URL="+url, "WRIT_TOKEN="+token, "REQUESTER_TOKEN="+requester)
	report, err := cmd.CombinedOutput()
	t.Logf("%s", report)
	require.NoError(t, err)

	answers, err := os.ReadFile(filepath.Join(cmd.Dir, "answers"))
	require.NoError(t, err)
	counts := map[string]int{}
	for line := range strings.Lines(string(answers)) {
		counts[strings.TrimSpace(line)]++
	}
	t.Log(counts)
	for name := range api.Routes {
		assert.Positive(t, counts[name+" "+cmp.Or(refused[name], "200")], "no request got to the heart of %s", name)
	}
	binary.Output(t, writ, "-C", dir, "audit", "verify")
}
