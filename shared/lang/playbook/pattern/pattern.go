// Package pattern matches events against EventBridge patterns. A deployment
// uses it to tell which triggers an event is for, the parser to refuse what
// EventBridge would, and playbook tests to do without AWS.
package pattern

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"writ/shared/base/value"
)

// Pattern is a compiled pattern.
type Pattern struct{ all []func(fields) bool }

// fields holds an event's scalars by dotted path. As in EventBridge, the items of a list share its path.
type fields map[string][]any

func (f fields) add(path string, value any) {
	switch v := value.(type) {
	case map[string]any:
		for key, item := range v {
			f.add(path+"."+key, item)
		}
	case []any:
		for _, item := range v {
			f.add(path, item)
		}
	default:
		f[path] = append(f[path], v)
	}
}

// Compile reads a pattern.
func Compile(pattern map[string]any) (*Pattern, error) { return compile("", pattern) }

// Matches reports whether an event fits.
func (p *Pattern) Matches(event any) bool {
	f := fields{}
	f.add("", event)
	return p.holds(f)
}

func (p *Pattern) holds(f fields) bool {
	return !slices.ContainsFunc(p.all, func(holds func(fields) bool) bool { return !holds(f) })
}

func compile(path string, pattern map[string]any) (*Pattern, error) {
	if len(pattern) == 0 {
		return nil, fmt.Errorf("%s is empty", cmp.Or(strings.TrimPrefix(path, "."), "the pattern"))
	}
	p := &Pattern{}
	for _, key := range slices.Sorted(maps.Keys(pattern)) {
		options, _ := pattern[key].([]any)
		if _, nested := pattern[key].(map[string]any); nested {
			options = []any{pattern[key]}
		}
		if len(options) == 0 {
			return nil, fmt.Errorf("%s lists no values", key)
		}
		var either []func(fields) bool
		for _, option := range options {
			holds, err := compileOption(path, key, option, pattern[key])
			if err != nil {
				return nil, err
			}
			either = append(either, holds)
		}
		p.all = append(p.all, func(f fields) bool {
			return slices.ContainsFunc(either, func(holds func(fields) bool) bool { return holds(f) })
		})
	}
	return p, nil
}

func compileOption(path, key string, option, whole any) (func(fields) bool, error) {
	inner, _ := option.(map[string]any)
	if key != "$or" {
		path += "." + key
	}
	if _, nested := whole.(map[string]any); nested || key == "$or" {
		p, err := compile(path, inner)
		return p.holds, err
	}
	if wanted, ok := inner["exists"].(bool); ok && len(inner) == 1 {
		return func(f fields) bool { return len(f[path]) > 0 == wanted }, nil
	}
	fits, err := compileTest(option)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	}
	return func(f fields) bool { return slices.ContainsFunc(f[path], fits) }, nil
}

type test func(value any) bool

var operators = []string{"prefix", "suffix", "equals-ignore-case", "wildcard", "anything-but", "numeric", "cidr", "exists"}

func compileTest(option any) (test, error) {
	operation, isMap := option.(map[string]any)
	if _, isList := option.([]any); isList || isMap && len(operation) != 1 {
		return nil, fmt.Errorf("%s is neither a value nor one operator", value.Text(option))
	}
	for name, operand := range operation {
		switch name {
		case "prefix", "suffix", "equals-ignore-case", "wildcard":
			return compileText(name, operand)
		case "anything-but":
			return compileNot(operand)
		case "numeric":
			return compileNumeric(operand)
		case "cidr":
			block, err := netip.ParsePrefix(value.Text(operand))
			return func(v any) bool { address, _ := netip.ParseAddr(value.Text(v)); return block.Contains(address) }, err
		case "exists":
			return nil, fmt.Errorf("exists takes true or false")
		}
		return nil, fmt.Errorf("there is no operator %q%s", name, value.Suggest(name, operators))
	}
	return func(v any) bool { return v == option }, nil
}

var wildcards = strings.NewReplacer(`\\\\`, `\\`, `\\\*`, `\*`, `\*`, `.*`)

func compileText(name string, operand any) (test, error) {
	flags := "(?s)"
	if inner, _ := operand.(map[string]any); len(inner) == 1 && (name == "prefix" || name == "suffix") {
		flags, operand = "(?is)", inner["equals-ignore-case"]
	}
	text, ok := operand.(string)
	if !ok {
		return nil, fmt.Errorf("%s takes text", name)
	}
	text = regexp.QuoteMeta(text)
	re, err := regexp.Compile(flags + map[string]string{
		"prefix": "^" + text, "suffix": text + "$", "equals-ignore-case": "(?i)^" + text + "$", "wildcard": "^" + wildcards.Replace(text) + "$",
	}[name])
	return func(v any) bool { s, ok := v.(string); return ok && re.MatchString(s) }, err
}

func compileNot(operand any) (test, error) {
	options, isList := operand.([]any)
	if !isList {
		options = []any{operand}
	}
	if operation, _ := operand.(map[string]any); len(operation) == 1 {
		for name, inner := range operation {
			if list, ok := inner.([]any); ok {
				options = nil
				for _, item := range list {
					options = append(options, map[string]any{name: item})
				}
			}
		}
	}
	var excluded []test
	for _, option := range options {
		fits, err := compileTest(option)
		if err != nil {
			return nil, err
		}
		excluded = append(excluded, fits)
	}
	return func(v any) bool { return !slices.ContainsFunc(excluded, func(fits test) bool { return fits(v) }) }, nil
}

// comparisons gives the results of cmp.Compare that each accepts.
var comparisons = map[string][]int{"<": {-1}, "<=": {-1, 0}, "=": {0}, ">=": {0, 1}, ">": {1}}

func compileNumeric(operand any) (test, error) {
	terms, _ := operand.([]any)
	valid := len(terms) == 2 || len(terms) == 4
	for i := 0; valid && i < len(terms); i += 2 {
		_, valid = number(terms[i+1])
		valid = valid && comparisons[value.Text(terms[i])] != nil
	}
	if !valid {
		return nil, fmt.Errorf(`numeric takes one or two comparisons, such as [">", 0, "<=", 5]`)
	}
	return func(v any) bool {
		n, fits := number(v)
		for term := range slices.Chunk(terms, 2) {
			bound, _ := number(term[1])
			fits = fits && slices.Contains(comparisons[value.Text(term[0])], cmp.Compare(n, bound))
		}
		return fits
	}, nil
}

func number(v any) (float64, bool) {
	if n, ok := v.(int64); ok {
		return float64(n), true
	}
	n, ok := v.(float64)
	return n, ok
}
