// Package markdown puts text that Writ did not write into Markdown. A renderer
// fetches an image unasked, so markup in a tool's result would be a way out for data.
package markdown

import (
	"regexp"
	"strings"

	"writ/shared/base/value"
)

var (
	// markup matches what starts formatting, and the names that some renderers turn into links or mentions.
	markup = regexp.MustCompile("[\\\\`*<>\\[\\]|~$&#@]|\\b_|_\\b")
	ticks  = regexp.MustCompile("`+")
)

func oneLine(text string) string { return value.Printable(strings.Join(strings.Fields(text), " ")) }

// Text gives text on one line, with no markup.
func Text(text string) string { return markup.ReplaceAllString(oneLine(text), `\$0`) }

// Code gives text as a code span, on one line.
func Code(text string) string {
	text = oneLine(text)
	if fence := fence(text, 1); len(fence) > 1 {
		return fence + " " + text + " " + fence
	}
	return "`" + text + "`"
}

// Block gives text as a block of code that nothing in it can close.
func Block(language, text string) string {
	fence := fence(text, 3)
	return fence + language + "\n" + strings.TrimRight(text, "\n") + "\n" + fence
}

func fence(text string, least int) string {
	for _, run := range ticks.FindAllString(text, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}

var embedding = regexp.MustCompile("\\\\*([\\[<]|```|~~~)")

// Prose keeps a model's formatting, but none of its images, disguised links or
// HTML, and no fence, which could turn a Block after it inside out.
func Prose(text string) string { return embedding.ReplaceAllString(text, `\$1`) }
