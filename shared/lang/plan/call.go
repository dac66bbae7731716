package plan

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"writ/shared/base/value"
	"writ/shared/lang/catalog"
	"writ/shared/lang/policy"
)

// Call is a call ahead, as a preview or a gate shows it.
type Call struct {
	// Path holds [*] where it stands for several passes.
	Path    string `json:"path"`
	Role    Role   `json:"role"`
	Tool    string `json:"tool"`
	Profile string `json:"profile,omitempty"`
	policy.Ruling
	// Args holds null at each JSON pointer in Later.
	Args  json.RawMessage `json:"args"`
	Later []string        `json:"later,omitempty"`
	// Sensitive names the arguments that are not to be shown.
	Sensitive []string `json:"sensitive,omitempty"`
	// Maybe is set when a condition that is known later guards the call.
	Maybe bool `json:"maybe,omitempty"`
	// Times is the most that it can be made; zero inside a list that is known later.
	Times int `json:"times"`
	// FromModel is set when a model has yet to write one of its arguments.
	FromModel bool `json:"from_model,omitempty"`
	// Fault says why the arguments cannot be computed.
	Fault    string `json:"fault,omitempty"`
	UndoNone bool   `json:"undo_none,omitempty"`
	Undo     *Call  `json:"undo,omitempty"`
	// UndoSteps lists the calls of an undo that is more than one call.
	UndoSteps []*Call `json:"undo_steps,omitempty"`
	// UndoAfterError means that the undo also runs if the call fails.
	UndoAfterError bool `json:"undo_after_error,omitempty"`
	// UndoneWith is the path of the group or playbook whose undo reverses this call
	// along with its others. That undo is shown with the first of them.
	UndoneWith string `json:"undone_with,omitempty"`
	Fallback   *Call  `json:"fallback,omitempty"`

	args  map[string]any
	fatal bool
}

// Describe gives a call as it is shown when nothing around it is in doubt.
func (p *Plan) Describe(s Site, c policy.Call, r policy.Ruling) *Call {
	shown := &Call{Path: s.Path, Role: s.ShownRole(), Tool: c.Server + "." + c.Tool.Name, Profile: c.Profile, Ruling: r, Times: 1, args: c.Args}
	masked, sources := p.MaskArgs(s, c.Args), s.With.Fields()
	for name, val := range c.Args {
		if text, _ := masked[name].(string); text == Masked {
			shown.Sensitive = append(shown.Sensitive, name)
		}
		if p.TaintOf(s.At.Node, sources[name]).Model && !value.Known(val) {
			shown.FromModel = true
		}
	}
	slices.Sort(shown.Sensitive)
	return shown
}

// Settle encodes the arguments. A preview puts that off, since most are never shown.
func (c *Call) Settle() error {
	if c == nil || c.Args != nil {
		return nil
	}
	args := rewrite(c.args, "", func(pointer string, v any) bool {
		_, unknown := v.(value.Unknown)
		if unknown {
			c.Later = append(c.Later, pointer)
		}
		return unknown
	})
	slices.Sort(c.Later)
	var err error
	if c.Args, err = value.Encode(args); err != nil {
		return err
	}
	for _, other := range c.Companions() {
		if err := other.Settle(); err != nil {
			return err
		}
	}
	return nil
}

// Companions lists the calls that may follow this one: its fallback, and those of the undos of both.
func (c *Call) Companions() []*Call {
	var calls []*Call
	for _, next := range append(slices.Clip(c.UndoCalls()), c.Fallback) {
		if next != nil {
			calls = append(append(calls, next), next.Companions()...)
		}
	}
	return calls
}

// UndoCalls lists the calls of the undo that is shown with this call.
func (c *Call) UndoCalls() []*Call {
	if c.Undo != nil {
		return []*Call{c.Undo}
	}
	return c.UndoSteps
}

// Reversible reports whether a rollback has an undo for the call.
func (c *Call) Reversible() bool { return len(c.UndoCalls()) > 0 || c.UndoneWith != "" }

// TakeCompanions gives the call the fallback and the undo that a preview foresaw for it.
func (c *Call) TakeCompanions(foreseen *Call) {
	c.Fallback, c.Undo, c.UndoSteps = foreseen.Fallback, foreseen.Undo, foreseen.UndoSteps
	c.UndoNone, c.UndoAfterError, c.UndoneWith = foreseen.UndoNone, foreseen.UndoAfterError, foreseen.UndoneWith
}

// Pointer extends a JSON pointer by a key.
func Pointer(base, key string) string { return base + "/" + pointerEscapes.Replace(key) }

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// rewrite copies a value, with null wherever blank says so.
func rewrite(v any, pointer string, blank func(pointer string, v any) bool) any {
	if blank(pointer, v) {
		return nil
	}
	switch v := v.(type) {
	case map[string]any:
		out := make(map[string]any, len(v))
		for key, field := range v {
			out[key] = rewrite(field, Pointer(pointer, key), blank)
		}
		return out
	case []any:
		out := make([]any, len(v))
		for i, item := range v {
			out[i] = rewrite(item, pointer+"/"+strconv.Itoa(i), blank)
		}
		return out
	}
	return v
}

// Covers reports whether approving c, as it was shown, approved the real call.
func (c *Call) Covers(real *Call) bool {
	switch {
	case c.Tool != real.Tool || c.Profile != real.Profile || c.Fault != "" || !samePlace(c.Path, real.Path):
		return false
	case Writes(real.Effect) && (c.Times == 0 || !Writes(c.Effect)), c.FromModel, real.Effect == catalog.Destroy && len(c.Later) > 0:
		return false
	}
	shown, err := value.Decode(c.Args)
	if err != nil {
		return false
	}
	want, _ := value.Encode(shown)
	args := rewrite(real.args, "", func(pointer string, _ any) bool { return slices.Contains(c.Later, pointer) })
	got, err := value.Encode(args)
	return err == nil && value.Known(args) && bytes.Equal(want, got)
}

// Pattern stands in a path for any pass.
const Pattern = "[*]"

// samePlace matches a path against one that may hold [*].
func samePlace(pattern, path string) bool {
	for {
		before, after, found := strings.Cut(pattern, Pattern)
		rest, ok := strings.CutPrefix(path, before)
		if !found || !ok {
			return ok && rest == ""
		}
		if _, path, ok = strings.Cut(rest, "]"); !ok || rest[0] != '[' {
			return false
		}
		pattern = after
	}
}

// Redacted gives the call without its sensitive arguments.
func (c *Call) Redacted() *Call {
	if c == nil {
		return nil
	}
	out := *c
	out.Undo, out.Fallback = c.Undo.Redacted(), c.Fallback.Redacted()
	out.UndoSteps = nil
	for _, step := range c.UndoSteps {
		out.UndoSteps = append(out.UndoSteps, step.Redacted())
	}
	if len(c.Sensitive) > 0 {
		decoded, _ := value.Decode(c.Args)
		args, _ := decoded.(map[string]any)
		for _, name := range c.Sensitive {
			args[name] = Masked
		}
		out.Args, _ = value.Encode(args)
	}
	return &out
}
