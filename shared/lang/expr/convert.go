package expr

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"time"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"writ/shared/base/value"
)

// adapter shows values to CEL as it reaches them, without copying.
type adapter struct{}

var celUnknown = types.NewUnknown(0, types.NewAttributeTrail("later"))

func (a adapter) NativeToValue(v any) ref.Val {
	switch v := v.(type) {
	case string:
		return types.String(v)
	case int64:
		return types.Int(v)
	case map[string]any:
		return types.NewStringInterfaceMap(a, v)
	case Vars:
		return types.NewStringInterfaceMap(a, v)
	case []any:
		return types.NewList(a, v)
	case value.Unknown:
		return celUnknown
	}
	return types.DefaultTypeAdapter.NativeToValue(v)
}

// absent is an empty optional, on its way out of an expression.
type absent struct{}

// walk bounds a pass over a value, which can be far larger than the work that
// built it when its parts are shared.
type walk struct{ cost int }

func (w *walk) visit(v any) bool {
	w.cost++
	switch v := v.(type) {
	case string:
		w.cost += len(v) / 16
	case types.String:
		w.cost += len(v) / 16
	}
	return w.cost <= MaxCost
}

// isValue reports whether v is already in the form that leaves this package.
// An Unknown passes only if unknowns is set.
func (w *walk) isValue(v any, unknowns bool) bool {
	if !w.visit(v) {
		return false
	}
	switch v := v.(type) {
	case nil, bool, int64, float64, string:
	case value.Unknown:
		return unknowns
	case []any:
		for _, item := range v {
			if !w.isValue(item, unknowns) {
				return false
			}
		}
	case map[string]any:
		for _, item := range v {
			if !w.isValue(item, unknowns) {
				return false
			}
		}
	default:
		return false
	}
	return true
}

// whole gives v, or an unknown if v holds one at any depth.
func whole(v ref.Val) ref.Val {
	var w walk
	switch known := w.known(v); {
	case w.cost > MaxCost:
		return types.WrapErr(errTooCostly)
	case !known:
		return celUnknown
	}
	return v
}

func (w *walk) known(v ref.Val) bool {
	if !w.visit(v) {
		return false
	}
	switch v := v.(type) {
	case *types.Unknown:
		return false
	case *types.Optional:
		return !v.HasValue() || w.known(v.GetValue())
	case traits.Iterable:
		if w.isValue(v.(ref.Val).Value(), false) {
			return true
		}
		m, isMap := v.(traits.Mapper)
		for it := v.Iterator(); it.HasNext() == types.True; {
			item := it.Next()
			if isMap {
				item = m.Get(item)
			}
			if !w.known(item) {
				return false
			}
		}
	}
	return true
}

func fromCEL(v ref.Val) (any, error) { return new(walk).convert(v) }

func (w *walk) convert(v ref.Val) (any, error) {
	if !w.visit(v) {
		return nil, errTooCostly
	}
	switch v := v.(type) {
	case types.String, types.Int, types.Bool:
		return v.Value(), nil
	case types.Null:
		return nil, nil
	case types.Uint:
		if v <= math.MaxInt64 {
			return int64(v), nil
		}
		return uint64(v), nil
	case types.Double:
		if f := float64(v); math.IsNaN(f) || math.IsInf(f, 0) {
			return nil, errors.New("the result is not a finite number")
		}
		return float64(v), nil
	case types.Bytes:
		return base64.StdEncoding.EncodeToString(v), nil
	case types.Timestamp:
		return v.UTC().Format(time.RFC3339Nano), nil
	case types.Duration:
		return value.Text(v.Seconds()) + "s", nil
	case *types.Unknown:
		return value.Unknown{}, nil
	case *types.Err:
		return nil, v
	case *types.Optional:
		if !v.HasValue() {
			return absent{}, nil
		}
		return w.convert(v.GetValue())
	case *types.Type:
		return v.TypeName(), nil
	case traits.Mapper:
		return w.convertMap(v)
	case traits.Lister:
		return w.convertList(v)
	}
	return nil, fmt.Errorf("a %s cannot be a result", typeName(v))
}

func (w *walk) convertList(v traits.Lister) (any, error) {
	if native, ok := v.Value().([]any); ok && native != nil && w.isValue(native, true) {
		return native, nil
	}
	list := make([]any, 0, min(weight(v), 1024))
	for it := v.Iterator(); it.HasNext() == types.True; {
		item, err := w.convert(it.Next())
		if err != nil {
			return nil, err
		}
		if _, skip := item.(absent); !skip {
			list = append(list, item)
		}
	}
	return list, nil
}

func (w *walk) convertMap(v traits.Mapper) (any, error) {
	if native, ok := v.Value().(map[string]any); ok && native != nil && w.isValue(native, true) {
		return native, nil
	}
	m := make(map[string]any, weight(v))
	for it := v.Iterator(); it.HasNext() == types.True; {
		key := it.Next()
		item, err := w.convert(v.Get(key))
		if err != nil {
			return nil, err
		}
		if _, skip := item.(absent); !skip {
			m[value.Text(key.Value())] = item
		}
	}
	return m, nil
}
