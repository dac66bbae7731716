package source

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"writ/shared/base/value"
)

// Entry is a key of a map with its value.
type Entry struct {
	Name       string
	Key, Value Node
}

// Entries reads a map in the order it was written, with "<<" merged in. Null
// is an empty map.
func (n Node) Entries() []Entry {
	if !n.IsMap() {
		if !n.IsNull() {
			n.expected("a map")
		}
		return nil
	}
	content := n.yaml.Content
	entries := make([]Entry, 0, len(content)/2)
	lines := make(map[string]int, len(content)/2)
	var merged []Entry
	for i := 0; i < len(content); i += 2 {
		key := n.file.node(content[i], "a key")
		name := key.yaml.Value
		value := n.file.node(content[i+1], name)
		switch {
		case !key.is(yaml.ScalarNode):
			key.Errorf("a key must be text; an expression is written ${{ like.this }}")
		case strings.Contains(name, "${{"):
			key.Errorf(`a key cannot hold an expression; if this is a value with ": " in it, put it in quotes`)
		case name == "<<" && key.plain():
			for _, base := range value.OneOrMore() {
				merged = append(merged, base.Entries()...)
			}
		case lines[name] > 0:
			key.Errorf("%q is already set on line %d", name, lines[name])
		default:
			lines[name] = key.yaml.Line
			entries = append(entries, Entry{name, key, value})
		}
	}
	for _, entry := range merged {
		if lines[entry.Name] == 0 {
			lines[entry.Name] = entry.Key.yaml.Line
			entries = append(entries, entry)
		}
	}
	return entries
}

// Map is a map whose keys are fixed.
type Map struct {
	Node
	what    string
	entries []Entry
}

// Map reads a map that messages call what, such as "a trigger", and refuses
// keys that are not listed. With no keys, the caller calls Allow later.
func (n Node) Map(what string, keys ...string) Map {
	m := Map{n, what, n.Entries()}
	if len(keys) > 0 {
		m.Allow(what, keys...)
	}
	return m
}

// Allow refuses the keys that are not listed.
func (m Map) Allow(what string, keys ...string) {
	for _, entry := range m.entries {
		if !slices.Contains(keys, entry.Name) {
			hint := value.Suggest(entry.Name, keys)
			if hint == "" {
				hint = "; it takes " + strings.Join(distinct(keys), ", ")
			}
			m.file.strays[entry.Key.yaml] = true
			entry.Key.Errorf("%s has no key %q%s", what, entry.Name, hint)
		}
	}
}

func distinct(words []string) (once []string) {
	for _, word := range words {
		if !slices.Contains(once, word) {
			once = append(once, word)
		}
	}
	return once
}

func (m Map) entry(key string) Entry {
	for _, entry := range m.entries {
		if entry.Name == key {
			return entry
		}
	}
	return Entry{Key: m.Node, Value: Node{file: m.file, name: key}}
}

// Get gives a key's value, which may be absent.
func (m Map) Get(key string) Node { return m.entry(key).Value }

// Key gives the key itself, or the map when it lacks it, as a place for a fault.
func (m Map) Key(key string) Node { return m.entry(key).Key }

// Has reports whether the key was written.
func (m Map) Has(key string) bool { return m.Get(key).Exists() }

// Need is Get for a key that is required.
func (m Map) Need(key string) Node {
	value := m.Get(key)
	if !value.Exists() && m.lacks(key) {
		m.Errorf("%s needs %q", m.what, key)
	}
	return value
}

// lacks is false where another fault says it better: the value is no map, or
// Allow has refused the key under a wrong spelling.
func (m Map) lacks(keys ...string) bool {
	return (m.IsMap() || m.IsNull()) &&
		!slices.ContainsFunc(m.entries, func(e Entry) bool { return m.file.strays[e.Key.yaml] && value.Suggest(e.Name, keys) != "" })
}

// AtMostOne gives whichever of the keys was written, or "".
func (m Map) AtMostOne(keys ...string) string {
	found := ""
	for _, entry := range m.entries {
		switch {
		case !slices.Contains(keys, entry.Name):
		case found == "":
			found = entry.Name
		default:
			entry.Key.Errorf("%s takes %q or %q, not both", m.what, found, entry.Name)
		}
	}
	return found
}

// ExactlyOne is AtMostOne for a choice that is required.
func (m Map) ExactlyOne(keys ...string) string {
	found := m.AtMostOne(keys...)
	if found == "" && m.lacks(keys...) {
		m.Errorf("%s needs one of %s", m.what, strings.Join(keys, ", "))
	}
	return found
}

var secretName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_./-]*$`)

// Secret reads {secret: NAME} and gives the name.
func (n Node) Secret() string {
	if !n.IsMap() {
		n.expected("{secret: NAME}")
		return ""
	}
	value := n.Map("a reference to a secret", "secret").Need("secret")
	name := value.Name()
	if name != "" && !secretName.MatchString(name) {
		value.Errorf("a secret's name has only letters, digits and _ . / -")
	}
	return name
}
