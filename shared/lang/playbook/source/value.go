package source

import (
	"errors"
	"regexp"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"

	"writ/shared/base/value"
	"writ/shared/lang/expr"
)

var (
	decimal = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?$`)
	// numeric is everything else that some YAML reader takes for a number:
	// 012, 0x1F, 1_000, +1, .5, and 12e34, which may be a commit.
	numeric = regexp.MustCompile(`^[-+]?(0[xX][0-9a-fA-F_]+|0[oObB][0-9_]+|(\d[\d_]*\.?[\d_]*|\.\d+)([eE][-+]?\d+)?|\.(inf|Inf|INF|nan|NaN|NAN))$`)
)

// ambiguous is a plain scalar that may be a number or text.
type ambiguous struct{}

// resolve reads a scalar without knowing what is expected of it. Dates, "yes"
// and "no" are text. It gives nil for anything but a scalar.
func (n Node) resolve() any {
	if !n.is(yaml.ScalarNode) || n.IsNull() {
		return nil
	}
	text := n.yaml.Value
	if !n.plain() {
		return text
	}
	switch text {
	case "true", "True", "TRUE":
		return true
	case "false", "False", "FALSE":
		return false
	}
	if !strings.Contains("0123456789+-.", text[:1]) || !numeric.MatchString(text) {
		return text
	}
	if decimal.MatchString(text) {
		v, err := value.Decode([]byte(text))
		if _, rounded := v.(float64); err == nil && (!rounded || strings.Contains(text, ".")) {
			return v
		}
	}
	return ambiguous{}
}

// constant reads a scalar as the type that is expected of it.
func (n Node) constant(want *expr.Type) any {
	v := n.resolve()
	if _, isText := v.(string); isText || v == nil {
		return v
	}
	text := n.yaml.Value
	_, unclear := v.(ambiguous)
	kind := expr.KindOf(v)
	if unclear {
		kind = expr.KindNumber
	}
	if want.May(expr.KindString) && !want.May(kind) {
		return text
	}
	if !unclear {
		return v
	}
	if want.Only(expr.KindNumber) || strings.ContainsAny(text, ".-+") && strings.ContainsAny(text, "eE") {
		if number, err := value.Decode([]byte(text)); err == nil && strings.ContainsAny(text, "eE") {
			return number
		}
	}
	n.Errorf("%s is ambiguous; write %q for text, or a plain decimal number of up to 64 bits", text, text)
	return value.Unknown{}
}

// Value reads data, in which ${{ means nothing. Scalars are read as want expects.
func (n Node) Value(want *expr.Type) any {
	switch {
	case n.IsList():
		list := []any{}
		for _, item := range n.List() {
			list = append(list, item.Value(want.Element()))
		}
		return list
	case n.IsMap():
		return n.Object(want)
	}
	return n.constant(want)
}

// Object is Value for a map.
func (n Node) Object(want *expr.Type) map[string]any {
	if !n.Exists() {
		return nil
	}
	m := map[string]any{}
	for _, entry := range n.Entries() {
		m[entry.Name] = entry.Value.Value(want.Field(entry.Name))
	}
	return m
}

// Template reads a value that may hold ${{ }}; nil if it is absent. A part
// that is wrong becomes an value.Unknown, about which nothing more is said.
func (n Node) Template(want *expr.Type) *expr.Template {
	switch {
	case !n.Exists():
		return nil
	case n.IsList():
		var items []*expr.Template
		for _, item := range n.List() {
			items = append(items, item.Template(want.Element()))
		}
		return expr.List(items, n.Pos())
	case n.IsMap():
		var entries []expr.Entry
		for _, entry := range n.Entries() {
			entries = append(entries, expr.Entry{Key: entry.Name, Pos: entry.Key.Pos(), Value: entry.Value.Template(want.Field(entry.Name))})
		}
		return expr.Map(entries, n.Pos())
	}
	text := n.yaml.Value
	if !strings.Contains(text, "${{") {
		return expr.LiteralAt(n.constant(want), n.Pos())
	}
	if n.block() && expr.Whole(text) {
		text = strings.TrimRight(text, "\n")
	}
	return n.parsed(expr.Parse(text, n.locator()))
}

// MapTemplate is Template for a value that must be a map, or one expression. Null is absent.
func (n Node) MapTemplate(want *expr.Type) *expr.Template {
	if !n.Exists() || n.IsNull() {
		return nil
	}
	if !n.IsMap() && !n.Computed() {
		n.Errorf("%s must be a map", n.name)
		return n.broken()
	}
	return n.Template(want)
}

// Condition reads one expression, with or without ${{ }}; nil if it is absent.
func (n Node) Condition() *expr.Template {
	if !n.Exists() {
		return nil
	}
	text, ok := n.scalar("an expression")
	if !ok {
		return n.broken()
	}
	return n.parsed(expr.ConditionAt(text, n.locator()))
}

func (n Node) broken() *expr.Template { return expr.LiteralAt(value.Unknown{}, n.Pos()) }

func (n Node) parsed(t *expr.Template, err error) *expr.Template {
	if err == nil {
		return t
	}
	faults := []error{err}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		faults = joined.Unwrap()
	}
	for _, err := range faults {
		if fault, ok := errors.AsType[*expr.Error](err); ok {
			n.file.Faults.Errorf(fault.Pos, "%s", fault.Message)
		}
	}
	return n.broken()
}

// Computed reports whether the value is one ${{ }}.
func (n Node) Computed() bool { return n.Exists() && expr.Whole(n.yaml.Value) }

// Expression is Condition for a value of any type, which may also be a map or
// a list with ${{ }} in it.
func (n Node) Expression() *expr.Template {
	if n.IsMap() || n.IsList() {
		return n.Template(nil)
	}
	return n.Condition()
}

// IsWord reports whether the value is letters alone, and so hardly an expression.
func (n Node) IsWord() bool {
	return n.is(yaml.ScalarNode) && !strings.ContainsFunc(n.yaml.Value, func(r rune) bool { return !unicode.IsLetter(r) })
}
