package check

import (
	"regexp"
	"strings"

	"writ/shared/lang/expr"
)

var (
	barePath    = regexp.MustCompile(`^(?:inputs|steps)\.[A-Za-z_][\w.]*$`)
	otherBraces = regexp.MustCompile(`(?:\{\{|\$\{) *((?:inputs|steps)\.[A-Za-z_][\w.]*) *\}`)
)

// forgottenBraces warns of text that names an input or a step that is really there.
func (k *checker) forgottenBraces(value any, pos expr.Pos, v view) {
	path, _ := value.(string)
	if !strings.Contains(path, "inputs.") && !strings.Contains(path, "steps.") {
		return
	}
	if found := otherBraces.FindStringSubmatch(path); found != nil {
		path = found[1]
	}
	if !barePath.MatchString(path) {
		return
	}
	names := strings.Split(path, ".")
	inputs, _ := v.lookup("inputs")
	if step, _ := v.steps.find(names[1]); names[0] == "steps" && step != nil || names[0] == "inputs" && inputs.Field(names[1]) != nil {
		k.faults.Warnf(pos, "this is plain text; for the value, write ${{ %s }}", path)
	}
}

// nullInput warns of an input that may be null, given where null will not do.
func (k *checker) nullInput(t *expr.Template, v view, got, want *expr.Type, what string) {
	path := pathOf(t.Syntax())
	name, isInput := strings.CutPrefix(path, "inputs.")
	if isInput && t.Syntax().AsSelect().FieldName() == name && got != nil && got.May(expr.KindNull) && !want.May(expr.KindNull) &&
		!v.facts[fact{claim: present, subject: path}] {
		k.faults.Warnf(t.Position(), "%s may be null, and %s may not; write inputs.?%s to leave it out when it is", path, what, name)
	}
}
