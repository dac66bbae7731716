package expr

import (
	"math"
	"math/big"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// replacements stand in for CEL's operators, which cannot be overloaded. They
// mix integers with decimals, and see an Unknown deep inside a list or map,
// which CEL would take for a value that equals nothing.
var replacements = map[string]func(a, b ref.Val) ref.Val{
	operators.Add: arithmetic("+", traits.AdderType, (*big.Int).Add,
		func(a, b ref.Val) ref.Val { return a.(traits.Adder).Add(b) }),
	operators.Subtract: arithmetic("-", traits.SubtractorType, (*big.Int).Sub,
		func(a, b ref.Val) ref.Val { return a.(traits.Subtractor).Subtract(b) }),
	operators.Multiply: arithmetic("*", traits.MultiplierType, (*big.Int).Mul,
		func(a, b ref.Val) ref.Val { return a.(traits.Multiplier).Multiply(b) }),
	operators.Divide: arithmetic("/", traits.DividerType, (*big.Int).Quo,
		func(a, b ref.Val) ref.Val { return a.(traits.Divider).Divide(b) }),
	operators.Modulo: arithmetic("%", traits.DividerType, (*big.Int).Rem, modulo),
	operators.Equals: equal,
	operators.NotEquals: func(a, b ref.Val) ref.Val {
		same := equal(a, b)
		if known, ok := same.(types.Bool); ok {
			return !known
		}
		return same
	},
	operators.In: within,
}

// No identifier can be spelt with these, so only plan can call them.
const (
	replaced    = "@writ"
	wholeFunc   = "@whole"
	orderedFunc = "@ordered"
	filledFunc  = "@filled"
)

func operatorFunctions() []cel.EnvOption {
	options := []cel.EnvOption{
		unary(wholeFunc, cel.DynType, whole), unary(orderedFunc, cel.DynType, ordered), unary(filledFunc, cel.DynType, filled),
	}
	for name, f := range replacements {
		options = append(options, cel.Function(replaced+name,
			cel.Overload(replaced+name, []*cel.Type{cel.DynType, cel.DynType}, cel.DynType, cel.BinaryBinding(f))))
	}
	return options
}

func arithmetic(sign string, trait int, wide func(z, a, b *big.Int) *big.Int, apply func(a, b ref.Val) ref.Val) func(a, b ref.Val) ref.Val {
	return func(a, b ref.Val) ref.Val {
		if isNumber(a) && isNumber(b) {
			if (sign == "/" || sign == "%") && b.Equal(types.IntZero) == types.True {
				return types.NewErr("division by zero")
			}
			switch {
			case a.Type() == types.DoubleType || b.Type() == types.DoubleType:
				a, b = a.ConvertToType(types.DoubleType), b.ConvertToType(types.DoubleType)
			case a.Type() != b.Type():
				return narrow(wide(new(big.Int), widen(a), widen(b)))
			}
		}
		if a.Type().HasTrait(trait) {
			out := apply(a, b)
			if fault, ok := out.(*types.Err); !ok || !strings.HasPrefix(fault.Error(), "no such overload") {
				return out
			}
		}
		return types.NewErr("cannot compute %s %s %s", typeName(a), sign, typeName(b))
	}
}

func typeName(v ref.Val) string {
	return strings.ToLower(strings.TrimSuffix(strings.TrimPrefix(v.Type().TypeName(), "google.protobuf."), "_type"))
}

func isNumber(v ref.Val) bool {
	switch v.(type) {
	case types.Int, types.Uint, types.Double:
		return true
	}
	return false
}

func widen(v ref.Val) *big.Int {
	if n, ok := v.(types.Uint); ok {
		return new(big.Int).SetUint64(uint64(n))
	}
	return big.NewInt(int64(v.(types.Int)))
}

func narrow(n *big.Int) ref.Val {
	switch {
	case n.IsInt64():
		return types.Int(n.Int64())
	case n.IsUint64():
		return types.Uint(n.Uint64())
	}
	return types.NewErr("integer overflow")
}

func modulo(a, b ref.Val) ref.Val {
	if x, ok := a.(traits.Modder); ok {
		return x.Modulo(b)
	}
	if y, ok := b.(types.Double); ok {
		return types.Double(math.Mod(float64(a.(types.Double)), float64(y)))
	}
	return types.NoSuchOverloadErr()
}

func isNested(v ref.Val) bool {
	switch v.(type) {
	case traits.Iterable, *types.Optional:
		return true
	}
	return false
}

func equal(a, b ref.Val) ref.Val {
	if isNested(a) && isNested(b) {
		if x, ok := a.(traits.Sizer); ok && a.Type() == b.Type() && x.Size() != b.(traits.Sizer).Size() {
			return types.False
		}
		for _, side := range []ref.Val{a, b} {
			if v := whole(side); types.IsUnknownOrError(v) {
				return v
			}
		}
	}
	return types.Equal(a, b)
}

func within(item, container ref.Val) ref.Val {
	switch container := container.(type) {
	case traits.Mapper:
		return container.Contains(item)
	case traits.Lister:
		var answer ref.Val = types.False
		for it := container.Iterator(); it.HasNext() == types.True; {
			same := it.Next()
			if !types.IsUnknown(same) {
				same = equal(item, same)
			}
			if same == types.True {
				return same
			}
			if same != types.False {
				answer = same
			}
		}
		return answer
	}
	return types.NewErr("`in` needs a list or a map on its right, not %s; for text, use contains()", typeName(container))
}

// filled makes .? take null for absence. In JSON the two mean the same, and a
// skipped step and an input that was not given are both null.
func filled(v ref.Val) ref.Val {
	if optional, ok := v.(*types.Optional); ok && optional.HasValue() && optional.GetValue().Type() == types.NullType {
		return types.OptionalNone
	}
	return v
}

// ordered makes a comprehension visit a map's keys in order, so that an
// expression gives the same list in a plan, in its run and after a restart.
func ordered(v ref.Val) ref.Val {
	if m, ok := v.(traits.Mapper); ok {
		return orderedMap{m}
	}
	return v
}

type orderedMap struct{ traits.Mapper }

func (m orderedMap) Iterator() traits.Iterator {
	keys := collect(m.Mapper)
	slices.SortFunc(keys, func(a, b ref.Val) int {
		if key, ok := a.(traits.Comparer); ok {
			if order, ok := key.Compare(b).(types.Int); ok {
				return int(order)
			}
		}
		return strings.Compare(a.Type().TypeName(), b.Type().TypeName())
	})
	return types.NewRefValList(adapter{}, keys).Iterator()
}
