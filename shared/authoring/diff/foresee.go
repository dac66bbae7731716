package diff

import (
	"writ/shared/base/value"
	"writ/shared/lang/plan"
	"writ/shared/lang/policy"
)

// unstarted is a run of which nothing is known but its playbook and environment.
type unstarted struct {
	inputs, vars map[string]any
}

func (unstarted) Status(*plan.Place) string { return plan.Pending }
func (unstarted) Result(*plan.Place) any    { return nil }
func (unstarted) Error(*plan.Place) string  { return "" }
func (u unstarted) RunVars() map[string]any { return u.vars }

func (u unstarted) Began(p *plan.Place) (int, any, bool) { return 0, u.inputs, p.Parent == nil }

// foresee previews a run that a person names, on the environment's default profile.
func foresee(p *plan.Plan, env string) (*policy.Risk, []string) {
	pb, profile := p.Root.Playbook, ""
	for _, n := range p.Nodes {
		for _, call := range n.Calls() {
			if _, err := p.Catalog.Tool(call.Server, call.Tool); err != nil {
				return nil, nil
			}
		}
	}
	if settings, err := p.Catalog.Environment(env); err == nil {
		profile = settings.Profile
	}
	later := value.Unknown{}
	world := unstarted{inputs: map[string]any{}, vars: map[string]any{
		"id": later, "started_at": later, "requester": later, "status": later,
		"profile": profile, "env": env, "playbook": pb.Name, "agent": "", "trigger": "cli", "origin": "named",
	}}
	for _, in := range pb.Inputs {
		world.inputs[in.Name] = later
	}
	preview := p.Preview(plan.Outlook{
		World: world, Past: func(*plan.Place) bool { return false }, Env: env, Profile: profile, Origin: "named",
		Judge: policy.Judge{Rules: p.Catalog.Policy.Rules, Run: world.RunVars},
	}, true)
	var needs []string
	for _, need := range preview.Needs() {
		needs = append(needs, need.String()+" ("+need.Rule+")")
	}
	return &preview.Risk, needs
}
