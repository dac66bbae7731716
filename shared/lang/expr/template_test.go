package expr

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/base/value"
)

type (
	list   = []any
	object = map[string]any
)

func parse(t testing.TB, text string) *Template {
	t.Helper()
	template, err := Parse(text, OnLine(text, Pos{"p.yaml", 3, 10}))
	require.NoError(t, err)
	return template
}

var sample = Vars{
	"inputs": object{"big": int64(9007199254740993), "huge": uint64(1 << 63), "name": "it's", "code": "${{ 1 }}", "later": value.Unknown{}},
	"steps":  object{"skipped": nil, "later": value.Unknown{}, "part": object{"a": int64(1), "b": value.Unknown{}}, "hosts": list{"a", value.Unknown{}}},
	"run":    object{"started_at": time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC)},
	"risk":   value.Unknown{},
}

func TestEval(t *testing.T) {
	for source, want := range map[string]any{
		"inputs.big + 2":                      int64(9007199254740995),
		"inputs.huge - 1":                     int64(1<<63 - 1),
		"1.5 * 2":                             3.0,
		"7 / 2":                               int64(3),
		"7.5 % 2":                             1.5,
		"2 < 2.5 && 2 == 2.0 && 2.0 in [2]":   true,
		"inputs.code":                         "${{ 1 }}",
		"{'a': {'b': '}}'}}":                  object{"a": object{"b": "}}"}},
		"quote(inputs.name)":                  `'it'"'"'s'`,
		"quote(['a b', 1, ''])":               `'a b' '1' ''`,
		`json('{"n": 9007199254740993}').n`:   int64(9007199254740993),
		"json({'b': 1, 'a': '<'})":            `{"a":"<","b":1}`,
		"toJson('a')":                         `"a"`,
		"chunk([1, 2, 3], 2)":                 list{list{int64(1), int64(2)}, list{int64(3)}},
		"run":                                 object{"started_at": "2027-01-02T03:04:05Z"},
		"run.started_at + duration('1h')":     "2027-01-02T04:04:05Z",
		"duration('1m30s')":                   "90s",
		"steps.skipped.?size.orValue('none')": "none",
		"steps.?skipped.orValue(1)":           int64(1),
		"steps.?part.a.orValue(2)":            int64(1),
		"has(steps.?skipped.a)":               false,
		"'a-b'.replace('-', '+') + regex.replace('ab', 'b', 'c') + ['x'].join()": "a+bacx",
		"[1, 1.0, 2].distinct()":              list{int64(1), int64(2)},
		"steps.?missing":                      nil,
		"math.ceil(1.2)":                      2.0,
		"['b', 'a'].sort().join('-')":         "a-b",
		"[2, 1].sortBy(x, x)":                 list{int64(1), int64(2)},
		"cel.bind(x, 2, x + 0.5)":             2.5,
		"type(1) == int":                      true,
		"[].filter(x, true)":                  list{},
		"{'a': 1}.transformMap(k, v, v + 1)":  object{"a": int64(2)},
		"{'d':1,'b':1,'a':1,'c':1}.map(k, k)": list{"a", "b", "c", "d"},

		"false && steps.later.x":            false,
		"steps.later.x || true":             true,
		"steps.part.a":                      int64(1),
		"steps.part":                        object{"a": int64(1), "b": value.Unknown{}},
		"size(steps.hosts)":                 int64(2),
		"'a' in steps.hosts":                true,
		"has(steps.part.b)":                 true,
		"steps.part != null":                true,
		"steps.hosts.exists(h, h == 'a')":   true,
		"steps.hosts.all(h, h == 'a')":      value.Unknown{},
		"steps.hosts.map(h, h + 'x')":       value.Unknown{},
		"'z' in steps.hosts":                value.Unknown{},
		"steps.hosts == ['a', 'z']":         value.Unknown{},
		"steps.part != {'a': 1, 'b': 2}":    value.Unknown{},
		"sets.contains(steps.hosts, ['z'])": value.Unknown{},
		"steps.hosts.join(',')":             value.Unknown{},
		"json(steps.part)":                  value.Unknown{},
		"quote(inputs.later)":               value.Unknown{},
		"has(steps.later.x)":                value.Unknown{},
		"steps.later.?x.orValue(1)":         value.Unknown{},
		"steps.part[inputs.later]":          value.Unknown{},
		"steps.part[?inputs.later]":         value.Unknown{},
		"steps.later ? 1 : 2":               value.Unknown{},
		"risk.score > 50":                   value.Unknown{},
	} {
		got, err := parse(t, "${{ "+source+" }}").Eval(sample)
		if assert.NoError(t, err, source) {
			assert.Equal(t, want, got, source)
		}
	}
}

