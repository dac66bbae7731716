package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"writ/shared/base/value"
	"writ/shared/lang/catalog"
	"writ/shared/lang/expr"
	"writ/shared/lang/playbook"
	"writ/shared/lang/policy"
)

// Role is the part that a call plays in its step.
type Role string

// The roles. RoleRun is no tool call, but the start of a child run.
const (
	RoleCall         Role = "call"
	RolePrecondition Role = "precondition"
	RoleVerify       Role = "verify"
	RoleUndo         Role = "undo"
	RoleFallback     Role = "fallback"
	RoleRun          Role = "run"
)

// Roles lists the roles that a step's calls can have.
var Roles = []Role{RolePrecondition, RoleCall, RoleFallback, RoleVerify, RoleUndo}

// CallAs gives the step's call in a role, or nil.
func (n *Node) CallAs(role Role) *playbook.Call {
	switch role {
	case RolePrecondition:
		return n.Precondition
	case RoleVerify:
		return n.Verify
	case RoleUndo:
		return n.Undo
	case RoleFallback:
		return n.Fallback
	}
	return n.Call
}

// Site is one of a step's calls, at one place.
type Site struct {
	*playbook.Call
	At   *Place
	Role Role
	// Path is the step's, with ":role" added unless it is the step's own call.
	Path string
	// Result is the step's own result, which its verify and undo may read.
	Result any
}

// Site gives the step's call in a role. Its Call is nil when there is none.
func (p *Place) Site(role Role, result any) Site {
	s := Site{Call: p.CallAs(role), At: p, Role: role, Path: p.Path, Result: result}
	if role != RoleCall {
		s.Path += ":" + string(role)
	}
	return s
}

// Vars gathers what one of the call's templates reads.
func (s Site) Vars(w World, t *expr.Template) expr.Vars {
	vars := Vars(w, s.At, t)
	if s.Role == RoleVerify || s.Role == RoleUndo {
		vars["result"] = s.Result
		if steps, ok := vars["steps"].(map[string]any); ok {
			steps[s.At.ID] = s.Result
		}
	}
	return vars
}

// Resolve evaluates a call's arguments. The profile is the run's.
func (p *Plan) Resolve(w World, s Site, profile string) (policy.Call, error) {
	tool, err := p.Catalog.Tool(s.Server, s.Tool)
	if err != nil {
		return policy.Call{}, err
	}
	c := policy.Call{
		Path: s.At.Path, Role: string(s.Role), Server: s.Server, Tool: tool, Profile: cmp.Or(s.Profile, profile),
		Args: map[string]any{}, HasUndo: s.At.Undo != nil, Sensitive: s.At.discreet,
	}
	if tool.OpenWorld {
		from := p.TaintOf(s.At.Node, s.With).With(p.inputs).Server
		c.Leaks = from != "" && from != s.Server
	}
	if s.With == nil {
		return c, nil
	}
	val, err := s.With.Eval(s.Vars(w, s.With))
	if args, ok := val.(map[string]any); ok {
		c.Args = args
	} else if err == nil {
		err = fmt.Errorf("%s: with must be a map, not %s", s.With.Position(), value.Describe(val))
	}
	return c, s.At.Withhold(s.With, err)
}

// Masked stands in for a sensitive value.
const Masked = "(sensitive)"

// Mask gives a map with its sensitive fields replaced. The template is what
// the map was computed from, at the node; all makes every field sensitive.
func (p *Plan) Mask(at *Node, from *expr.Template, fields map[string]any, all bool) map[string]any {
	all = all || p.inputs.Sensitive
	if !all && !p.TaintOf(at, from).Sensitive {
		return fields
	}
	masked, sources := maps.Clone(fields), from.Fields()
	for name := range masked {
		if all || sources == nil || p.TaintOf(at, sources[name]).Sensitive {
			masked[name] = Masked
		}
	}
	return masked
}

// Targets gives the profiles that a run uses, and fails if a server lacks one.
func (p *Plan) Targets(env, profile string) ([]string, error) {
	for _, n := range p.Nodes {
		for _, role := range Roles {
			if c := n.CallAs(role); c != nil {
				if _, err := p.Catalog.Endpoint(env, c.Server, cmp.Or(c.Profile, profile)); err != nil {
					return nil, fmt.Errorf("%s: %w", c.Pos, err)
				}
			}
		}
	}
	profiles := slices.Clone(p.Profiles)
	if profile != "" && !slices.Contains(profiles, profile) {
		profiles = append(profiles, profile)
	}
	return profiles, nil
}

// Writes reports whether an effect changes anything. A model call has no effect at all.
func Writes(effect catalog.Effect) bool { return effect == catalog.Write || effect == catalog.Destroy }
