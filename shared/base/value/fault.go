package value

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

func faultsOf(err error, root any) []Fault {
	invalid, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return []Fault{{Message: "cannot be checked: " + err.Error()}}
	}
	faults := flatten(invalid, root)
	slices.SortStableFunc(faults, func(a, b Fault) int {
		return cmp.Or(slices.Compare(a.Path, b.Path), cmp.Compare(a.Message, b.Message))
	})
	return faults
}

func flatten(e *jsonschema.ValidationError, root any) []Fault {
	var faults []Fault
	each := func(names []string, keyword, message string) []Fault {
		for _, name := range names {
			faults = append(faults, Fault{append(slices.Clone(e.InstanceLocation), name), keyword, message})
		}
		return faults
	}
	value := At(root, e.InstanceLocation)
	switch k := e.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for _, cause := range e.Causes {
			faults = append(faults, flatten(cause, root)...)
		}
		return faults
	case *kind.Required:
		return each(k.Missing, "required", "is required")
	case *kind.AdditionalProperties:
		return each(k.Properties, "additionalProperties", "is not a known field")
	case *kind.Type, *kind.MinItems, *kind.MaxItems:
	case *kind.AnyOf, *kind.OneOf:
		if len(e.Causes) > 0 && Known(value) {
			return nearest(e, root)
		}
		if !Known(value) {
			return nil
		}
	default:
		if !Known(value) {
			return nil
		}
	}
	return []Fault{{e.InstanceLocation, strings.Join(e.ErrorKind.KeywordPath(), "/"), wording(e.ErrorKind, value)}}
}

// nearest explains a failed choice by its first alternative of the right type.
func nearest(e *jsonschema.ValidationError, root any) []Fault {
	var first []Fault
	for _, cause := range e.Causes {
		faults := flatten(cause, root)
		if len(faults) > 0 && (faults[0].Keyword != "type" || len(faults[0].Path) > len(e.InstanceLocation)) {
			return faults
		}
		if first == nil {
			first = faults
		}
	}
	if first == nil {
		return []Fault{{e.InstanceLocation, "anyOf", "fits none of the allowed forms"}}
	}
	return first
}

// At gives what lies at a path of keys and indexes, or nil.
func At(v any, path []string) any {
	for _, key := range path {
		fields, _ := v.(map[string]any)
		items, _ := v.([]any)
		v = fields[key]
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(items) {
			v = items[i]
		}
	}
	return v
}

var typeWords = map[string]string{
	"string": "a string", "integer": "an integer", "number": "a number", "boolean": "a boolean",
	"array": "a list", "object": "a map", "null": "null",
}

func wording(k jsonschema.ErrorKind, value any) string {
	bound := func(words string, n *big.Rat) string {
		f, _ := n.Float64()
		return "must be " + words + " " + formatFloat(f)
	}
	switch k := k.(type) {
	case *kind.Type:
		var want []string
		for _, name := range k.Want {
			want = append(want, typeWords[name])
		}
		return fmt.Sprintf("must be %s, not %s", strings.Join(want, " or "), typeWords[k.Got])
	case *kind.Enum:
		var want []string
		for _, choice := range k.Want {
			want = append(want, Text(choice))
		}
		return "must be one of " + Excerpt(strings.Join(want, ", "))
	case *kind.Const:
		return "must be " + Text(k.Want)
	case *kind.Pattern:
		return "must match " + k.Want
	case *kind.Format:
		return "must be a valid " + k.Want
	case *kind.Minimum:
		return bound("at least", k.Want)
	case *kind.Maximum:
		return bound("at most", k.Want)
	case *kind.ExclusiveMinimum:
		return bound("more than", k.Want)
	case *kind.ExclusiveMaximum:
		return bound("less than", k.Want)
	case *kind.MultipleOf:
		return bound("a multiple of", k.Want)
	case *kind.MinLength:
		return fmt.Sprintf("must have a length of at least %d", k.Want)
	case *kind.MaxLength:
		return fmt.Sprintf("must have a length of at most %d", k.Want)
	case *kind.MinItems:
		return fmt.Sprintf("must have at least %d item(s)", k.Want)
	case *kind.MaxItems:
		return fmt.Sprintf("must have at most %d item(s)", k.Want)
	case *kind.UniqueItems:
		return "must not repeat an item"
	case *kind.FalseSchema:
		return "is not allowed"
	case *kind.InvalidJsonValue:
		return "cannot be " + Describe(value)
	}
	return fmt.Sprintf("breaks its schema's %q", cmp.Or(strings.Join(k.KeywordPath(), "/"), "not"))
}
