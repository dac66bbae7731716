package planner

import (
	"cmp"
	"fmt"
	"slices"

	"writ/shared/lang/catalog"
	"writ/shared/lang/check"
	"writ/shared/lang/expr"
	"writ/shared/lang/plan"
	"writ/shared/lang/playbook"
	"writ/shared/lang/policy"
)

// screen holds a plan to what only a reviewer could otherwise vouch for: that it
// keeps to its agent's tools, hides nothing from the gate, and comes to an end.
type screen struct {
	*inquiry
	agent  *catalog.Agent
	faults playbook.Diagnostics
	// reasons remembers unusable, by playbook.
	reasons map[string]string
}

func (q *inquiry) newScreen(agent *catalog.Agent) *screen {
	return &screen{inquiry: q, agent: agent, reasons: map[string]string{}}
}

func (s *screen) plan(source string) playbook.Diagnostics {
	pb, faults := s.catalog.ParsePlaybook("plan", []byte(source))
	if faults.Err() != nil {
		return faults
	}
	s.header(pb)
	pb.Walk(func(step *playbook.Step) { s.step(pb, step) })
	// The checker comes second, because its hints name things that the caller may not be granted.
	if len(s.faults) == 0 {
		s.faults = check.Playbook(s.catalog, pb)
	}
	if s.faults.Err() == nil {
		built, err := plan.Build(s.catalog, pb, plan.Taint{})
		if err == nil {
			_, err = built.Targets(s.env.Name, s.Profile)
		}
		if err != nil {
			s.faults.Errorf(expr.Pos{File: pb.File}, "%v", err)
		}
	}
	return s.faults.Sorted()
}

func (s *screen) header(pb *playbook.Playbook) {
	for _, t := range pb.Triggers {
		s.faults.Errorf(t.Pos, "a plan runs once, so it may have no triggers")
	}
	if pb.Lock != nil {
		s.faults.Errorf(pb.Lock.Key.Position(), "a plan may take no lock, which would hold reviewed playbooks back")
	}
	for _, name := range s.Given {
		if !slices.Contains(pb.Inputs.Names(), name) {
			s.faults.Errorf(expr.Pos{File: pb.File}, "the user gives the input %s, so the plan has to declare and use it", name)
		}
	}
	for _, in := range pb.Inputs {
		if in.Required() && !slices.Contains(s.Given, in.Name) || in.Sensitive {
			s.faults.Errorf(in.Pos, "input %s needs a default, which is its value in this run, and may not be sensitive", in.Name)
		}
	}
}

func (s *screen) step(pb *playbook.Playbook, step *playbook.Step) {
	if step.Sensitive {
		s.faults.Errorf(step.Pos, "a plan may not mark a step sensitive, which would hide it from whoever confirms it")
	}
	for _, call := range step.Calls() {
		tool := s.tool(call)
		if tool == nil {
			s.faults.Errorf(call.Pos, "agent %s has no tool %s.%s; use only those listed", s.agent.Name, call.Server, call.Tool)
		} else if call.Retry.When != nil && !tool.Idempotent && (tool.Effect != catalog.Read || tool.EffectBy != nil) {
			s.faults.Errorf(call.Pos, "a plan may not use retry.when on a write, which could repeat it")
		}
	}
	switch step.Kind {
	case playbook.KindPlaybook:
		if reason := s.unusable(step.Name); reason != "" {
			s.faults.Errorf(step.NamePos, "%s", reason)
		} else if step.Detach {
			s.faults.Errorf(step.NamePos, "a plan may not detach a playbook, which would leave its budget behind")
		}
	case playbook.KindApprove:
		for _, field := range step.Approve.Form {
			if field.Sensitive {
				s.faults.Errorf(field.Pos, "a plan may not ask people for a sensitive value")
			}
		}
	case playbook.KindAgent:
		// One hand-over in each plan makes the limit on depth a limit on the number of plans.
		if !s.mayHandOver() {
			s.faults.Errorf(step.Pos, "child runs may be nested %d deep, so this plan has to finish the work without an agent step", s.env.Limits.Depth)
		} else if step.Name != s.agent.Name || step != pb.Body.Steps[len(pb.Body.Steps)-1] {
			s.faults.Errorf(step.Pos, "a plan may have one agent step: `agent: %s`, as the last of its top-level steps", s.agent.Name)
		}
	}
}

// tool gives a call's tool, if the agent has it.
func (s *screen) tool(call *playbook.Call) *catalog.Tool {
	tool, err := s.catalog.Tool(call.Server, call.Tool)
	if err != nil || !policy.Matches(s.agent.Tools, call.Server+"."+call.Tool) {
		return nil
	}
	return tool
}

// unusable says why a plan may not run a playbook, or gives "".
func (s *screen) unusable(name string) string {
	reason, known := s.reasons[name]
	if known {
		return reason
	}
	pb := s.catalog.Partial(name)
	if pb == nil || !s.mayRun(name) {
		return fmt.Sprintf("there is no playbook %q that %s may run", name, s.Caller.Name())
	}
	pb.Walk(func(step *playbook.Step) {
		for _, call := range step.Calls() {
			if s.tool(call) == nil {
				reason = cmp.Or(reason, fmt.Sprintf("playbook %s calls %s.%s, which is no tool of agent %s", name, call.Server, call.Tool, s.agent.Name))
			}
		}
		switch step.Kind {
		case playbook.KindPlaybook:
			reason = cmp.Or(reason, s.unusable(step.Name))
		case playbook.KindAgent:
			reason = cmp.Or(reason, fmt.Sprintf("playbook %s hands over to an agent, so it cannot be part of a plan", name))
		}
	})
	s.reasons[name] = reason
	return reason
}
