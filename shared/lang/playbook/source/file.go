// Package source reads the YAML of a workspace. Values come out with their
// places, and a fault is noted rather than returned, so that one pass finds
// them all: a reader that meets one goes on with a zero value.
package source

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"writ/shared/lang/expr"
)

// The limits on one YAML file.
const (
	MaxSize  = 1 << 20
	MaxDepth = 100
	// MaxExpanded bounds a file with its aliases written out, in bytes; each
	// value counts for at least 16.
	MaxExpanded = 8 << 20
)

// File is a YAML file that is being read.
type File struct {
	// Root is absent when the file could not be parsed.
	Root   Node
	Faults Diagnostics

	path   string
	text   string
	lines  []string
	last   cursor
	strays map[*yaml.Node]bool // the keys that Allow refused
}

// Decode turns a file's bytes into text with LF line ends. A byte order mark
// selects UTF-16; anything else must be UTF-8.
func Decode(data []byte) (string, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), data)
	if err != nil {
		return "", fmt.Errorf("line %d is not UTF-8 text; save the file as UTF-8", strings.Count(string(decoded), "\n")+1)
	}
	return lineEnds.Replace(string(decoded)), nil
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Open parses a file that holds one YAML document.
func Open(path string, data []byte) *File {
	f := &File{path: path, strays: map[*yaml.Node]bool{}}
	f.Root = Node{file: f}
	start := expr.Pos{File: path, Line: 1, Column: 1}
	if len(data) > MaxSize {
		f.Faults.Errorf(start, "the file is larger than %d MiB; split it, or pass large data as an input", MaxSize>>20)
		return f
	}
	var err error
	if f.text, err = Decode(data); err != nil {
		f.Faults.Errorf(start, "%v", err)
		return f
	}
	f.text = respell(f.text)
	root := &yaml.Node{Kind: yaml.ScalarNode, Line: 1, Column: 1}
	for decoder := yaml.NewDecoder(strings.NewReader(f.text)); ; {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			f.syntaxFault(err, start)
			return f
		}
		if len(doc.Content) == 0 || f.node(doc.Content[0], "").IsNull() {
			continue
		}
		if !f.node(root, "").IsNull() {
			f.node(&doc, "").Errorf("a file holds one document; move this one to a file of its own")
			return f
		}
		root = doc.Content[0]
	}
	if size := 0; f.withinLimits(root, 0, &size) {
		f.Root = f.node(root, "the file")
	}
	return f
}

var jsonOnly = regexp.MustCompile(`\\\\|\\u[dD][89abAB]..\\u[dD][c-fC-F]..|[\x{7f}-\x{9f}\x{2028}\x{2029}\x{fffe}\x{ffff}]`)

// respell rewrites the little of JSON that YAML refuses or reads otherwise:
// surrogate pairs, and characters that YAML takes for controls or line ends.
func respell(text string) string {
	if !json.Valid([]byte(text)) {
		return text
	}
	return jsonOnly.ReplaceAllStringFunc(text, func(found string) string {
		var char string
		if found == `\\` || json.Unmarshal([]byte(`"`+found+`"`), &char) != nil {
			return found
		}
		return fmt.Sprintf(`\U%08X`, []rune(char)[0])
	})
}

func (f *File) withinLimits(n *yaml.Node, depth int, size *int) bool {
	at := Node{file: f, yaml: n}
	if depth > MaxDepth {
		at.Errorf("values are nested more than %d deep, or an alias holds itself", MaxDepth)
		return false
	}
	if *size += max(16, len(n.Value)); *size > MaxExpanded {
		at.Errorf("the file is larger than %d MiB once its aliases are written out", MaxExpanded>>20)
		return false
	}
	if n.Style&yaml.TaggedStyle != 0 && n.Tag != "!!str" || n.Tag == "!" {
		at.Errorf("YAML reads %s as a tag; put the value in quotes", n.Tag)
		return false
	}
	if n.Alias != nil {
		return f.withinLimits(n.Alias, depth+1, size)
	}
	for _, child := range n.Content {
		if !f.withinLimits(child, depth+1, size) {
			return false
		}
	}
	return true
}

func (f *File) line(number int) string {
	if f.lines == nil {
		f.lines = strings.Split(f.text, "\n")
	}
	if number < 1 || number > len(f.lines) {
		return ""
	}
	return f.lines[number-1]
}

func (f *File) syntaxFault(err error, pos expr.Pos) {
	fault, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		f.Faults.Errorf(pos, "not valid YAML: %v", err)
		return
	}
	if fault.Mark.Line > 0 {
		pos.Line, pos.Column = fault.Mark.Line, max(1, fault.Mark.Column)
	}
	line := f.line(pos.Line)
	before := string([]rune(line)[:min(pos.Column, utf8.RuneCountInString(line))])
	message := "not valid YAML: " + fault.Message
	switch {
	case strings.HasSuffix(before, "${") || strings.Contains(fault.ContextMsg, "flow") && strings.Contains(before, "${{"):
		message = `quote a ${{ }} that is inside { } or [ ], as in {host: "${{ inputs.host }}"}`
	case strings.HasPrefix(line, "```"):
		message = "not valid YAML: take away the Markdown fence"
	case strings.Contains(f.line(pos.Line-1)+line, "\u00a0"):
		message += "; this line or the one above has a no-break space, as text copied from a web page may"
	case strings.HasSuffix(before, ":") && strings.Contains(strings.TrimSuffix(before, ":"), ": "):
		message += `; quote a value that holds ": "`
	case strings.Contains(line, "\t") && strings.TrimSpace(before) == "":
		message = "YAML is indented with spaces, not tabs"
	case strings.Contains(before, "!") || strings.Contains(before, ": '") || strings.Contains(before, ": ["):
		message += "; quote the whole of a condition that starts with !, ' or ["
	case fault.ContextMark.Line > 0 && fault.ContextMark.Line != pos.Line:
		message += fmt.Sprintf(" %s that starts on line %d; check the indentation, quotes and brackets", fault.ContextMsg, fault.ContextMark.Line)
	}
	f.Faults.Errorf(pos, "%s", message)
}
