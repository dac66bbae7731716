package terminal

import (
	"testing"
	"unicode/utf8"

	"github.com/kballard/go-shellquote"
	"github.com/stretchr/testify/require"
)

// A word of a suggested command is one argument, with its text.
func FuzzWord(f *testing.F) {
	for _, text := range []string{"days=90", "", "hosts[0].restart", `it's "a" \ b`, "a\nb"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			return
		}
		words, err := shellquote.Split(Word(text))
		require.NoError(t, err)
		require.Equal(t, []string{text}, words)
	})
}
