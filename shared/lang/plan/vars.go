package plan

import (
	"fmt"

	"writ/shared/base/value"
	"writ/shared/lang/expr"
	"writ/shared/lang/playbook"
)

// Statuses of a step.
const (
	Pending   = "pending"
	Running   = "running"
	Waiting   = "waiting"
	Succeeded = "succeeded"
	Skipped   = "skipped"
	Failed    = "failed"
	Unknown   = "unknown"
	Undone    = "undone"
)

// later is the status of a step that a preview cannot see the end of.
const later = "later"

// World is what is known of a run.
type World interface {
	// Status is Succeeded, Skipped, Failed or, for a step that is not over, Pending.
	Status(p *Place) string
	// Result is nil unless the step succeeded, and Error empty unless it failed.
	Result(p *Place) any
	Error(p *Place) string
	// Began gives what a step chose as it began: the branch of a switch, and
	// the list of a foreach or the inputs of a playbook.
	Began(p *Place) (branch int, value any, began bool)
	// RunVars is the variable "run".
	RunVars() map[string]any
}

// Vars gathers the variables that the templates read at a place, and no others.
func Vars(w World, at *Place, templates ...*expr.Template) expr.Vars {
	vars := expr.Vars{}
	for _, t := range templates {
		for _, ref := range t.Refs() {
			switch ref.Name {
			case "steps", "status", "errors":
				steps, _ := vars[ref.Name].(map[string]any)
				if steps == nil {
					steps = map[string]any{}
					vars[ref.Name] = steps
				}
				if n := at.find(ref.Field); n != nil {
					steps[ref.Field] = stepVar(w, at.Around(n.Parent).Child(n), ref.Name)
					if undo := at.undoInView(); undo != nil && undo.Reverses == n && ref.Name == "steps" {
						steps[ref.Field] = at.Around(undo).reversedResult
					}
				}
			case "result":
				if undo := at.undoInView(); undo != nil {
					vars[ref.Name] = at.Around(undo).reversedResult
				}
			case "inputs":
				_, vars[ref.Name], _ = w.Began(at.PlaybookAround())
			case "item", "index", "previous":
				vars[ref.Name] = passVar(w, at, ref.Name)
			case "run":
				vars[ref.Name] = w.RunVars()
			}
		}
	}
	return vars
}

func stepVar(w World, p *Place, name string) any {
	status := w.Status(p)
	switch {
	case status == later:
		return value.Unknown{}
	case name == "status":
		return status
	case name == "steps":
		return w.Result(p)
	case status == Failed:
		return w.Error(p)
	}
	return nil
}

func passVar(w World, at *Place, name string) any {
	match := map[string]func(*Node) bool{"item": passOf(playbook.KindForeach), "previous": passOf(playbook.KindLoop), "index": isPass}[name]
	pass := at.Around(at.enclosing(match))
	switch {
	case pass == nil:
		return nil
	case pass.Number == AnyPass:
		return value.Unknown{}
	case name == "index":
		return int64(pass.Number)
	case name == "previous" && pass.Number > 0:
		return stepVar(w, pass.Outer.PassAt(pass.Number-1), "steps")
	}
	_, value, _ := w.Began(pass.Outer)
	if list, _ := value.([]any); pass.Number < len(list) {
		return list[pass.Number]
	}
	return nil
}

// Eval evaluates a template at a place.
func Eval(w World, at *Place, t *expr.Template) (any, error) {
	value, err := t.Eval(Vars(w, at, t))
	return value, at.Withhold(t, err)
}

// Withhold replaces the error of one of the step's expressions, if it could quote a sensitive value.
func (n *Node) Withhold(t *expr.Template, err error) error {
	if err == nil || !n.discreet {
		return err
	}
	return fmt.Errorf("%s: an expression over sensitive values failed", t.Position())
}

// Holds evaluates a condition at a place.
func Holds(w World, at *Place, t *expr.Template) (holds, known bool, err error) {
	if t == nil {
		return true, true, nil
	}
	holds, known, err = t.Holds(Vars(w, at, t))
	return holds, known, at.Withhold(t, err)
}
