package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"writ/shared/lang/expr"
)

// facts are what the conditions in force make certain. They are never changed.
type facts map[fact]bool

type fact struct {
	claim   claim
	subject string // an expression's text, or a path such as steps.a
	value   string
}

type claim int

const (
	isTrue claim = iota
	isFalse
	present // the path is not null
	equals  // the path is this string
	differs // the path is not this string
	tested  // a condition depends on the path
)

func (f facts) with(more facts) facts {
	if len(f) == 0 {
		return more
	}
	for claim := range more {
		if !f[claim] {
			both := maps.Clone(f)
			maps.Copy(both, more)
			return both
		}
	}
	return f
}

// pathOf spells a chain of fields from a variable, or gives "".
func pathOf(e ast.Expr) string {
	if e == nil {
		return ""
	}
	if operand, field, ok := expr.Selection(e); ok {
		if path := pathOf(operand); path != "" {
			return path + "." + field
		}
		return ""
	}
	return e.AsIdent()
}

// spell gives two expressions the same text if they differ only in layout, or
// in an outermost != for ==.
func spell(whole ast.Expr) string {
	var text strings.Builder
	ast.PreOrderVisit(whole, ast.NewExprVisitor(func(e ast.Expr) {
		switch e.Kind() {
		case ast.LiteralKind:
			fmt.Fprintf(&text, "%#v ", e.AsLiteral())
		case ast.SelectKind:
			fmt.Fprintf(&text, ".%s,%t ", e.AsSelect().FieldName(), e.AsSelect().IsTestOnly())
		case ast.CallKind:
			name := e.AsCall().FunctionName()
			if name == operators.NotEquals && e.ID() == whole.ID() {
				name = operators.Equals
			}
			fmt.Fprintf(&text, "%s(%d ", name, len(e.AsCall().Args()))
		default:
			fmt.Fprintf(&text, "%d%s ", e.Kind(), e.AsIdent())
		}
	}))
	return text.String()
}

func atom(e ast.Expr, truth bool) fact {
	if truth == (e.AsCall().FunctionName() == operators.NotEquals) {
		return fact{claim: isFalse, subject: spell(e)}
	}
	return fact{claim: isTrue, subject: spell(e)}
}

// factsOf gives what follows from e's having a truth value.
func factsOf(e ast.Expr, truth bool) facts {
	call := e.AsCall()
	switch name := call.FunctionName(); name {
	case operators.LogicalNot:
		return factsOf(call.Args()[0], !truth)
	case operators.LogicalAnd, operators.LogicalOr:
		a, b := factsOf(call.Args()[0], truth), factsOf(call.Args()[1], truth)
		if truth == (name == operators.LogicalAnd) {
			return a.with(b)
		}
		either := facts{atom(e, truth): true}
		for claim := range a {
			if b[claim] {
				either[claim] = true
			}
		}
		return either
	}
	found := facts{atom(e, truth): true}
	found.compared(e, truth)
	// Whoever tests with has(), .? or index has thought of the null; take their word.
	ast.PostOrderVisit(e, ast.NewExprVisitor(func(inner ast.Expr) {
		path := pathOf(inner)
		found[fact{claim: tested, subject: path}] = true
		optional := inner.AsCall().FunctionName() == operators.OptSelect || inner.AsCall().FunctionName() == operators.OptIndex
		if optional || inner.AsSelect().IsTestOnly() && truth {
			found.present(path)
		} else if path == "index" {
			found.present("previous")
		}
	}))
	return found
}

func (f facts) present(path string) {
	for ; path != ""; path = path[:max(0, strings.LastIndex(path, "."))] {
		f[fact{claim: present, subject: path}] = true
	}
}

// compared adds what follows from comparing a path with a literal.
func (f facts) compared(e ast.Expr, truth bool) {
	name, args := e.AsCall().FunctionName(), e.AsCall().Args()
	if name == operators.In && truth {
		if key, ok := args[0].AsLiteral().(types.String); ok && pathOf(args[1]) != "" {
			f.present(pathOf(args[1]) + "." + string(key))
		}
	}
	if name == operators.In && args[1].Kind() == ast.ListKind {
		for _, status := range statusType.Enum {
			listed := slices.ContainsFunc(args[1].AsList().Elements(), func(e ast.Expr) bool { return e.AsLiteral() == types.String(status.(string)) })
			if listed != truth {
				f[fact{differs, pathOf(args[0]), status.(string)}] = true
			}
		}
	}
	if name != operators.Equals && name != operators.NotEquals {
		return
	}
	same := truth == (name == operators.Equals)
	for i, side := range args {
		path := pathOf(args[1-i])
		switch literal := side.AsLiteral().(type) {
		case types.Null:
			if id, ok := strings.CutPrefix(path, "errors."); ok && same {
				f[fact{differs, "status." + id, "failed"}] = true
			} else if !same {
				f.present(path)
			}
		case types.String:
			if same {
				f[fact{equals, path, string(literal)}] = true
			} else {
				f[fact{differs, path, string(literal)}] = true
			}
		}
	}
}

// imply reports whether the facts give e this truth value.
func (f facts) imply(e ast.Expr, truth bool) bool {
	if e == nil {
		return true // the condition could not be read, which has been said
	}
	call := e.AsCall()
	switch name := call.FunctionName(); {
	case name == operators.LogicalNot:
		return f.imply(call.Args()[0], !truth)
	case name != operators.LogicalAnd && name != operators.LogicalOr:
		return f[atom(e, truth)]
	case truth == (name == operators.LogicalAnd):
		return f.imply(call.Args()[0], truth) && f.imply(call.Args()[1], truth)
	}
	return f[atom(e, truth)] || f.imply(call.Args()[0], truth) || f.imply(call.Args()[1], truth)
}
