package check

import (
	"cmp"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"writ/shared/base/value"
	"writ/shared/lang/expr"
	"writ/shared/lang/playbook"
)

// inference types one expression. After a fault it gives nil, so that one slip
// draws one message.
type inference struct {
	*checker
	source *expr.Template
}

func (x inference) errorf(e ast.Expr, format string, args ...any) *expr.Type {
	x.faults.Errorf(x.source.NodePosition(e.ID()), format, args...)
	return nil
}

func (x inference) infer(e ast.Expr, v view) *expr.Type {
	if operand, field, ok := expr.Selection(e); ok {
		return x.selection(e, operand, field, v)
	}
	switch e.Kind() {
	case ast.LiteralKind:
		return &expr.Type{Kinds: kindsOf(e.AsLiteral().Type().(*types.Type)), Constrained: true}
	case ast.IdentKind:
		return x.variable(e, v)
	case ast.CallKind:
		return x.function(e, v)
	case ast.ListKind:
		list := listOf(noItem)
		for i, item := range e.AsList().Elements() {
			t := x.infer(item, v)
			if e.AsList().IsOptional(int32(i)) {
				t = t.Element()
			}
			list.Item = join(list.Item, t)
		}
		return list
	case ast.MapKind:
		return x.mapLiteral(e.AsMap(), v)
	case ast.ComprehensionKind:
		return x.comprehension(e.AsComprehension(), v)
	}
	return x.errorf(e, "there are no message types here; write a map as {'key': value}")
}

var whereDefined = map[string]string{
	"item": "inside a foreach", "index": "inside a foreach or a loop", "previous": "inside a loop",
	"result": "in expect, verify and undo", "error": "in retry.when", "event": "in a trigger's with",
	"steps": "in steps and outputs", "status": "in steps and outputs", "errors": "in steps and outputs",
}

func (x inference) variable(e ast.Expr, v view) *expr.Type {
	name := e.AsIdent()
	if t, ok := v.lookup(name); ok {
		return x.settle(t, name, v)
	}
	inputs, _ := v.lookup("inputs")
	step, _ := v.steps.find(name)
	switch {
	case expr.IsTypeName(name), playbook.ReadsStep(name) && v.steps != nil:
		return nil
	case step != nil:
		return x.errorf(e, "%q is not defined; did you mean steps.%s?", name, name)
	case inputs.Field(name) != nil:
		return x.errorf(e, "%q is not defined; did you mean inputs.%s?", name, name)
	case whereDefined[name] != "":
		return x.errorf(e, "%s exists only %s", name, whereDefined[name])
	case strings.HasPrefix(name, "secret") || name == "env":
		return x.errorf(e, "expressions cannot read secrets or the environment; bind a secret to its server in the registry")
	}
	return x.errorf(e, "%q is not defined%s", name, cmp.Or(value.Suggest(name, v.names()), "; text goes in quotes, and the names here are "+list(v.names())))
}

func (x inference) selection(e, operand ast.Expr, field string, v view) *expr.Type {
	function := e.AsCall().FunctionName()
	optional, test := function == operators.OptSelect || function == operators.OptIndex, e.AsSelect().IsTestOnly()
	var t *expr.Type
	name := operand.AsIdent()
	if _, hidden := v.lookup(name); playbook.ReadsStep(name) && v.steps != nil && !hidden {
		t = map[string]*expr.Type{"status": statusType, "errors": errorType}[name]
		if name == "steps" {
			t = v.steps.read(field)
		}
	} else {
		from := x.infer(operand, v)
		if from.Only(expr.KindOptional) {
			from, optional = from.Item, true
		}
		if !optional && !test {
			x.certain(from, pathOf(operand), v, x.start(operand))
		}
		t = x.field(e, from, pathOf(operand), field)
		if _, inRule := v.lookup("call"); inRule {
			t = x.ruleField(e, t, v, optional || test)
		}
	}
	t = x.settle(t, pathOf(e), v)
	switch {
	case test:
		return boolType
	case optional:
		return optionalOf(t)
	}
	return t
}

// start is where a chain of fields begins.
func (x inference) start(e ast.Expr) expr.Pos {
	if operand, _, ok := expr.Selection(e); ok {
		return x.start(operand)
	}
	return x.source.NodePosition(e.ID())
}

func (x inference) field(e ast.Expr, from *expr.Type, path, name string) *expr.Type {
	path = cmp.Or(path, "this value")
	pos := x.source.NodePosition(e.ID())
	pos.Column++ // past the dot or bracket
	if from == nil {
		return nil
	}
	if !from.May(expr.KindMap) {
		advice := ""
		if from.May(expr.KindList|expr.KindString) && (name == "length" || name == "size" || name == "count") {
			advice = "; use size()"
		} else if from.May(expr.KindList) {
			advice = "; take one item with [0], or each with .map(x, x." + name + ")"
		}
		x.faults.Errorf(pos, "%s is %s, so it has no field %q%s", path, describe(from), name, advice)
		return nil
	}
	if _, known := from.Fields[name]; !known && from.Closed {
		for other := range from.Fields {
			if strings.HasPrefix(other, name+"-") {
				x.faults.Errorf(pos, "a name with a hyphen is read as %s[%q]", path, other)
				return nil
			}
		}
		x.faults.Errorf(pos, "%s has no field %q%s", path, name, hint(name, sortedKeys(from.Fields)))
	}
	return from.Field(name)
}

func (x inference) mapLiteral(m ast.MapExpr, v view) *expr.Type {
	fields, fixed := map[string]*expr.Type{}, true
	for _, entry := range m.Entries() {
		entry := entry.AsMapEntry()
		x.infer(entry.Key(), v)
		t := x.infer(entry.Value(), v)
		if entry.IsOptional() {
			t = t.Element()
		}
		key, ok := entry.Key().AsLiteral().(types.String)
		fields[string(key)], fixed = t, fixed && ok
	}
	if !fixed {
		return mapType
	}
	return record(fields)
}

// anyValue is the type of a map's value under a computed key.
func anyValue(t *expr.Type) *expr.Type {
	if t == nil || !t.Closed && t.Rest == nil {
		return nil
	}
	value := noItem
	if !t.Closed {
		value = t.Rest
	}
	for _, name := range sortedKeys(t.Fields) {
		value = join(value, t.Fields[name])
	}
	return itemOf(listOf(value))
}

func (x inference) comprehension(c ast.ComprehensionExpr, v view) *expr.Type {
	over := x.infer(c.IterRange(), v)
	x.certain(over, pathOf(c.IterRange()), v, x.start(c.IterRange()))
	var first, second *expr.Type
	switch {
	case over.Only(expr.KindList) && c.HasIterVar2():
		first, second = intType, itemOf(over)
	case over.Only(expr.KindList):
		first = itemOf(over)
	case over.Only(expr.KindMap):
		second = anyValue(over)
	case !over.May(expr.KindList | expr.KindMap):
		x.errorf(c.IterRange(), "only a list or a map has items, and this is %s", describe(over))
	}
	sum := x.infer(c.AccuInit(), v)
	inside := v.with(c.AccuVar(), sum).with(c.IterVar(), first).with(c.IterVar2(), second)
	return x.infer(c.Result(), v.with(c.AccuVar(), expr.Union(sum, x.infer(c.LoopStep(), inside))))
}
