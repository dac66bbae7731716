package expr

import (
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/functions"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

const bounded = "@bounded."

// estimates price, beforehand, the functions whose work is the product of their
// arguments' sizes. CEL's meter reads only after a call, which for these may be
// after memory has run out.
var estimates = map[string]func(a, b, c ref.Val) uint64{
	"replace": func(text, old, with ref.Val) uint64 {
		s, _ := text.(types.String)
		sub, _ := old.(types.String)
		return uint64(strings.Count(string(s), string(sub))) * weight(with)
	},
	"regex.replace":   func(text, _, with ref.Val) uint64 { return weight(text) * 16 * weight(with) },
	"join":            func(list, separator, _ ref.Val) uint64 { return weight(list) * weight(separator) },
	"distinct":        func(list, _, _ ref.Val) uint64 { return pairs(list, list, nil) / 2 },
	"sets.contains":   pairs,
	"sets.intersects": pairs,
	"sets.equivalent": pairs,
}

func pairs(a, b, _ ref.Val) uint64 { return weight(a) * weight(b) / 16 }

func estimate(name string, args []ref.Val) uint64 {
	var three [3]ref.Val
	copy(three[:], args)
	return estimates[name](three[0], three[1], three[2])
}

// boundedFunctions wraps each estimated function in one that takes its arguments as a list.
func boundedFunctions() []cel.EnvOption {
	var options []cel.EnvOption
	for name := range estimates {
		bindings := must(Functions()[name].Bindings())
		f := bindings[slices.IndexFunc(bindings, func(o *functions.Overload) bool { return o.Operator == name })]
		options = append(options, unary(bounded+name, cel.DynType, func(list ref.Val) ref.Val {
			switch args := collect(list.(traits.Lister)); {
			case estimate(name, args) > MaxCost:
				return types.WrapErr(errTooCostly)
			case len(args) == 1 && f.Unary != nil:
				return f.Unary(args[0])
			case len(args) == 2 && f.Binary != nil:
				return f.Binary(args[0], args[1])
			case f.Function != nil:
				return f.Function(args...)
			}
			return types.NoSuchOverloadErr()
		}))
	}
	return options
}
