package expr

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The splitter ends an expression where CEL does, whatever its strings, maps and comments hold.
func FuzzTemplate(f *testing.F) {
	for _, source := range []string{
		`1`, `{"a": {"b": '}}'}}`, `r'\' + "\"}}"`, `'''it's }}'''`, `b"}}"`, `'${{ 1 }}'`, "1 // it's\n+ 2", "{1: // }\n{2: 3}}", "1 // {", `'//' + '}}'`, `(`,
	} {
		f.Add("a } ", source, " }} b")
	}
	f.Fuzz(func(t *testing.T, before, source, after string) {
		text := before + "<${{ " + source + " }}>" + after
		got, err := Parse(text, OnLine(text, Pos{}))
		source = strings.TrimSpace(source)
		_, fault := compile(source)
		// A comment may end with the expression, so it cannot hold the closing braces.
		_, comment, _ := strings.Cut(source, "//")
		if fault != nil || source == "" || strings.Contains(before+after, opener) || strings.Contains(comment, "}}") {
			return
		}
		require.NoError(t, err)
		var parts []string
		for _, part := range got.Parts() {
			parts = append(parts, part.String())
		}
		require.Equal(t, []string{before + "<", source, ">" + after}, parts)
	})
}
