package playbook

import (
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"writ/shared/base/value"
	"writ/shared/lang/expr"
)

// The VALUE of NAME=VALUE becomes a value of the input's type, which reads the same once it has been printed.
func FuzzFromText(f *testing.F) {
	for _, text := range []string{"012", " 12 ", "1.10", "9007199254740993", "yes", "a, b,,c", "1,2", `[1, "a"]`, `{"a": 1}`, "null", `"1"`, ""} {
		f.Add(text)
	}
	var inputs Inputs
	for _, text := range []string{
		`{"type": "string"}`, `{"type": "integer"}`, `{"type": "number"}`, `{"type": "boolean"}`, `{"type": "object"}`,
		`{"type": "array"}`, `{"type": "array", "items": {"type": "integer"}}`, `{"type": ["string", "number"]}`, `{}`,
	} {
		schema, err := value.Decode([]byte(text))
		require.NoError(f, err)
		inputs = append(inputs, &Input{Name: text, Schema: schema.(map[string]any)})
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, in := range inputs {
			want := expr.TypeOf(in.Schema)
			val, err := in.FromText(text)
			if want.Only(expr.KindString) {
				require.Equal(t, text, val)
			}
			if err != nil {
				require.False(t, want.May(expr.KindString), in.Name)
				continue
			}
			require.True(t, want.May(expr.KindOf(val)), in.Name)
			if _, isText := val.(string); !isText && utf8.ValidString(text) {
				again, err := in.FromText(value.Text(val))
				require.NoError(t, err, in.Name)
				require.Equal(t, value.Text(val), value.Text(again), in.Name)
			}
		}
	})
}
