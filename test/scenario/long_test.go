package scenario_test

import (
	"fmt"
	"strings"
	"testing"

	"writ/shared/service/api"
	"writ/test/scenario"
)

func long(items, passes int) []scenario.Case {
	var calls strings.Builder
	for i := range items {
		fmt.Fprintf(&calls, "put:%d ", i)
	}
	return []scenario.Case{{
		Name: "one-call", Inputs: api.Object{"n": int64(items)}, Calls: calls.String(), AnyOrder: true, Outputs: fmt.Sprintf(`{"last": %d}`, items-1),
		Playbook: `
inputs: {n: {type: integer}}
steps:
  - {id: each, foreach: "${{ lists.range(inputs.n) }}", concurrency: 32, steps: [{id: x, call: s.put, with: {v: "${{ item }}"}}]}
  - id: again
    foreach: ${{ steps.each }}
    concurrency: 32
    steps: [{id: mine, set: "${{ steps.each[index].x.v }}"}, {id: same, check: steps.mine == item.x.v}]
outputs: {last: "${{ steps.again[inputs.n - 1].mine }}"}`,
	}, {
		Name: "loop", Outputs: fmt.Sprintf(`{"sum": %d}`, passes*(passes-1)/2),
		Playbook: fmt.Sprintf(`
steps:
  - id: add
    loop: {until: index == %d, max: %d}
    steps: [{id: sum, set: "${{ previous == null ? 0 : previous.sum + index }}"}]
outputs: {sum: "${{ steps.add.sum }}"}`, passes-1, passes),
	}}
}

func TestLongRuns(t *testing.T) {
	if testing.Short() {
		scenario.RunCases(t, embedded, long(2500, 200))
		return
	}
	scenario.RunCases(t, embedded, long(10_000, 5000))
}