func TestEvalFaults(t *testing.T) {
	for source, want := range map[string]string{
		"inputs.nmae":             "p.yaml:3:14: `inputs.nmae`: no such key: nmae",
		"'a' + 1":                 "cannot compute string + int",
		"1.0 / 0":                 "division by zero",
		"1e308 * 10":              "not a finite number",
		"9223372036854775807 + 1": "overflow",
		"json('{')":               "not JSON",
		"quote(null)":             "given null",
		"chunk([1], 0)":           "at least 1",
		"cel.bind(s, lists.range(90000).map(i, 'xxxxxxxx').join(), s.replace('', s))":  "too much work",
		"lists.range(99000).distinct()":                                                "too much work",
		"lists.range(2000000000)":                                                      "exceeds",
		"'%.2000000000f'.format([1.0])":                                                "exceeds",
		"inputs.big.replace('a', 'b')":                                                 "wrong type",
		"nobody":                                                                       "nobody is not defined here",
		"lists.range(9000).map(a, lists.range(9000)).size()":                           "too much work",
		"['0123456789']" + strings.Repeat(".map(a, a+a)", 40):                          "too much work",
		"['" + strings.Repeat("x", 999) + "']" + strings.Repeat(".map(a, [a, a])", 40): "too much work",
	} {
		_, err := parse(t, "${{ "+source+" }}").Eval(sample)
		assert.ErrorContains(t, err, want, source)
	}
}

func TestTextListsAndMaps(t *testing.T) {
	template := Map([]Entry{
		{Key: "text", Value: parse(t, "${{ 1.5 * 2 }} of ${{ [inputs.name] }}")},
		{Key: "later", Value: parse(t, "is ${{ steps.part }}")},
		{Key: "gone", Value: parse(t, "${{ inputs.?nothing }}")},
		{Key: "list", Value: List([]*Template{LiteralAt("${{ 1 }}", Pos{}), parse(t, "${{ risk }}")}, Pos{})},
	}, Pos{})
	got, err := template.Eval(sample)
	require.NoError(t, err)
	assert.Equal(t, object{"text": `3 of ["it's"]`, "later": value.Unknown{}, "list": list{"${{ 1 }}", value.Unknown{}}}, got)
	assert.Len(t, template.Fields(), 4)
}

func TestRefs(t *testing.T) {
	template := parse(t, `é ${{ steps.a.b + steps["b-c"] }} ${{ has(steps.d) && steps.?e.hasValue() && item.all(x, x > math.abs(status[index])) }}`)
	var got []string
	for _, ref := range template.Refs() {
		got = append(got, ref.Name+"."+ref.Field)
	}
	assert.Equal(t, []string{"steps.a", "steps.b-c", "steps.d", "steps.e", "item.", "status.", "index."}, got)
	assert.Equal(t, Pos{"p.yaml", 3, 28}, template.Refs()[1].Pos)
}

func TestConditions(t *testing.T) {
	holds, known, err := (*Template)(nil).Holds(nil)
	assert.Equal(t, list{true, true, nil}, list{holds, known, err})
	holds, known, err = must(Condition(" ${{ risk.score > 1 }}\n", Pos{})).Holds(sample)
	assert.Equal(t, list{false, false, nil}, list{holds, known, err})
	_, _, err = must(Condition("inputs.name", Pos{})).Holds(sample)
	assert.EqualError(t, err, "`inputs.name`: a condition must be true or false, not a string")
	_, err = Condition("'${{ inputs.name }}' == 'a'", Pos{})
	assert.ErrorContains(t, err, "one expression already")
	_, err = Condition("a == == b", Pos{"p.yaml", 1, 1})
	assert.ErrorContains(t, err, "p.yaml:1:6: cannot read")
	_, err = Condition(strings.Repeat("1+", MaxExpression)+"1", Pos{})
	assert.ErrorContains(t, err, "at most 16 KiB")
}

func manyItems() Vars {
	items := make(list, 100_000)
	for i := range items {
		items[i] = object{"n": int64(i), "name": "web"}
	}
	return Vars{"items": items}
}

const overManyItems = "${{ items.filter(i, i.n % 2 == 0 && i.name.startsWith('w')).map(i, i.name + string(i.n + size(items))) }}"

func TestRealUseStaysUnderTheCostLimit(t *testing.T) {
	got, err := parse(t, overManyItems).Eval(manyItems())
	require.NoError(t, err)
	assert.Len(t, got, 50_000)
}

func BenchmarkEval(b *testing.B) {
	vars := manyItems()
	for name, source := range map[string]string{"field": "${{ items[5].name }}", "call": "${{ items[5].name.startsWith('w') }}", "100000": overManyItems} {
		template := parse(b, source)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must(template.Eval(vars))
			}
		})
	}
}
