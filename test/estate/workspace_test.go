package estate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"writ/shared/lang/catalog"
	"writ/shared/service/api"
)

// object is a map of a playbook. JSON is YAML too.
type object = map[string]any

const (
	mainPlaybook = "main"
	// rivalPlaybook holds sharedLock for a while, so that the run under test has to wait.
	rivalPlaybook = "rival"
	sharedLock    = "shared"
)

// A call's "guard" argument has policy gate it or deny it.
const policy = `
rules:
  - {name: gated, when: "has(call.args.guard) && call.args.guard == 'gate'", require: {group: leads}}
  - {name: forbidden, when: "has(call.args.guard) && call.args.guard == 'deny'", deny: Never}
`

// newModel gives a workspace with the estate's server, and no main playbook yet.
func newModel(budget int) *model {
	locked, overrides := object{}, object{}
	for _, name := range []string{toolCreate, toolSet, toolRemove, toolRestore, toolSweep, toolNote} {
		idempotent := name == toolSet || name == toolRestore
		locked[name] = object{"effect": "write", "input_schema": object{"type": "object"}}
		locked[name+atomicSuffix] = locked[name]
		overrides[name] = object{"idempotent": idempotent}
		overrides[name+atomicSuffix] = object{"idempotent": idempotent, "atomic": true}
	}
	locked[toolLook] = object{"effect": "read", "input_schema": object{"type": "object"}}
	limits := object{"gate_expiry": "1h"}
	if budget > 0 {
		limits["budget"] = object{"calls": budget}
	}
	root := &step{kind: kindPlaybook}
	return &model{
		root: root, steps: map[string]*step{"": root}, budget: budget, constructs: map[string][]string{},
		files: map[string][]byte{
			"registry/servers/estate.yaml":      api.JSON(object{"url": "https://estate.invalid/mcp", "tools": overrides}),
			"registry/servers/estate.lock.json": api.JSON(object{"version": 1, "tools": locked}),
			"registry/policies/policy.yaml":     []byte(policy),
			"registry/environments/local.yaml":  api.JSON(object{"limits": limits}),
			playbookFile(rivalPlaybook):         api.JSON(object{"lock": object{"key": sharedLock}, "steps": []any{object{"wait": "10s"}}}),
		},
	}
}

func playbookFile(name string) string { return "playbooks/" + name + ".yaml" }

func (m *model) parse() (*catalog.Catalog, error) {
	c, found := catalog.Parse(m.files)
	return c, found.Err()
}

// String gives the playbooks, for the report of a failure.
func (m *model) String() string {
	text := fmt.Sprintf("budget: %d\n", m.budget)
	for _, file := range slices.Sorted(maps.Keys(m.files)) {
		if strings.HasPrefix(file, "playbooks/") && file != playbookFile(rivalPlaybook) {
			text += fmt.Sprintf("%s: %s\n", file, m.files[file])
		}
	}
	return text
}
