package check

import (
	"slices"

	"cel.dev/cel-go/common/ast"

	"writ/shared/lang/expr"
)

// view is what an expression can see from where it stands.
type view struct {
	vars  *binding
	steps *scope // nil where no step can be read
	facts facts
}

type binding struct {
	name  string
	t     *expr.Type
	outer *binding
}

func (v view) with(name string, t *expr.Type) view {
	v.vars = &binding{name, t, v.vars}
	return v
}

func (v view) lookup(name string) (*expr.Type, bool) {
	for b := v.vars; b != nil; b = b.outer {
		if b.name == name {
			return b.t, true
		}
	}
	return nil, false
}

func (v view) names() []string {
	var names []string
	if v.steps != nil {
		names = []string{"steps", "status", "errors"}
	}
	for b := v.vars; b != nil; b = b.outer {
		if b.name != "" && b.name[0] != '@' && b.name[0] != '#' {
			names = append(names, b.name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// given adds what follows from a condition's being true, or false.
func (v view) given(condition *expr.Template, truth bool) view {
	if e := condition.Syntax(); e != nil {
		return v.assuming(e, truth)
	}
	return v
}

func (v view) assuming(e ast.Expr, truth bool) view {
	v.facts = v.facts.with(factsOf(e, truth))
	return v
}
