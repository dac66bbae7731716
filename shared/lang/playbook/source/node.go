package source

import (
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"writ/shared/base/value"
	"writ/shared/lang/expr"
)

// Node is a value in a file, or the absence of one. Reading an absent node
// gives a zero value and no fault.
type Node struct {
	file *File
	yaml *yaml.Node
	name string // how messages call it: its key
}

func (f *File) node(n *yaml.Node, name string) Node {
	if n.Alias != nil {
		n = n.Alias
	}
	return Node{f, n, name}
}

// Exists reports whether the value was written, even as null.
func (n Node) Exists() bool { return n.yaml != nil }

func (n Node) is(kind yaml.Kind) bool { return n.yaml != nil && n.yaml.Kind == kind }

// IsMap reports whether the value is a map.
func (n Node) IsMap() bool { return n.is(yaml.MappingNode) }

// IsList reports whether the value is a list.
func (n Node) IsList() bool { return n.is(yaml.SequenceNode) }

// IsNull reports whether the value is null or was left empty.
func (n Node) IsNull() bool {
	return n.plain() && slices.Contains([]string{"", "~", "null", "Null", "NULL"}, n.yaml.Value)
}

// Is reports whether the value is this word.
func (n Node) Is(word string) bool { return n.is(yaml.ScalarNode) && n.yaml.Value == word }

func (n Node) plain() bool { return n.is(yaml.ScalarNode) && n.yaml.Style == 0 }

// Pos says where the value starts.
func (n Node) Pos() expr.Pos {
	if n.yaml == nil {
		return expr.Pos{File: n.file.path, Line: 1, Column: 1}
	}
	return expr.Pos{File: n.file.path, Line: n.yaml.Line, Column: n.yaml.Column}
}

// Errorf notes a fault at the value.
func (n Node) Errorf(format string, args ...any) { n.file.Faults.Errorf(n.Pos(), format, args...) }

func (n Node) expected(what string) {
	switch {
	case !n.Exists():
	case n.IsNull():
		n.Errorf("%s is empty; it must be %s", n.name, what)
	case n.is(yaml.ScalarNode) && strings.Contains(n.yaml.Value, "${{"):
		n.Errorf("%s must be %s, and cannot hold an expression", n.name, what)
	default:
		n.Errorf("%s must be %s", n.name, what)
	}
}

func (n Node) scalar(what string) (string, bool) {
	if !n.is(yaml.ScalarNode) || n.IsNull() {
		n.expected(what)
		return "", false
	}
	return n.yaml.Value, true
}

// Prose reads text for people, in which ${{ means nothing. It may be left empty.
func (n Node) Prose() string {
	if n.IsNull() {
		return ""
	}
	text, _ := n.scalar("text")
	return strings.TrimSpace(text)
}

// Text reads a scalar as it was written, whatever it looks like.
func (n Node) Text() string {
	text, _ := n.scalar("text")
	if strings.Contains(text, "${{") {
		n.expected("fixed text")
		return ""
	}
	return text
}

// Name reads text that must not be empty.
func (n Node) Name() string {
	if n.Is("") && !n.IsNull() {
		n.Errorf("%s is empty", n.name)
	}
	return n.Text()
}

// Names reads a list of names, or one on its own.
func (n Node) Names() []string {
	var names []string
	for _, item := range n.OneOrMore() {
		names = append(names, item.Name())
	}
	return names
}

// OneOf reads one of some words. It gives the first when the value is absent or wrong.
func (n Node) OneOf(words ...string) string {
	what := "one of " + strings.Join(words, ", ")
	text, ok := n.scalar(what)
	if slices.Contains(words, text) {
		return text
	}
	if ok {
		n.expected(what + value.Suggest(text, words))
	}
	return words[0]
}

// Bool reads true or false.
func (n Node) Bool() bool {
	v, ok := n.resolve().(bool)
	if !ok {
		n.expected("true or false")
	}
	return v
}

// Int reads an integer within bounds. It gives otherwise when the value is absent or wrong.
func (n Node) Int(least, most, otherwise int) int {
	if v, ok := n.resolve().(int64); ok && v >= int64(least) && v <= int64(most) {
		return int(v)
	}
	if n.Exists() {
		n.expected("an integer from " + value.Text(int64(least)) + " to " + value.Text(int64(most)))
	}
	return otherwise
}

// Amount reads a number that is not negative.
func (n Node) Amount() float64 {
	amount := -1.0
	switch v := n.resolve().(type) {
	case int64:
		amount = float64(v)
	case float64:
		amount = v
	}
	if amount < 0 {
		n.expected("a number, 0 or more")
	}
	return max(0, amount)
}

// Duration reads a length of time above zero. It gives otherwise when the value is absent or wrong.
func (n Node) Duration(otherwise time.Duration) time.Duration {
	const what = "a duration such as 90s, 1h30m or 2d"
	text, ok := n.scalar(what)
	if !ok {
		return otherwise
	}
	d, err := value.Duration(text)
	switch {
	case strings.Contains(text, "${{"):
		n.expected(what)
	case err != nil:
		n.Errorf("%v", err)
	case d == 0:
		n.expected("longer than zero")
	default:
		return d
	}
	return otherwise
}

// List reads a list. Null is an empty one.
func (n Node) List() []Node {
	if !n.IsList() {
		if !n.IsNull() {
			n.expected("a list")
		}
		return nil
	}
	items := make([]Node, len(n.yaml.Content))
	for i, item := range n.yaml.Content {
		items[i] = n.file.node(item, "an item of "+n.name)
	}
	return items
}

// OneOrMore reads a list, or one item on its own.
func (n Node) OneOrMore() []Node {
	if n.Exists() && !n.IsList() {
		return []Node{n}
	}
	return n.List()
}
