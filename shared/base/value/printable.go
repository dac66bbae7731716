package value

import (
	"fmt"
	"strings"
	"unicode"
)

// Printable spells out, as \u001b, whatever could move a cursor, reorder text
// or hide it. Line breaks are spelt out too, so the text cannot start a line of its own.
func Printable(text string) string {
	hidden := func(r rune) bool { return !unicode.IsGraphic(r) || r == unicode.ReplacementChar }
	if !strings.ContainsFunc(text, hidden) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		switch {
		case r == '\n':
			b.WriteString(`\n`)
		case r == '\t':
			b.WriteString(`\t`)
		case hidden(r):
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Excerpt puts a text on one line, and shortens it for a message.
func Excerpt(source string) string {
	runes := []rune(strings.Join(strings.Fields(source), " "))
	if len(runes) > 120 {
		return string(runes[:120]) + "…"
	}
	return string(runes)
}
