package pattern

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"writ/shared/base/value"
)

// $or is the union of its branches, and nesting a pattern and its event alike changes nothing.
func FuzzPattern(f *testing.F) {
	const event = `{"a": "x.y", "n": [5, 1.5], "d": {"ip": "10.0.0.9", "none": null}}`
	f.Add(`{"a": [{"wildcard": "x*"}], "n": [{"numeric": [">", 1, "<=", 2]}]}`, `{"z": [{"exists": true}]}`, event)
	f.Add(`{"d": {"$or": [{"ip": [{"cidr": "10.1.0.0/16"}]}, {"none": [1]}]}}`, `{"a": [{"anything-but": {"prefix": ["x", "z"]}}]}`, event)
	f.Add(`{"a": [{"suffix": {"equals-ignore-case": "Z"}}]}`, `{"d.none": [null, true]}`, event)
	f.Fuzz(func(t *testing.T, left, right, text string) {
		event, _ := value.Decode([]byte(text))
		either, branches := false, []any{}
		for _, text := range []string{left, right} {
			value, _ := value.Decode([]byte(text))
			branch, _ := value.(map[string]any)
			p, err := Compile(branch)
			if err != nil {
				return
			}
			either, branches = p.Matches(event) || either, append(branches, branch)
		}
		p, err := Compile(map[string]any{"detail": map[string]any{"$or": branches}})
		require.NoError(t, err)
		require.Equal(t, either, p.Matches(map[string]any{"detail": event}))
	})
}

// glob matches as EventBridge describes: * is any text, and a backslash makes a * or a backslash literal.
func glob(pattern, text string) bool {
	// fits[n] says whether the pattern so far matches the first n bytes.
	fits := make([]bool, len(text)+1)
	fits[0] = true
	for i := 0; i < len(pattern); i++ {
		star := pattern[i] == '*'
		if strings.HasPrefix(pattern[i:], `\*`) || strings.HasPrefix(pattern[i:], `\\`) {
			i++
		}
		next := make([]bool, len(fits))
		for n := range next {
			next[n] = star && (fits[n] || n > 0 && next[n-1]) || !star && n > 0 && fits[n-1] && text[n-1] == pattern[i]
		}
		fits = next
	}
	return fits[len(text)]
}

// The operators on text mean what they say, and anything-but is their opposite.
func FuzzTextOperators(f *testing.F) {
	for _, operand := range []string{"a", "a*c", `a\*c`, `a\\*`, `a.c`, "A*C", "$", ""} {
		f.Add(operand, "a*c")
		f.Add(operand, "a\\\nc")
	}
	f.Fuzz(func(t *testing.T, operand, text string) {
		if !utf8.ValidString(operand) || !utf8.ValidString(text) {
			return
		}
		for name, want := range map[string]bool{
			"prefix": strings.HasPrefix(text, operand), "suffix": strings.HasSuffix(text, operand),
			"equals-ignore-case": strings.EqualFold(text, operand), "wildcard": glob(operand, text),
		} {
			operation := map[string]any{name: operand}
			for want, option := range map[bool]any{want: operation, !want: map[string]any{"anything-but": operation}} {
				p, err := Compile(map[string]any{"a": []any{option}})
				require.NoError(t, err)
				require.Equal(t, want, p.Matches(map[string]any{"a": text}), option)
			}
		}
	})
}
