package executor

import (
	"slices"
	"strings"

	"writ/shared/base/secret"
	"writ/shared/base/value"
	"writ/shared/lang/expr"
	"writ/shared/lang/plan"
)

// conceal takes a call's sensitive arguments, and the values that they were made from, out of a tool's error.
func (t *task) conceal(s plan.Site, args map[string]any, message string) string {
	var values []string
	for name, shown := range t.read.Plan.MaskArgs(s, args) {
		if text, _ := shown.(string); text == plan.Masked {
			values = leaves(values, args[name])
		}
	}
	vars := s.Vars(t.read.World(s.At), s.With)
	for _, ref := range s.With.Refs() {
		if value := vars[ref.Name]; t.read.Plan.RefTaint(s.At.Node, ref).Sensitive {
			if fields, ok := value.(map[string]any); ok && ref.Field != "" {
				value = fields[ref.Field]
			}
			values = leaves(values, value)
		}
	}
	message = secret.ScrubText(message, values)
	// Scrubbing passes over the shortest values, since it could not tell them from words.
	if slices.ContainsFunc(values, func(value string) bool { return value != "" && len(value) < 4 && strings.Contains(message, value) }) {
		return s.Server + "." + s.Tool + " failed, with a message that may hold a sensitive value"
	}
	return message
}

// message evaluates a step's message, without its sensitive parts.
func (t *task) message(p *plan.Place) (string, error) {
	parts := []*expr.Template{p.Message}
	if p.Message.Form() == expr.FormText {
		parts = p.Message.Parts()
	}
	var text strings.Builder
	for _, part := range parts {
		val, err := t.eval(p, part)
		if err != nil {
			return "", err
		}
		if t.read.Plan.TaintOf(p.Node, part).Sensitive {
			val = plan.Masked
		}
		text.WriteString(value.Text(val))
	}
	return text.String(), nil
}

// concealAll withholds the message of an expression that reads a block with anything sensitive in it.
func (t *task) concealAll(inside *plan.Place, message string) string {
	if inside.Parent.Taint.Sensitive || t.read.Plan.RefTaint(inside.Node, expr.Ref{Name: "inputs"}).Sensitive {
		return "an expression over sensitive values failed"
	}
	return message
}

func leaves(found []string, val any) []string {
	switch val := val.(type) {
	case map[string]any:
		for _, field := range val {
			found = leaves(found, field)
		}
	case []any:
		for _, item := range val {
			found = leaves(found, item)
		}
	case nil, bool:
	default:
		found = append(found, value.Text(val))
	}
	return found
}
