package playtest

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"writ/shared/lang/catalog"
	"writ/shared/lang/playbook"
	"writ/shared/lang/playbook/source"
	"writ/shared/lang/policy"
	"writ/shared/planning/planner"
)

// routing is what a request should come to. Nothing is run.
type routing struct {
	// routes lists those that pass.
	routes            []string
	playbook, profile string
	inputs            map[string]any
	missing           []string
	agent             string
	calls, never      []string
}

func (p parser) request(t *test, m source.Map) {
	m.Allow("a routing case", "name", "request", "agent", "profile", "expect")
	t.request, t.agent = m.Get("request").Prose(), m.Get("agent").Name()
	if t.name = cmp.Or(t.name, t.request); t.request == "" {
		m.Get("request").Errorf("request is empty")
	}
	e := m.Need("expect").Map("expect", "route", "playbook", "inputs", "missing", "profile", "agent", "calls", "never")
	r := &t.routing
	r.playbook, r.profile, r.agent, r.missing = e.Get("playbook").Name(), e.Get("profile").Name(), e.Get("agent").Name(), e.Get("missing").Names()
	if _, err := p.catalog.Playbook(r.playbook); err != nil && r.playbook != "" {
		e.Get("playbook").Errorf("%v", err)
	}
	r.inputs = object(e.Get("inputs"), p.catalog.InputsType(r.playbook))
	name := func(n source.Node) string { p.tool(n, n.Name()); return n.Name() }
	r.calls, r.never = each(e.Get("calls"), name), each(e.Get("never"), name)
	for _, n := range e.Get("route").OneOrMore() {
		r.routes = append(r.routes, n.OneOf("playbook", "plan", "answer", "none"))
	}
	switch {
	case r.routes != nil:
	case r.playbook != "":
		r.routes = []string{"playbook"}
	case r.agent != "" || r.calls != nil:
		r.routes = []string{"plan"}
	default:
		e.ExactlyOne("route", "playbook", "calls")
	}
}

func (t *test) route(ctx context.Context, router *planner.Planner, c *catalog.Catalog, env *catalog.Environment, v *verdict) error {
	p, err := router.Propose(ctx, planner.Request{
		Text: t.request, Catalog: c.Digest, Caller: policy.Identify(env, requester), Agent: t.agent, Profile: cmp.Or(t.profile, env.Profile), Fixed: t.profile != "",
	})
	if err != nil {
		return err
	}
	route, detail := "none", p.Refusal
	switch {
	case p.Unavailable:
		return errors.New(p.Refusal)
	case p.Playbook != "":
		route, detail = "playbook", p.Playbook
	case p.Source != "":
		route, detail = "plan", p.Explanation
	case p.Answer != "":
		route, detail = "answer", p.Answer
	}
	want := t.routing
	faults := []string{unless(slices.Contains(want.routes, route), "the route is %s (%s), not %s", route, detail, strings.Join(want.routes, " or "))}
	switch {
	case faults[0] != "":
	case route == "playbook":
		faults = want.chosen(p, c.Partial(p.Playbook))
	case route == "plan":
		faults = want.written(p, c)
	}
	for _, fault := range append(faults, unless(want.profile == "" || want.profile == p.Profile, "the profile is %q, not %s", p.Profile, want.profile)) {
		if fault != "" {
			v.failf(t.pos, "%s", fault)
		}
	}
	return nil
}

func (r routing) chosen(p *planner.Proposal, pb *playbook.Playbook) []string {
	if r.playbook != "" && r.playbook != pb.Name {
		return []string{"the playbook is " + pb.Name + ", not " + r.playbook}
	}
	inputs, missing := map[string]any{}, []string{}
	for _, in := range pb.Inputs {
		if v, given := p.Inputs[in.Name]; given {
			inputs[in.Name] = v
		} else if in.Required() || slices.Contains(p.Unsure, in.Name) {
			missing = append(missing, in.Name)
		} else {
			inputs[in.Name] = in.Schema["default"]
		}
	}
	same := slices.Equal(slices.Sorted(slices.Values(missing)), slices.Sorted(slices.Values(r.missing)))
	return []string{differ("inputs", r.inputs, inputs), unless(same || r.inputs == nil && r.missing == nil, "it asks for %v, not for %v", missing, r.missing)}
}

func (r routing) written(p *planner.Proposal, c *catalog.Catalog) []string {
	called := map[string]bool{}
	var visit func(*playbook.Step)
	visit = func(s *playbook.Step) {
		for _, call := range s.Calls() {
			called[call.Server+"."+call.Tool] = true
		}
		if s.Kind == playbook.KindPlaybook {
			c.Partial(s.Name).Walk(visit)
		}
	}
	pb, _ := c.ParsePlaybook("plan", []byte(p.Source))
	pb.Walk(visit)
	faults := []string{unless(r.agent == "" || r.agent == p.Agent, "the agent is %s, not %s", p.Agent, r.agent)}
	for _, tool := range r.calls {
		faults = append(faults, unless(called[tool], "the plan does not call %s", tool))
	}
	for _, tool := range r.never {
		faults = append(faults, unless(!called[tool], "the plan calls %s", tool))
	}
	return faults
}
