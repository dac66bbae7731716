//go:build unix

package shellexport

import (
	"os/exec"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

// A real shell reads a word as exactly its text, and a reader of the script sees all of it.
func FuzzWord(f *testing.F) {
	for _, text := range []string{"plain-1.0", "", "it's $HOME `x` \\ \"*\"", "a\n\n", "\x1b[2J\r\u202e%s", "~", "a\x00", "\t1 '%s\\n\n\t\n", strings.Repeat("a\tb\r\n", 5000)} {
		f.Add(text)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		var w writer
		word := w.word(text)
		require.Equal(t, strings.Contains(text, "\x00"), w.fault != nil)
		// A run's values are valid UTF-8.
		if w.fault != nil || !utf8.ValidString(text) {
			return
		}
		require.False(t, strings.ContainsFunc(word, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }), "%q", word)
		shell := exec.Command("/bin/sh")
		shell.Dir, shell.Env, shell.Stdin = dir, []string{"PATH=" + dir}, strings.NewReader("printf '<%s>' "+word+"\n")
		out, err := shell.CombinedOutput()
		require.NoError(t, err)
		require.Equal(t, "<"+text+">", string(out))
	})
}
