package expr

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/parser"
	lru "github.com/hashicorp/golang-lru/v2"

	"writ/shared/base/value"
)

// MaxExpression is the length of the longest expression, in bytes.
const MaxExpression = 16 << 10

// expression is what all templates of one source share.
type expression struct {
	tree    *ast.AST
	uses    []use
	program func() (cel.Program, error)
}

type use struct {
	name, field string
	id          int64
}

type syntaxFault struct {
	offset  int
	message string
}

// The cache is bounded because a server also parses the plans that models write.
var expressions = must(lru.New[string, *expression](20_000))

// The Pratt parser is many times faster than cel-go's default, ANTLR.
var grammar = sync.OnceValue(func() *parser.Parser {
	return must(parser.NewParser(parser.EnablePrattParser(true), parser.EnableOptionalSyntax(true),
		parser.Macros(environment().Macros()...), parser.ErrorReportingLimit(1)))
})

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func compile(source string) (*expression, *syntaxFault) {
	if code, ok := expressions.Get(source); ok {
		return code, nil
	}
	if len(source) > MaxExpression {
		return nil, &syntaxFault{0, fmt.Sprintf("an expression is at most %d KiB long; split it over set steps", MaxExpression>>10)}
	}
	text := common.NewTextSource(source)
	tree, faults := grammar().Parse(text)
	if all := faults.GetErrors(); len(all) > 0 {
		offset, _ := text.LocationOffset(all[0].Location)
		message := strings.TrimPrefix(all[0].Message, "Syntax error: ")
		return nil, &syntaxFault{byteOffset(source, int(offset)), fmt.Sprintf("cannot read `%s`: %s", value.Excerpt(source), message)}
	}
	code := &expression{tree: tree}
	code.findUses(tree.Expr(), nil)
	code.program = sync.OnceValues(func() (cel.Program, error) { return plan(tree) })
	expressions.Add(source, code)
	return code, nil
}

func byteOffset(text string, runes int) int {
	for offset := range text {
		if runes--; runes < 0 {
			return offset
		}
	}
	return len(text)
}

// Syntax gives the parsed form of an expression, which must not be changed,
// or nil for a template of another form.
func (t *Template) Syntax() ast.Expr {
	if t.Form() != FormExpression {
		return nil
	}
	return t.code.tree.Expr()
}

// NodePosition says where a node of Syntax was written.
func (t *Template) NodePosition(id int64) Pos {
	span, _ := t.code.tree.SourceInfo().GetOffsetRange(id)
	return t.at(byteOffset(t.source, int(span.Start)))
}

// Selection takes apart a.b, a.?b, a["b"], a[?"b"] and has(a.b).
func Selection(e ast.Expr) (operand ast.Expr, field string, ok bool) {
	switch e.Kind() {
	case ast.SelectKind:
		return e.AsSelect().Operand(), e.AsSelect().FieldName(), true
	case ast.CallKind:
		switch call := e.AsCall(); call.FunctionName() {
		case operators.Index, operators.OptIndex, operators.OptSelect:
			key, ok := call.Args()[1].AsLiteral().(types.String)
			return call.Args()[0], string(key), ok
		}
	}
	return nil, "", false
}

// Operands gives a call's full name, such as math.ceil, and its arguments,
// led by the receiver if it is a method.
func Operands(call ast.CallExpr) (name string, args []ast.Expr, method bool) {
	name = call.FunctionName()
	if !call.IsMemberFunction() {
		return name, call.Args(), false
	}
	if space := call.Target().AsIdent(); space != "" && environment().HasFunction(space+"."+name) {
		return space + "." + name, call.Args(), false
	}
	return name, append([]ast.Expr{call.Target()}, call.Args()...), true
}

// IsTypeName reports whether an identifier is one of CEL's types, as in type(x) == string.
func IsTypeName(name string) bool {
	switch name {
	case "bool", "bytes", "double", "int", "list", "map", "null_type", "optional_type", "string", "type", "uint":
		return true
	}
	return false
}

func (x *expression) findUses(e ast.Expr, bound []string) {
	ident, field := e, ""
	if operand, name, ok := Selection(e); ok {
		if ident, field = operand, name; ident.Kind() != ast.IdentKind {
			x.findUses(operand, bound)
			return
		}
	}
	var inner []ast.Expr
	switch ident.Kind() {
	case ast.IdentKind:
		// A leading dot reaches past a comprehension's variable of the same name.
		if name := ident.AsIdent(); !slices.Contains(bound, name) && !IsTypeName(name) {
			x.uses = append(x.uses, use{strings.TrimPrefix(name, "."), field, ident.ID()})
		}
	case ast.CallKind:
		_, inner, _ = Operands(e.AsCall())
	case ast.ListKind:
		inner = e.AsList().Elements()
	case ast.MapKind:
		for _, entry := range e.AsMap().Entries() {
			inner = append(inner, entry.AsMapEntry().Key(), entry.AsMapEntry().Value())
		}
	case ast.ComprehensionKind:
		loop := e.AsComprehension()
		x.findUses(loop.IterRange(), bound)
		x.findUses(loop.AccuInit(), bound)
		bound = append(slices.Clip(bound), loop.IterVar(), loop.IterVar2(), loop.AccuVar())
		inner = []ast.Expr{loop.LoopCondition(), loop.LoopStep(), loop.Result()}
	}
	for _, child := range inner {
		x.findUses(child, bound)
	}
}
