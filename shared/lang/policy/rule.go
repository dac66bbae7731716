package policy

import (
	"fmt"
	"time"

	"writ/shared/base/value"
	"writ/shared/lang/catalog"
	"writ/shared/lang/expr"
)

// Call is a call as policy sees it. Args may hold values that are known later.
type Call struct {
	Path    string
	Role    string // call, precondition, verify, undo or fallback
	Server  string
	Tool    *catalog.Tool
	Profile string
	Args    map[string]any
	HasUndo bool
	// Leaks is set when the call sends another server's results to an open-world tool.
	Leaks bool
	// Sensitive keeps the arguments out of a ruling's words.
	Sensitive bool
}

// Judge holds what rules may read besides the call.
type Judge struct {
	Rules []*catalog.Rule
	// Newest are the rules of a newer catalog. Only its denials count.
	Newest []*catalog.Rule
	Run    func() map[string]any
	// Risk is nil while it is not known.
	Risk *Risk
	Now  time.Time
	// Local lets the owner confirm what destroys.
	Local bool
	// Chosen is set when the requester did not name the plan themselves.
	Chosen bool
}

// Ruling is what policy says of a call.
type Ruling struct {
	Effect catalog.Effect `json:"effect"`
	Needs  Needs          `json:"needs,omitempty"`
	// Denied names the rule and gives its reason.
	Denied string `json:"denied,omitempty"`
	// Waived names the rule that lifted the default gates.
	Waived string `json:"waived,omitempty"`
	// Undecided names the rules that depend on values known later.
	Undecided []string `json:"undecided,omitempty"`
}

// Rule judges a call. Deny wins, and a rule that cannot be evaluated denies.
func (j *Judge) Rule(c Call) Ruling {
	effect, effectKnown := c.Tool.EffectOf(c.Args)
	r := Ruling{Effect: effect}
	if len(j.Rules)+len(j.Newest) > 0 {
		vars := j.vars(c, effect, effectKnown || value.Known(c.Args))
		for _, rule := range j.Rules {
			r.apply(rule, vars, c.Sensitive)
		}
		for _, rule := range j.Newest {
			if rule.Deny != "" {
				r.apply(rule, vars, c.Sensitive)
			}
		}
	}
	if r.Waived == "" {
		if j.Chosen && (effect != catalog.Read || c.Leaks) {
			r.Needs = r.Needs.With(Confirmation)
		}
		if effect == catalog.Destroy {
			r.Needs = r.Needs.With(Need{Rule: "default: it destroys", Group: Approvers, Count: 1, Owner: j.Local})
		}
	}
	return r
}

func (r *Ruling) apply(rule *catalog.Rule, vars expr.Vars, sensitive bool) {
	holds, known, err := rule.When.Holds(vars)
	switch {
	case r.Denied != "":
	case err != nil && sensitive:
		r.Denied = fmt.Sprintf("rule %s could not be evaluated over sensitive values, which denies", rule.Name)
	case err != nil:
		r.Denied = fmt.Sprintf("rule %s could not be evaluated, which denies: %v", rule.Name, err)
	case !known:
		r.Undecided = append(r.Undecided, rule.Name)
	case !holds:
	case rule.Deny != "":
		r.Denied = fmt.Sprintf("rule %s: %s", rule.Name, rule.Deny)
	case rule.Require != nil:
		r.Needs = r.Needs.With(Need{Rule: rule.Name, Group: rule.Require.Group, Users: rule.Require.Users, Count: max(1, rule.Require.Count)})
	default:
		r.Waived = rule.Name
	}
}

func (j *Judge) vars(c Call, effect catalog.Effect, effectKnown bool) expr.Vars {
	call := map[string]any{
		"server": c.Server, "tool": c.Tool.Name, "profile": c.Profile, "effect": string(effect), "args": c.Args,
		"role": c.Role, "path": c.Path, "open_world": c.Tool.OpenWorld, "idempotent": c.Tool.Idempotent, "undo": c.HasUndo,
	}
	if !effectKnown {
		call["effect"] = value.Unknown{}
	}
	var risk any = value.Unknown{}
	if j.Risk != nil {
		risk = map[string]any{"score": int64(j.Risk.Score), "level": j.Risk.Level}
	}
	return expr.Vars{"call": call, "run": j.Run(), "risk": risk, "now": j.Now}
}
