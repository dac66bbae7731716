package expr

import (
	"errors"
	"strings"
	"unicode"
)

const opener = "${{"

// Parse reads text that may hold ${{ }}. Its errors are *Error, joined when
// there are several.
func Parse(text string, at Locator) (*Template, error) {
	if !strings.Contains(text, opener) {
		return LiteralAt(text, at(0)), nil
	}
	var parts []*Template
	var faults []error
	for done := 0; done < len(text); {
		literal, _, found := strings.Cut(text[done:], opener)
		if literal != "" {
			parts = append(parts, LiteralAt(literal, at(done)))
		}
		if !found {
			break
		}
		start := done + len(literal) + len(opener)
		length := closer(text[start:])
		if length < 0 {
			faults = append(faults, &Error{at(start - len(opener)), "this ${{ has no closing }}, or a quote inside it is left open"})
			break
		}
		part, err := parseExpression(text, start, start+length, at)
		parts, faults = append(parts, part), append(faults, err)
		done = start + length + len("}}")
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	if len(parts) == 1 {
		return parts[0], nil
	}
	t := List(parts, at(0))
	t.form, t.source = FormText, text
	return t, nil
}

// ConditionAt reads one expression, with or without ${{ }} around it.
func ConditionAt(src string, at Locator) (*Template, error) {
	first := strings.Index(src, opener)
	if first < 0 {
		return parseExpression(src, 0, len(src), at)
	}
	if !Whole(src) {
		return nil, &Error{at(first), "this is one expression already: leave out the ${{ }}, or put them around all of it"}
	}
	return parseExpression(src, first+len(opener), strings.LastIndex(src, "}}"), at)
}

// Whole reports whether text is one ${{ }}, but for white space around it.
func Whole(text string) bool {
	inner, ok := strings.CutPrefix(strings.TrimSpace(text), opener)
	return ok && len(inner) >= 2 && closer(inner) == len(inner)-2
}

// closer finds the }} that ends an expression, passing over its strings and maps.
// A comment runs to the end of its line, or to a }} on it.
func closer(text string) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '{':
			depth++
		case '}':
			if depth == 0 && strings.HasPrefix(text[i:], "}}") {
				return i
			}
			depth = max(0, depth-1)
		case '/':
			if strings.HasPrefix(text[i:], "//") {
				for i+1 < len(text) && text[i+1] != '\n' && !strings.HasPrefix(text[i+1:], "}}") {
					i++
				}
			}
		case '\'', '"':
			quote := text[i : i+1]
			if triple := strings.Repeat(quote, 3); strings.HasPrefix(text[i:], triple) {
				quote = triple
			}
			raw := i > 0 && text[i-1]|0x20 == 'r'
			for i += len(quote); i < len(text) && !strings.HasPrefix(text[i:], quote); i++ {
				if text[i] == '\\' && !raw {
					i++
				}
			}
			i += len(quote) - 1
		}
	}
	return -1
}

func parseExpression(text string, start, end int, at Locator) (*Template, error) {
	source := strings.TrimLeftFunc(text[start:end], unicode.IsSpace)
	start = end - len(source)
	source = strings.TrimSpace(source)
	if source == "" {
		return nil, &Error{at(start), "the expression is empty"}
	}
	code, fault := compile(source)
	if fault != nil {
		return nil, &Error{at(start + fault.offset), fault.message}
	}
	t := &Template{form: FormExpression, pos: at(start), source: source, code: code}
	t.at = func(offset int) Pos { return at(start + offset) }
	for _, use := range code.uses {
		t.refs = append(t.refs, Ref{use.name, use.field, t.NodePosition(use.id)})
	}
	return t, nil
}
