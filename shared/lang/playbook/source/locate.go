package source

import (
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"writ/shared/lang/expr"
)

func (n Node) block() bool { return n.yaml.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 }

// stretch is a run of a scalar's text that was written as it reads.
type stretch struct{ offset, line, column int }

// locator maps a scalar's text back to the file. The parser gives only where
// the scalar starts, so the two are walked side by side.
func (n Node) locator() expr.Locator {
	text, start := n.yaml.Value, n.Pos()
	at := cursor{file: n.file, line: start.Line, column: start.Column}
	at.rest = n.file.from(start.Line, start.Column)
	if n.block() {
		at.nextLine()
	} else if n.yaml.Anchor != "" {
		at.skip(utf8.RuneCountInString(n.yaml.Anchor) + 1)
	}
	stretches := []stretch{{0, start.Line, start.Column}}
	escapes := n.yaml.Style&yaml.DoubleQuotedStyle != 0
	column := start.Column
	for offset, r := range text {
		if !unicode.IsSpace(r) && at.seek(r, escapes) {
			if at.line != stretches[len(stretches)-1].line || at.column != column {
				stretches = append(stretches, stretch{offset, at.line, at.column})
				column = at.column
			}
			at.pass(escapes)
		}
		column++
	}
	return func(offset int) expr.Pos {
		offset = min(offset, len(text))
		s := stretches[sort.Search(len(stretches), func(i int) bool { return stretches[i].offset > offset })-1]
		return expr.Pos{File: start.File, Line: s.line, Column: s.column + utf8.RuneCountInString(text[s.offset:offset])}
	}
}

// from gives the rest of a line. It resumes from the last place asked for, so
// that JSON on one long line is read in linear time.
func (f *File) from(line, column int) string {
	if f.last.line != line || f.last.column > column {
		f.last = cursor{rest: f.line(line), line: line, column: 1}
	}
	f.last.skip(column - f.last.column)
	return f.last.rest
}

type cursor struct {
	file         *File
	rest         string // of the line
	line, column int
}

func (c *cursor) nextLine() {
	c.line++
	c.rest, c.column = c.file.line(c.line), 1
}

func (c *cursor) skip(runes int) {
	for ; runes > 0 && c.rest != ""; runes-- {
		_, size := utf8.DecodeRuneInString(c.rest)
		c.rest = c.rest[size:]
		c.column++
	}
}

// seek moves to where r was written, as itself or as an escape.
func (c *cursor) seek(r rune, escapes bool) bool {
	for c.line <= len(c.file.lines) {
		next, _ := utf8.DecodeRuneInString(c.rest)
		switch {
		case c.rest == "":
			c.nextLine()
		case escapes && next == '\\' && len(c.rest) > 1 && !strings.Contains("nrt ", c.rest[1:2]):
			return true
		case next == r && (next != '\\' || !escapes):
			return true
		default:
			c.pass(escapes)
		}
	}
	return false
}

func (c *cursor) pass(escapes bool) {
	if !escapes || len(c.rest) < 2 || c.rest[0] != '\\' {
		c.skip(1)
		return
	}
	c.skip(2 + map[byte]int{'x': 2, 'u': 4, 'U': 8}[c.rest[1]])
}
