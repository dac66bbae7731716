// Package value holds the values that flow through a run. They are always nil,
// bool, int64, uint64 (above MaxInt64 only), float64, string, []any or
// map[string]any, so that one read back from the journal behaves like the one that
// was written. Values are shared, never copied: nobody may change one in place.
package value

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Unknown stands for a value that is known later.
type Unknown struct{}

func (Unknown) String() string { return "(known later)" }

// MarshalJSON is for display: Decode gives back a string, not an Unknown.
func (u Unknown) MarshalJSON() ([]byte, error) { return strconv.AppendQuote(nil, u.String()), nil }

// Known reports whether v holds no Unknown at any depth.
func Known(v any) bool {
	switch v := v.(type) {
	case Unknown:
		return false
	case []any:
		for _, item := range v {
			if !Known(item) {
				return false
			}
		}
	case map[string]any:
		for _, item := range v {
			if !Known(item) {
				return false
			}
		}
	}
	return true
}

// Text gives v as it is interpolated: a string as it is, a whole decimal
// without its ".0", anything else as JSON.
func Text(v any) string {
	switch v := v.(type) {
	case string:
		return v
	case Unknown:
		return v.String()
	case float64:
		return formatFloat(v)
	}
	data, err := Encode(v)
	if err != nil {
		return fmt.Sprint(v)
	}
	return string(data)
}

// Describe names the kind of a value without showing it: "a string", "a list".
func Describe(v any) string {
	switch v.(type) {
	case nil:
		return "null"
	case bool:
		return "a boolean"
	case int64, uint64:
		return "an integer"
	case float64:
		return "a number"
	case string:
		return "a string"
	case []any:
		return "a list"
	case map[string]any:
		return "a map"
	}
	return fmt.Sprintf("a %T", v)
}

var leadingDays = regexp.MustCompile(`^(\d+(?:\.\d+)?)d(\d.*)?$`)

// Duration reads a length of time such as "90s", "1h30m" or "2d". A day is 24 hours.
func Duration(v any) (time.Duration, error) {
	text := strings.TrimSpace(Text(v))
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		return 0, fmt.Errorf("the duration %s has no unit; write %[1]ss for seconds or %[1]sm for minutes", text)
	}
	if _, ok := v.(string); !ok {
		return 0, fmt.Errorf("a duration is text such as 90s, 1h30m or 2d, not %s", Describe(v))
	}
	var days float64
	rest := text
	if m := leadingDays.FindStringSubmatch(text); m != nil {
		days, _ = strconv.ParseFloat(m[1], 64)
		rest = "0s" + m[2]
	}
	d, err := time.ParseDuration(rest)
	switch {
	case err != nil:
		return 0, fmt.Errorf("%q is not a duration; write it like 90s, 1h30m or 2d", text)
	case d < 0:
		return 0, errors.New("a duration cannot be negative")
	case days+d.Hours()/24 > 36500:
		return 0, errors.New("a duration is at most 100 years")
	}
	return d + time.Duration(days*float64(24*time.Hour)), nil
}
