package value

import (
	"flag"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

type (
	object = map[string]any
	list   = []any
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func values(depth int) *rapid.Generator[any] {
	choices := []*rapid.Generator[any]{
		rapid.Just[any](nil), rapid.Bool().AsAny(), rapid.Int64().AsAny(), rapid.Float64().AsAny(), rapid.String().AsAny(),
		rapid.Uint64Min(math.MaxInt64 + 1).AsAny(),
	}
	if depth > 0 {
		inner := values(depth - 1)
		choices = append(choices, rapid.SliceOfN(inner, 0, 4).AsAny(), rapid.MapOfN(rapid.String(), inner, 0, 4).AsAny())
	}
	return rapid.OneOf(choices...)
}

func TestValuesSurviveEncoding(t *testing.T) {
	require.NoError(t, flag.Set("rapid.seed", "1"))
	rapid.Check(t, func(t *rapid.T) {
		v := values(3).Draw(t, "value")
		assert.Equal(t, v, must(Decode(must(Encode(v)))))
	})
}

func TestEncodeIsCanonical(t *testing.T) {
	got := must(Encode(object{"b": list{2.0, int64(9007199254740993)}, "a": "<é>\n"}))
	assert.Equal(t, `{"a":"<é>\n","b":[2.0,9007199254740993]}`, string(got))
	for _, bad := range []string{"", "{", "1 2", "1e999"} {
		_, err := Decode([]byte(bad))
		assert.Error(t, err, bad)
	}
}

func TestDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{"90s": 90 * time.Second, "1h30m": 90 * time.Minute, "2d": 48 * time.Hour, "1.5d1h": 37 * time.Hour} {
		assert.Equal(t, want, must(Duration(text)), text)
	}
	for v, want := range map[any]string{int64(30): "write 30s", "30": "write 30s", "-1s": "negative", "2w": "not a duration", "999999d": "100 years", true: "not a boolean"} {
		_, err := Duration(v)
		assert.ErrorContains(t, err, want)
	}
}

func TestSuggest(t *testing.T) {
	assert.Equal(t, `; did you mean "size"?`, Suggest("szie", []string{"host", "size"}))
	assert.Empty(t, Suggest("zone", []string{"host", "size"}))
	assert.Empty(t, Suggest("a", []string{"b"}))
}

func TestSchemaFaultsNameTheFieldAndHideTheValue(t *testing.T) {
	schema := must(CompileSchema(must(Decode([]byte(`{"required": ["pin"], "additionalProperties": false, "properties": {
		"pin": {"type": "string", "pattern": "^\\d+$"},
		"id": {"maximum": 9007199254740992},
		"hosts": {"items": {"anyOf": [{"type": "null"}, {"enum": ["a", "b"]}]}}}}`))).(object)))
	assert.NoError(t, schema.Validate(object{"pin": Unknown{}, "hosts": list{Unknown{}, "a"}}))
	assert.EqualError(t, schema.Validate(object{"pin": "hunter2", "hosts": list{Unknown{}, "hunter2"}}),
		`"hosts[1]" must be one of a, b; "pin" must match ^\d+$`)
	assert.EqualError(t, schema.Validate(object{"pni": Unknown{}, "id": int64(9007199254740993)}),
		`"id" must be at most 9007199254740992; "pin" is required; "pni" is not a known field`)
}

func TestSchemaNeverFetches(t *testing.T) {
	_, err := CompileSchema(object{"$ref": "file://" + t.TempDir() + "/other.json"})
	assert.ErrorContains(t, err, "only point inside its own schema")
}
