package value

import (
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

// A value that is read back from the journal is the one that was written.
func FuzzJSON(f *testing.F) {
	for _, text := range []string{`{"b": [1, 1.0, -0.0, 1e21, 1e-7], "a": null}`, `18446744073709551616`, `9223372036854775808`, `"\ud800 <\u2028"`, `1 2`} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		value, err := Decode(text)
		if err != nil {
			return
		}
		written, err := Encode(value)
		require.NoError(t, err)
		read, err := Decode(written)
		require.NoError(t, err)
		require.Equal(t, value, read)
	})
}

// A duration is within its bounds, and means what it does to Go unless it counts days.
func FuzzDuration(f *testing.F) {
	for _, text := range []string{"90s", "1.5d2h", "36500d", "36500d1s", "-1s", "1d-1h", "12"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, err := Duration(text)
		if err != nil {
			return
		}
		require.True(t, d >= 0 && d.Round(time.Second) <= 36500*24*time.Hour, d)
		if plain, err := time.ParseDuration(text); err == nil {
			require.Equal(t, plain, d)
		}
	})
}

// Nothing that a terminal acts on gets through, and plain text is left alone.
func FuzzPrintable(f *testing.F) {
	for _, text := range []string{"plain é", "\x1b[2J\r\n\t", "\u202eevil\u200b", "\x9b\xff", "\U000e0041\u2028"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		shown := Printable(text)
		require.True(t, utf8.ValidString(shown))
		require.False(t, strings.ContainsFunc(shown, func(r rune) bool { return unicode.In(r, unicode.C, unicode.Zl, unicode.Zp) }), "%q", shown)
		if strconv.Quote(text) == `"`+text+`"` && !strings.ContainsRune(text, utf8.RuneError) {
			require.Equal(t, text, shown)
		}
	})
}
