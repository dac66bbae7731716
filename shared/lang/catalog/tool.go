package catalog

import (
	"fmt"
	"sync"

	"writ/shared/base/value"
	"writ/shared/lang/expr"
)

// EffectOf gives the effect of a call with these arguments. It is Destroy when
// the tool's expression fails or gives anything but an effect; known is false
// only when the answer depends on an argument that is known later.
func (t *Tool) EffectOf(args map[string]any) (e Effect, known bool) {
	e = t.Effect
	if t.EffectBy != nil {
		v, _ := t.EffectBy.Eval(expr.Vars{"args": args})
		if !value.Known(v) {
			return Destroy, false
		}
		name, _ := v.(string)
		e = Effect(name)
	}
	if e != Read && e != Write {
		return Destroy, true
	}
	return e, true
}

// lazySchema compiles on first use: most of a catalog's tools are never called.
type lazySchema struct {
	once   sync.Once
	schema *value.Schema
	err    error
}

func (l *lazySchema) get(schema map[string]any) (*value.Schema, error) {
	l.once.Do(func() { l.schema, l.err = value.CompileSchema(schema) })
	return l.schema, l.err
}

// Arguments gives the compiled input schema.
func (t *Tool) Arguments() (*value.Schema, error) {
	schema, err := t.input.get(t.InputSchema)
	if err != nil {
		return nil, fmt.Errorf("the input schema of %s is %w", t.Name, err)
	}
	return schema, nil
}

// CheckArgs holds arguments to the locked input schema. Unknown values pass.
func (t *Tool) CheckArgs(args map[string]any) error {
	schema, err := t.Arguments()
	if err != nil {
		return err
	}
	return schema.Validate(args)
}

// CheckResult holds a step's result to OutputSchema, if there is one. For a
// tool with a result expression, that is the result after the expression.
func (t *Tool) CheckResult(v any) error {
	if t.OutputSchema == nil {
		return nil
	}
	schema, err := t.output.get(t.OutputSchema)
	if err != nil {
		return fmt.Errorf("the output schema of %s is %w", t.Name, err)
	}
	return schema.Validate(v)
}

type lazyType struct {
	once sync.Once
	t    *expr.Type
}

func (l *lazyType) get(schema map[string]any) *expr.Type {
	l.once.Do(func() { l.t = expr.TypeOf(schema) })
	return l.t
}

// ArgumentsType gives the type of the tool's arguments.
func (t *Tool) ArgumentsType() *expr.Type { return t.inputType.get(t.InputSchema) }

// ResultType gives the type of a step that calls the tool.
func (t *Tool) ResultType() *expr.Type { return t.outputType.get(t.OutputSchema) }
