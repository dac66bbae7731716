package planner

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"writ/shared/expr"
	"writ/shared/playbook"
	"writ/shared/search"
)

var pair = regexp.MustCompile(`(?:^|\s)([A-Za-z_][\w-]*)=(?:"([^"]*)"|'([^']*)'|(\S*))`)

// pairs takes NAME=VALUE out of a request.
func pairs(text string) (given map[string]string, rest string) {
	given = map[string]string{}
	for _, m := range pair.FindAllStringSubmatch(text, -1) {
		given[m[1]] = m[2] + m[3] + m[4]
	}
	return given, pair.ReplaceAllString(text, " ")
}

// named proposes the playbook of a request such as "run resize-host host=web-1", or gives nil.
func (q *inquiry) named() (*Proposal, error) {
	given, rest := pairs(q.Text)
	words := strings.Fields(rest)
	if len(words) == 2 && strings.EqualFold(words[0], "run") {
		words = words[1:]
	}
	if len(words) != 1 || q.catalog.Partial(words[0]) == nil || !q.mayRun(words[0]) {
		return nil, nil
	}
	pb := q.catalog.Partial(words[0])
	inputs, err := pb.Inputs.Read(nil, given)
	if err != nil {
		return nil, refuse("playbook %s: %v", pb.Name, err)
	}
	return &Proposal{Playbook: pb.Name, Inputs: inputs, Explanation: pb.Description}, nil
}

// match chooses a playbook with no model. One word in common is chance, unless
// it is half of what was said; values such as web-1 are not held against it.
func (q *inquiry) match() (*Proposal, error) {
	names := q.best(KindPlaybook, 4, q.mayRun)
	if len(names) == 0 {
		return nil, refuse("no playbook fits that request; `writ search TEXT` shows what there is")
	}
	pb := q.catalog.Partial(names[0])
	given, rest := pairs(q.Text)
	chosen := choices(pb.Inputs, rest)
	values := strings.Join(q.namedProfiles(), " ") + expr.Text(chosen)
	words := slices.DeleteFunc(strings.Fields(rest), func(word string) bool { return strings.ContainsAny(word, "0123456789@/") || mentions(values, word) })
	about := search.Doc{Name: pb.Name, Description: pb.Description, Examples: pb.Examples, Tags: pb.Tags}
	if shared, total := search.Overlap(strings.Join(words, " "), about); (shared == 0 || shared == 1 && total > 2) && !mentions(rest, pb.Name) {
		return nil, refuse("no playbook fits that request; the nearest are: %s", strings.Join(names, ", "))
	}
	q.readProfile()
	unsure := amounts(pb.Inputs, rest, given)
	inputs, err := pb.Inputs.Read(chosen, given)
	if err != nil {
		return nil, refuse("playbook %s: %v", pb.Name, err)
	}
	explanation := "The best match among the playbooks: " + pb.Description
	if len(names) > 1 {
		explanation += "\nOther matches: " + strings.Join(names[1:], ", ")
	}
	return &Proposal{Playbook: pb.Name, Inputs: inputs, Unsure: unsure, Explanation: explanation}, nil
}

// choices fills each input that has an enum of which the text names exactly one value.
func choices(inputs playbook.Inputs, text string) map[string]any {
	filled := map[string]any{}
	for _, in := range inputs {
		options, _ := in.Schema["enum"].([]any)
		options = slices.DeleteFunc(slices.Clone(options), func(v any) bool { word, _ := v.(string); return !mentions(text, word) })
		if len(options) == 1 {
			filled[in.Name] = options[0]
		}
	}
	return filled
}

var numeral = regexp.MustCompile(`^\d+(\.\d+)?$`)

