package model

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// encoded matches base64 and hex that is longer than any identifier or digest.
var encoded = regexp.MustCompile(`[A-Za-z0-9+/_-]{256,}={0,2}`)

// Trim makes text fit for a prompt. Binary data is left out, and then the middle
// of what is longer than limit bytes: logs keep their cause at either end.
// Each gap says how large it was. A limit of 0 or less means none.
func Trim(text string, limit int) string {
	unreadable := 0
	clean := strings.Map(func(r rune) rune {
		if r == utf8.RuneError || unicode.IsControl(r) && !unicode.IsSpace(r) {
			unreadable++
			return -1
		}
		return r
	}, text)
	if unreadable*4 > len(text) {
		clean = fmt.Sprintf("[%d bytes of binary data left out]", len(text))
	}
	clean = encoded.ReplaceAllStringFunc(clean, func(data string) string {
		return fmt.Sprintf("[%d bytes of encoded data left out]", len(data))
	})
	if limit <= 0 || len(clean) <= limit {
		return clean
	}
	const gap = "\n[%d bytes left out]\n"
	keep := limit - len(fmt.Sprintf(gap, len(clean)))
	if keep <= 0 {
		return strings.ToValidUTF8(clean[:limit], "")
	}
	head, tail := strings.ToValidUTF8(clean[:keep-keep/3], ""), strings.ToValidUTF8(clean[len(clean)-keep/3:], "")
	return head + fmt.Sprintf(gap, len(clean)-len(head)-len(tail)) + tail
}
