package expr

import "unicode/utf8"

// OnLine locates text that is written as it is, on one line, from start.
func OnLine(text string, start Pos) Locator {
	return func(offset int) Pos {
		pos := start
		pos.Column += utf8.RuneCountInString(text[:min(offset, len(text))])
		return pos
	}
}

// Condition is ConditionAt for text on one line.
func Condition(src string, pos Pos) (*Template, error) { return ConditionAt(src, OnLine(src, pos)) }