// amounts gives a numeric input the one number that stands before its name, as
// in "90 days". If other numbers are left over, one may have been meant for an
// input that is still empty, so those are unsure rather than left to their defaults.
func amounts(inputs playbook.Inputs, text string, given map[string]string) (unsure []string) {
	words := strings.Fields(text)
	numbers := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return !numeral.MatchString(strings.TrimRight(word, ".,?!")) })
	left := len(numbers)
	for _, in := range inputs {
		if _, ok := given[in.Name]; ok || !expr.TypeOf(in.Schema).Only(expr.KindNumber) {
			continue
		}
		if found := slices.DeleteFunc(slices.Clone(numbers), func(n string) bool { return !mentions(text, n+" "+in.Name) }); len(found) == 1 {
			given[in.Name], left = found[0], left-1
		} else {
			unsure = append(unsure, in.Name)
		}
	}
	if left == 0 {
		return nil
	}
	return unsure
}

// profiles lists the profiles that any server has.
func (q *inquiry) profiles() []string {
	all := map[string]bool{}
	for name, server := range q.catalog.Servers {
		own := server.Profiles
		if override, ok := q.env.Servers[name]; ok {
			own = override.Profiles
		}
		for profile := range own {
			all[profile] = true
		}
	}
	return sorted(all)
}

// namedProfiles lists the profiles that the request may switch to: those that it names.
func (q *inquiry) namedProfiles() []string {
	return slices.DeleteFunc(q.profiles(), func(name string) bool { return q.Fixed || !mentions(q.Text, name) })
}

func (q *inquiry) readProfile() {
	if named := q.namedProfiles(); len(named) == 1 {
		q.Profile = named[0]
	}
}

var switching = regexp.MustCompile(`(?i)^\s*(?:use|switch to)(?: the)?(?: profile)? (\S+?)(?: profile)?[.\s]*$`)

// switched takes the profile of a request that asks for nothing else, such as "use staging".
func (q *inquiry) switched() bool {
	found, named := switching.FindStringSubmatch(q.Text), q.namedProfiles()
	if found == nil || len(named) != 1 || !strings.EqualFold(found[1], named[0]) {
		return false
	}
	q.Profile = named[0]
	return true
}

// mentions reports whether text holds the whole of a word or phrase, in any
// case. Neither "web-10" nor "web-1.eu" mentions web-1, but "web-1." does.
func mentions(text, word string) bool { return Holds(strings.ToLower(text), strings.ToLower(word)) }

// Holds reports whether text holds the whole of a word or phrase, in the same case.
func Holds(text, word string) bool {
	for from := 0; word != ""; from++ {
		at := strings.Index(text[from:], word)
		if at < 0 {
			break
		}
		from += at
		before, after := text[:from], text[from+len(word):]
		last, _ := utf8.DecodeLastRuneInString(strings.TrimRight(before, joiners))
		next, _ := utf8.DecodeRuneInString(strings.TrimLeft(after, joiners))
		if !inWord(last) && !inWord(next) {
			return true
		}
	}
	return false
}

const joiners = "-_.@/"

// inWord leaves out the scripts that put no space between a word and a name.
func inWord(r rune) bool {
	return unicode.IsDigit(r) || unicode.In(r, unicode.Latin, unicode.Cyrillic, unicode.Greek)
}

var (
	numerals = strings.Fields("zero one two three four five six seven eight nine ten eleven twelve")
	// unit matches the unit of an amount such as 30d or 5GB.
	unit = regexp.MustCompile(`(^|\s)(\d+(?:\.\d+)?)[A-Za-z]{1,4}\b`)
)

// grounded reports whether a value is in the text, and so was not made up. A
// switch counts if a word of its name is there.
func grounded(name string, value any, text string) bool {
	switch v := value.(type) {
	case []any:
		return !slices.ContainsFunc(v, func(item any) bool { return !grounded(name, item, text) })
	case map[string]any:
		return !slices.ContainsFunc(sorted(v), func(key string) bool { return !grounded(key, v[key], text) })
	case bool:
		shared, _ := search.Overlap(name, search.Doc{Description: text})
		return shared > 0
	case string:
		return mentions(text, v)
	case int64:
		if v >= 0 && v < int64(len(numerals)) && mentions(text, numerals[v]) {
			return true
		}
	}
	return mentions(unit.ReplaceAllString(text, "$1$2"), expr.Text(value))
}
