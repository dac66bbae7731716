package check

import (
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"

	"writ/shared/base/value"
	"writ/shared/lang/catalog"
	"writ/shared/lang/expr"
	"writ/shared/lang/playbook"
)

// safe reports whether every value of a type can be put into code as it is.
func safe(t *expr.Type) bool { return safeWithin(t, 6) }

func safeWithin(t *expr.Type, depth int) bool {
	switch {
	case t == nil || depth == 0 || t.May(expr.KindBytes):
		return false
	case t.Enum != nil:
		return true
	case t.May(expr.KindMap), t.May(expr.KindString) && !t.Constrained:
		return false
	}
	return !t.May(expr.KindList|expr.KindOptional) || safeWithin(t.Item, depth-1)
}

// code keeps data out of the arguments that the registry marks as code.
func (k *checker) code(c *playbook.Call, tool *catalog.Tool, v view) {
	if len(tool.Code) == 0 {
		return
	}
	if c.With.Form() == expr.FormExpression {
		k.faults.Errorf(c.With.Position(), "%q is code, so the arguments of %s.%s must be written out one by one", tool.Code[0], c.Server, c.Tool)
	}
	advice := "wrap it in quote()"
	if tool.ArgumentsType().Field("params") != nil {
		advice = "pass it in params"
	}
	for _, entry := range c.With.Entries() {
		if slices.Contains(tool.Code, entry.Key) {
			k.interpolation(entry.Value, v, entry.Key, advice)
		}
	}
}

func (k *checker) interpolation(t *expr.Template, v view, argument, advice string) {
	if t.Form() == expr.FormExpression {
		// Its other faults were reported when it was fitted to the argument.
		before := len(k.faults)
		got := k.template(t, v)
		broken := len(k.faults) > before
		if k.faults = k.faults[:before]; !safe(got) && !broken {
			k.faults.Errorf(t.Position(), "%q is code, and this value could change what it does; %s, or hold it to an enum, a number or a pattern such as ^[a-z0-9-]+$", argument, advice)
		}
	}
	var open rune
	for _, part := range t.Parts() {
		k.interpolation(part, v, argument, advice)
		if text, ok := part.Constant(); ok && t.Form() == expr.FormText {
			open = openQuote(value.Text(text), open)
		} else if open != 0 && quotes(part.Syntax()) {
			k.faults.Errorf(part.Position(), "quote() adds its own quotes, and protects nothing inside others; take away the %c around it", open)
		}
	}
	for _, entry := range t.Entries() {
		k.interpolation(entry.Value, v, argument, advice)
	}
}

// openQuote gives the quote that is still open after text, if any. It passes
// over comment lines, whose apostrophes open nothing.
func openQuote(text string, open rune) rune {
	for line := range strings.Lines(text) {
		if start := strings.TrimSpace(line); open == 0 && (strings.HasPrefix(start, "#") || strings.HasPrefix(start, "-- ")) {
			continue
		}
		escaped := false
		for _, r := range line {
			switch {
			case escaped:
				escaped = false
			case r == '\\' && open != '\'':
				escaped = true
			case r == open:
				open = 0
			case open == 0 && (r == '\'' || r == '"'):
				open = r
			}
		}
	}
	return open
}

func quotes(e ast.Expr) bool {
	found := false
	if e != nil {
		ast.PostOrderVisit(e, ast.NewExprVisitor(func(e ast.Expr) { found = found || e.AsCall().FunctionName() == "quote" }))
	}
	return found
}
