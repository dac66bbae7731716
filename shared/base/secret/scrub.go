package secret

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Mask stands where a secret was.
const Mask = "[redacted]"

// shortest is the length under which a value is left alone: masking every "1"
// would ruin results and give the value away too.
const shortest = 4

// forms holds every spelling of the known values.
type forms []string

func (f forms) with(values ...string) forms {
	next := slices.Clone(f)
	for _, value := range values {
		for _, part := range append(credentialsIn(value), value, strings.TrimSpace(value)) {
			if len(part) >= shortest {
				next = append(next, spellings(part)...)
			}
		}
	}
	slices.Sort(next)
	return slices.Compact(next)
}

var credentialPatterns = []*regexp.Regexp{
	regexp.MustCompile(`://[^/:@\s]*:(\S+)@`),
	regexp.MustCompile(`(?i)\bpassword\s*=\s*'((?:[^'\\]|\\.)+)'`),
	regexp.MustCompile(`(?i)\bpassword\s*=\s*([^'\s&;]+)`),
	regexp.MustCompile(`(?i)^(?:bearer|basic|token) +(\S+)`),
}

// credentialsIn finds the parts of a DSN or an Authorization header that are secret on their own.
func credentialsIn(value string) (parts []string) {
	for _, pattern := range credentialPatterns {
		if match := pattern.FindStringSubmatch(value); match != nil {
			plain, _ := url.PathUnescape(match[1])
			parts = append(parts, match[1], plain)
		}
	}
	return parts
}

var unescapeHTML = strings.NewReplacer(`\u003c`, "<", `\u003e`, ">", `\u0026`, "&")

func spellings(value string) []string {
	encoded, _ := json.Marshal(value)
	inJSON, inGo := string(encoded[1:len(encoded)-1]), strconv.Quote(value)
	all := []string{
		value, inJSON, unescapeHTML.Replace(inJSON), inGo[1 : len(inGo)-1],
		url.QueryEscape(value), strings.ReplaceAll(url.QueryEscape(value), "+", "%20"),
		url.PathEscape(value), url.User(value).String(),
	}
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		whole := encoding.EncodeToString([]byte(value))
		all = append(all, whole, strings.TrimRight(whole, "="))
		// Inside longer base64, such as Basic credentials, the value starts at one of
		// three offsets, and the characters at its edges depend on its neighbours.
		for offset := range 3 {
			shifted := encoding.EncodeToString(append(make([]byte, offset), value...))
			if inner := shifted[(offset*8+5)/6 : (offset+len(value))*8/6]; len(inner) >= 2*shortest {
				all = append(all, inner)
			}
		}
	}
	return all
}

// scrub marks every match before it masks any, so that values which overlap leave no piece behind.
func (f forms) scrub(text string) string {
	var hidden []bool
	for _, form := range f {
		for from := 0; ; {
			at := strings.Index(text[from:], form)
			if at < 0 {
				break
			}
			if hidden == nil {
				hidden = make([]bool, len(text))
			}
			for i := range len(form) {
				hidden[from+at+i] = true
			}
			from += at + len(form)
		}
	}
	if hidden == nil {
		return text
	}
	var out strings.Builder
	for i, hide := range hidden {
		if !hide {
			out.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			out.WriteString(Mask)
		}
	}
	return out.String()
}

func (f forms) within(value any) bool {
	if len(f) == 0 {
		return false
	}
	switch value := value.(type) {
	case string:
		return slices.ContainsFunc(f, func(form string) bool { return strings.Contains(value, form) })
	case int64, uint64:
		_, found := slices.BinarySearch(f, fmt.Sprint(value))
		return found
	case []any:
		return slices.ContainsFunc(value, f.within)
	case map[string]any:
		for key, item := range value {
			if f.within(key) || f.within(item) {
				return true
			}
		}
	}
	return false
}

func (f forms) scrubValue(value any) any {
	switch value := value.(type) {
	case string:
		return f.scrub(value)
	case []any:
		out := make([]any, len(value))
		for i, item := range value {
			out[i] = f.scrubValue(item)
		}
		return out
	case map[string]any:
		out := make(map[string]any, len(value))
		for key, item := range value {
			out[f.scrub(key)] = f.scrubValue(item)
		}
		return out
	}
	if f.within(value) {
		return Mask
	}
	return value
}
