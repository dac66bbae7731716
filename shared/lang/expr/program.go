package expr

import (
	"errors"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"
)

// MaxCost bounds one evaluation. A unit is about one operation, one item that
// a function handles, or 16 bytes of text.
const MaxCost = 10_000_000

const maxText = 64 << 20

var errTooCostly = errors.New("the expression does too much work (the limit is 10 million operations); avoid a loop inside a loop, or let the tool filter")

// shallow functions never look inside the items of a list or map.
var shallow = map[string]bool{
	"size": true, "type": true, "dyn": true, "first": true, "last": true, "slice": true, "chunk": true,
	"or": true, "orValue": true, "hasValue": true, "value": true, "optional.of": true, "cel.@mapInsert": true,
}

func isOperator(name string) bool {
	_, found := operators.FindReverse(name)
	return found || name == operators.Conditional || name == operators.NotStrictlyFalse ||
		name == operators.Index || name == operators.OptIndex || name == operators.OptSelect
}

// plan builds the program of a parsed expression, with Writ's operators in
// place of CEL's and a guard against nested Unknowns before each function.
func plan(parsed *ast.AST) (cel.Program, error) {
	tree := ast.Copy(parsed)
	factory, lastID, metered := ast.NewExprFactory(), ast.MaxID(tree), false
	wrap := func(function string, e ast.Expr) {
		lastID++
		inner := factory.NewUnspecifiedExpr(lastID)
		inner.SetKindCase(e)
		e.SetKindCase(factory.NewCall(e.ID(), function, inner))
	}
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		switch e.Kind() {
		case ast.ComprehensionKind:
			metered = true
			wrap(orderedFunc, e.AsComprehension().IterRange())
		case ast.CallKind:
			name, args, _ := Operands(e.AsCall())
			switch {
			case name == operators.OptSelect || name == operators.OptIndex:
				wrap(filledFunc, e)
			case replacements[name] != nil:
				metered = metered || name == operators.Add
				// A macro's "@result + [x]" appends in place only as CEL wrote it.
				if !strings.HasPrefix(args[0].AsIdent(), "@") || name != operators.Add {
					e.SetKindCase(factory.NewCall(e.ID(), replaced+name, args...))
				}
			case !shallow[name] && !isOperator(name):
				metered = true
				for _, arg := range args {
					if arg.Kind() != ast.LiteralKind {
						wrap(wholeFunc, arg)
					}
				}
				if estimates[name] != nil {
					e.SetKindCase(factory.NewCall(e.ID(), bounded+name, factory.NewList(e.ID(), args, nil)))
				}
			}
		}
	}))
	options := []cel.ProgramOption{cel.OptimizeRegex(interpreter.MatchesRegexOptimization)}
	if metered {
		options = append(options, cel.CostTracking(meter{}), cel.CostLimit(MaxCost))
	}
	return runtime().PlanProgram(tree, options...)
}

// meter prices calls by the size of what they handle. CEL's own prices go by
// overload, which a program that was not type-checked does not know.
type meter struct{}

func (meter) CallCost(function, _ string, args []ref.Val, result ref.Val) *uint64 {
	cost := uint64(1)
	switch function {
	case operators.Add, orderedFunc, filledFunc:
	case replaced + operators.In:
		if _, ok := args[1].(traits.Lister); ok {
			cost += weight(args[1]) / 16
		}
	case replaced + operators.Equals, replaced + operators.NotEquals:
		cost += min(weight(args[0]), weight(args[1]))
	default:
		if name, ok := strings.CutPrefix(function, bounded); ok && !types.IsUnknownOrError(args[0]) {
			cost += estimate(name, collect(args[0].(traits.Lister)))
		}
		if !shallow[function] && !isOperator(function) || function == "chunk" || function == "slice" {
			cost += weight(result)
		}
	}
	if cost == 1 {
		return &unitCost
	}
	return new(cost)
}

var unitCost = uint64(1)

func weight(v ref.Val) uint64 {
	switch v := v.(type) {
	case types.String:
		return uint64(len(v)) / 16
	case types.Bytes:
		return uint64(len(v)) / 16
	case traits.Sizer:
		n, _ := v.Size().(types.Int)
		return uint64(n)
	}
	return 0
}

func (x *expression) eval(vars Vars) (any, error) {
	program, err := x.program()
	if err != nil {
		return nil, err
	}
	if vars == nil {
		vars = Vars{}
	}
	out, _, err := program.Eval(map[string]any(vars))
	if err != nil {
		if _, ok := errors.AsType[interpreter.EvalCancelledError](err); ok {
			return nil, errTooCostly
		}
		return nil, plainly(err)
	}
	return fromCEL(out)
}

// plainly rewords the errors of CEL that people meet most.
func plainly(err error) error {
	message := err.Error()
	if key, ok := strings.CutPrefix(message, "no such key: "); ok {
		return errors.New("no such key: " + key + " (the value is null or lacks it; test with has(), or read it with .?)")
	}
	if name, ok := strings.CutPrefix(message, "no such attribute(s): "); ok {
		return errors.New(name + " is not defined here")
	}
	if rest, ok := strings.CutPrefix(message, "no such overload"); ok {
		return errors.New("an operator or function was given a value of the wrong type" + rest)
	}
	return err
}
