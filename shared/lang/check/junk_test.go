package check

import (
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"writ/shared/lang/playbook"
)

var (
	word = regexp.MustCompile(`[\w.]+|"[^"]*"|\{[^{}]*\}|\[[^\[\]]*\]`)
	junk = []string{
		"", "null", "[]", "{}", "[[]]", "[null]", "{a: 1}", "0", "-1", "1.5", "''", "x", "true", "steps", "wait", "call", "item", "with",
		"quote()", "chunk(1)", "[].first()", "{}[0]", "optional.none()", "A{b: 1}", "b'x'", "size()", "steps.x", `"${{ [] }}"`, `"${{ {} }}"`,
	}
)

// TestJunk replaces words of valid files at random. Nothing may panic, every
// fault has a place, and a step that passes is whole.
func TestJunk(t *testing.T) {
	clean, random := files(t, "testdata/clean.txt"), rand.New(rand.NewPCG(1, 2))
	paths := sortedKeys(clean)
	for range 1000 {
		path, changed := paths[random.IntN(len(paths))], maps.Clone(clean)
		maps.DeleteFunc(changed, func(other string, _ []byte) bool {
			return strings.Contains(other, "playbooks/") && !strings.Contains(other, "resize")
		})
		spans := word.FindAllIndex(clean[path], -1)
		span := spans[random.IntN(len(spans))]
		changed[path] = slices.Concat(clean[path][:span[0]], []byte(junk[random.IntN(len(junk))]), clean[path][span[1]:])
		c, faults := diagnose(changed)
		for _, fault := range append(faults, Env(c, "prod")...) {
			require.Positive(t, fault.Column, "%s in\n%s", fault, changed[path])
		}
		if faults.Err() != nil {
			continue
		}
		for _, name := range c.PlaybookNames() {
			c.Partial(name).Walk(func(s *playbook.Step) {
				require.NotEmpty(t, s.Kind, string(changed[path]))
				for _, call := range s.Calls() {
					require.NotEmpty(t, call.Tool, string(changed[path]))
				}
			})
		}
	}
}
