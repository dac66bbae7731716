package playbook

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/base/value"
)

const withInputs = `
inputs:
  host: {type: string}
  mail: {type: string, format: email, default: null, sensitive: true}
  count: {type: integer, minimum: 1, default: 2}
  dry: {type: boolean, default: true}
  ids: {type: array, items: {type: string}, default: []}
  any: {default: null}
steps: [{set: 1}]
`

func TestBind(t *testing.T) {
	inputs := parse(t, withInputs).Inputs
	bound, err := inputs.Bind(object{"host": value.Unknown{}, "count": 4.0, "mail": nil})
	require.NoError(t, err)
	assert.Equal(t, object{"host": value.Unknown{}, "mail": nil, "count": int64(4), "dry": true, "ids": []any{}, "any": nil}, bound)

	_, err = inputs.Bind(object{"hots": "a", "mail": "hunter2", "count": int64(0), "ids": []any{true}})
	assert.EqualError(t, err, `there is no input "hots"; did you mean "host"?
input "host" is required
input "mail" must be a valid email
input "count" must be at least 1
input "ids[0]" must be a string, not a boolean`)

	assert.Equal(t, []string{"host"}, inputs.Missing(nil).Names())
	assert.Equal(t, []any{"host"}, inputs.Schema()["required"])
	assert.True(t, inputs[1].Sensitive)
}

func TestFromText(t *testing.T) {
	inputs := parse(t, withInputs).Inputs
	host, count, dry, ids, untyped := inputs[0], inputs[2], inputs[3], inputs[4], inputs[5]
	for _, c := range []struct {
		in   *Input
		text string
		want any
	}{
		{host, "012345678901", "012345678901"}, {host, "true", "true"},
		{count, "9007199254740993", int64(9007199254740993)}, {dry, "No", false},
		{ids, "007, 8", []any{"007", "8"}}, {ids, `["a,b"]`, []any{"a,b"}}, {ids, "", []any{}},
		{untyped, "7", int64(7)}, {untyped, "007", "007"}, {untyped, "1.10", "1.10"},
	} {
		got, err := c.in.FromText(c.text)
		require.NoError(t, err, c.text)
		assert.Equal(t, c.want, got, c.text)
	}
	_, err := count.FromText("1.5")
	assert.EqualError(t, err, `input "count" must be an integer`)
	_, err = ids.FromText("[a")
	assert.EqualError(t, err, `input "ids" must be a list, written as JSON`)
}
