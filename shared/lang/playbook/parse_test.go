package playbook

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"writ/shared/lang/expr"
)

type object = map[string]any

// textArguments makes "account" and "version" string arguments of every tool.
type textArguments struct{}

func (textArguments) ArgumentsType(_, _ string) *expr.Type {
	return &expr.Type{Kinds: expr.KindMap, Fields: map[string]*expr.Type{"account": textType, "version": textType}}
}
func (textArguments) InputsType(string) *expr.Type { return nil }

func parse(t *testing.T, text string) *Playbook {
	t.Helper()
	pb, faults := Parse("p", "p.yaml", []byte(text), textArguments{})
	require.NoError(t, faults.Err())
	return pb
}

func eval(t *testing.T, template *expr.Template, vars expr.Vars) any {
	t.Helper()
	v, err := template.Eval(vars)
	require.NoError(t, err)
	return v
}

func TestOrder(t *testing.T) {
	pb := parse(t, `
steps:
  - {id: a, set: 1}
  - {id: b, needs: [], set: 1}
  - {id: c, needs: [a, e], set: 1}
  - {id: d, needs: [], steps: [{set: "${{ status.b }}"}, {set: 1}]}
  - {id: e, needs: [], set: 1}
  - check: steps.a == 1
  - parallel: [{id: x, set: 1}, {set: 1}, {set: "${{ steps.x }}"}]
`)
	after := map[string][]int{}
	pb.Walk(func(s *Step) { after[s.ID] = append(after[s.ID], s.After...) })
	assert.Equal(t, map[string][]int{
		"a": nil, "b": nil, "c": {0, 4}, "d": {1}, "set_1": nil, "set_2": {0}, "e": nil,
		"check_6": {2, 3}, "group_7": {5}, "x": nil, "set_3": {0},
	}, after)
}

func TestCallsInheritFromTheirStep(t *testing.T) {
	s := parse(t, `
steps:
  - call: a.b.c
    timeout: 1m
    profile: prod
    retry: {when: error == 'busy'}
    verify: {call: a.look, expect: result, within: 2m, timeout: 5s, profile: replica}
    undo: {call: a.back}
`).Body.Steps[0]
	assert.Equal(t, []any{"a", "b.c", 3, time.Second, time.Minute}, []any{s.Call.Server, s.Call.Tool, s.Call.Retry.Attempts, s.Call.Retry.Delay, s.Call.Retry.MaxDelay})
	assert.Equal(t, []any{"prod", time.Minute, 1}, []any{s.Undo.Call.Profile, s.Undo.Call.Timeout, s.Undo.Call.Retry.Attempts})
	assert.Equal(t, []any{"replica", 5 * time.Second, 5 * time.Second}, []any{s.Verify.Profile, s.Verify.Timeout, s.Verify.Every})
	assert.Len(t, s.Templates(), 2)
}

func TestScalarsAreReadByTheExpectedType(t *testing.T) {
	pb := parse(t, `
inputs:
  account: {type: string, default: 012345678901, enum: [012345678901, 1.10]}
steps:
  - call: a.b
    with:
      account: 012345678901
      version: 1.10
      id: 9007199254740993
      huge: 18446744073709551615
      small: 1.5e-7
      words: [no, on, 2027-01-02, 12:30, "1", !!str 2]
      sum: >
        ${{ 1 +
        2 }}
`)
	assert.Equal(t, object{
		"account": "012345678901", "version": "1.10", "id": int64(9007199254740993), "huge": uint64(1<<64 - 1), "small": 1.5e-7,
		"words": []any{"no", "on", "2027-01-02", "12:30", "1", "2"}, "sum": int64(3),
	}, eval(t, pb.Body.Steps[0].Call.With, nil))
	assert.Equal(t, object{"type": "string", "default": "012345678901", "enum": []any{"012345678901", "1.10"}}, pb.Inputs[0].Schema)
}

func TestWaysOfSavingAFile(t *testing.T) {
	const clean = "description: Redémarrer\nsteps:\n  - call: a.b\n    with:\n      account: 007\n      text: |\n        é ${{ inputs.x }}\n        fin\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"clean": clean, "crlf": strings.ReplaceAll(clean, "\n", "\r\n"), "bom": "\uFEFF" + clean, "utf-16": utf16, "markers": clean + "---\n",
	} {
		pb := parse(t, text)
		with := pb.Body.Steps[0].Call.With
		assert.Equal(t, "Redémarrer", pb.Description, name)
		assert.Equal(t, object{"account": "007", "text": "é 1\nfin\n"}, eval(t, with, expr.Vars{"inputs": object{"x": "1"}}), name)
		assert.Equal(t, "p.yaml:7:15", with.Refs()[0].Pos.String(), name)
	}
	_, faults := Parse("p", "p.yaml", []byte("steps: []\ndescription: caf\xe9 noir"), textArguments{})
	assert.ErrorContains(t, faults.Err(), "line 2 is not UTF-8")
}

func TestAnchorsAndMergeKeys(t *testing.T) {
	steps := parse(t, `
steps:
  - &first {id: a, call: a.b, with: &args {account: 007, zone: a}}
  - <<: *first
    id: b
    with: {zone: b, <<: *args}
`).Body.Steps
	assert.Equal(t, "b", steps[1].ID)
	assert.Equal(t, object{"account": "007", "zone": "b"}, eval(t, steps[1].Call.With, nil))
}

func TestJSONIsYAML(t *testing.T) {
	pb := parse(t, "{\n\t\"steps\": [{\"set\":\"\\u003ca\\/b \\ud83d\\ude00\u0085\\\\u\"}]\n}")
	assert.Equal(t, "<a/b 😀\u0085\\u", eval(t, pb.Body.Steps[0].Value, nil))
}

func TestLimits(t *testing.T) {
	bomb := "steps:\n  - set: &a0 [x]\n"
	for i := 1; i < 40; i++ {
		bomb += fmt.Sprintf("  - set: &a%d [*a%d, *a%[2]d]\n", i, i-1)
	}
	for want, text := range map[string]string{
		"larger than 1 MiB":            strings.Repeat("#", 1<<20+1),
		"nested more than 100 deep":    "steps: " + strings.Repeat("[", 200) + strings.Repeat("]", 200),
		"once its aliases are written": bomb,
		"a plan holds at most 400":     "steps:\n" + strings.Repeat("  - set: 1\n", MaxSteps+1),
		"at most 16 KiB":               "steps:\n  - check: " + strings.Repeat("true && ", 3000) + "true",
	} {
		_, faults := Parse("p", "p.yaml", []byte(text), textArguments{})
		require.Len(t, faults, 1, want)
		assert.Contains(t, faults[0].Message, want)
	}
	assert.Len(t, parse(t, "steps:\n"+strings.Repeat("  - set: 1\n", MaxSteps)).Body.Steps, MaxSteps)
}
