package check

import (
	"writ/shared/base/value"
	"writ/shared/lang/catalog"
	"writ/shared/lang/expr"
	"writ/shared/lang/playbook"
)

// calls checks a call step in all its roles, and gives the type of its result.
func (k *checker) calls(s *playbook.Step, v view, n *node) *expr.Type {
	k.call(s.Precondition, v, "a precondition")
	result := k.call(s.Call, v, "")
	k.undo(s.Undo, v, n, result)
	if s.Undo != nil && k.onlyReads(s.Call) {
		k.faults.Warnf(s.Undo.Pos, "%s.%s only reads, so this undo never runs", s.Call.Server, s.Call.Tool)
	}
	if s.Fallback != nil {
		fallback := k.call(s.Fallback, v, "")
		k.undo(s.FallbackUndo, v, n, fallback)
		result = expr.Union(result, fallback)
		if s.Undo != nil && s.FallbackUndo == nil && !s.FallbackUndoNone && !k.onlyReads(s.Fallback) {
			k.faults.Warnf(s.Fallback.Pos, "the step's undo does not reverse its fallback; give the fallback an undo of its own, or undo: none")
		}
	}
	n.own = result
	k.call(s.Verify, v.with("result", result), "a verify")
	return result
}

func (k *checker) onlyReads(c *playbook.Call) bool {
	tool, err := k.catalog.Tool(c.Server, c.Tool)
	return err == nil && tool.EffectBy == nil && tool.Effect == catalog.Read
}

// undo checks an undo, which may be nil. It reads the result of what it reverses,
// the step at n, both as "result" and by that step's id.
func (k *checker) undo(undo *playbook.Step, v view, n *node, result *expr.Type) {
	if undo == nil {
		return
	}
	if undo.AfterError {
		result = k.doubtful(result, doubt{why: "this undo also runs after an error", always: true})
	}
	n.own = result
	v = v.with("result", result)
	if undo.Kind == playbook.KindCall {
		k.call(undo.Call, v, "")
	} else {
		k.step(undo, v, &node{})
	}
	k.call(undo.Verify, v, "a verify")
}

// call checks one call. readOnly names its role if that must be a read.
func (k *checker) call(c *playbook.Call, v view, readOnly string) *expr.Type {
	if c == nil {
		return nil
	}
	var result *expr.Type
	if tool, err := k.catalog.Tool(c.Server, c.Tool); err == nil {
		result = tool.ResultType()
		k.toolCall(c, tool, v, readOnly)
	} else {
		if c.Server != "" {
			k.faults.Errorf(c.Pos, "%v", err)
		}
		k.template(c.With, v)
	}
	k.profile(c.Server, c.Profile, c.ProfilePos)
	k.condition(c.Expect, v.with("result", result))
	k.condition(c.FailWhen, v.with("result", result))
	k.condition(c.Retry.When, v.with("error", stringType))
	return result
}

func (k *checker) toolCall(c *playbook.Call, tool *catalog.Tool, v view, readOnly string) {
	to := target{owner: c.Server + "." + c.Tool, noun: "argument", pos: c.Pos}
	k.arguments(c.With, v, tool.ArgumentsType(), to)
	k.code(c, tool, v)
	args, written := sketch(c.With).(map[string]any)
	if schema, err := tool.Arguments(); err != nil {
		k.faults.Errorf(c.Pos, "%v", err)
	} else if written {
		k.constraints(c.With, schema.Faults(args), "", to)
	}
	if readOnly == "" || !written && tool.EffectBy != nil {
		return
	}
	if effect, known := tool.EffectOf(args); known && effect != catalog.Read {
		k.faults.Errorf(c.Pos, "%s must only read, and the effect of %s is %s; if that is wrong, set its effect in %s",
			readOnly, to.owner, effect, k.catalog.Servers[c.Server].Pos.File)
	}
}

// profile reports a profile that the server has in no environment.
func (k *checker) profile(server, profile string, pos expr.Pos) {
	s := k.catalog.Servers[server]
	if s == nil || profile == "" {
		return
	}
	for _, env := range k.catalog.Environments {
		if _, ok := env.Servers[server].Profiles[profile]; ok {
			return
		}
	}
	if _, err := k.catalog.Endpoint(catalog.Local, server, profile); err != nil && len(s.Profiles) > 0 {
		k.faults.Errorf(pos, "%v%s", err, value.Suggest(profile, sortedKeys(s.Profiles)))
	}
}
