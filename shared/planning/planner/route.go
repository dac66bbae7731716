package planner

import (
	"cmp"
	"context"
	_ "embed"
	"slices"
	"strings"

	"writ/shared/base/value"
	"writ/shared/connect/model"
	"writ/shared/lang/catalog"
)

//go:embed prompts/route.md
var routePrompt string

const routeReminder = `Route this request. Answer with one JSON object that starts with {"route":`

var routeSchema = map[string]any{
	"type": "object", "required": []any{"route"},
	"properties": map[string]any{
		"route":   map[string]any{"enum": []any{"playbook", "plan", "answer", "none"}},
		"name":    map[string]any{"type": []any{"string", "null"}},
		"inputs":  map[string]any{"type": []any{"object", "null"}},
		"profile": map[string]any{"type": []any{"string", "null"}},
		"text":    map[string]any{"type": []any{"string", "null"}},
	},
}

// route has the model choose between an answer, a playbook and an agent.
func (q *inquiry) route(ctx context.Context) (*Proposal, error) {
	playbooks := q.shortlist(KindPlaybook, listedPlaybooks, q.mayRun)
	agents := q.shortlist(KindAgent, listedAgents, func(name string) bool { return q.agents[name] != nil })
	if q.Agent != "" {
		agents = []string{q.Agent}
	} else if len(agents) == 0 {
		agents = sorted(q.agents)
	}
	var b brief
	b.section("playbooks", q.describePlaybooks(playbooks)...)
	b.section("agents", q.describeAgents(agents)...)
	b.section("profiles", q.namedProfiles()...)

	var chosen *catalog.Agent
	proposal, err := q.converse(ctx, q.close(&b, routePrompt, routeReminder), routeSchema, func(answer any) (*Proposal, error) {
		fields, _ := answer.(map[string]any)
		field := func(name string) string { text, _ := fields[name].(string); return strings.TrimSpace(text) }
		name, text := field("name"), model.Trim(field("text"), maxFinding)
		if slices.Contains(q.namedProfiles(), field("profile")) {
			q.Profile = field("profile")
		} else if field("route") != "answer" {
			if err := q.readProfile(); err != nil {
				return nil, err
			}
		}
		switch field("route") {
		case "playbook":
			if q.catalog.Partial(name) == nil || !q.mayRun(name) {
				return nil, faultf("there is no playbook %q; name one of those listed, or take another route", name)
			}
			inputs, _ := fields["inputs"].(map[string]any)
			return q.fill(name, inputs, text)
		case "plan":
			if len(agents) == 1 {
				name = agents[0]
			}
			if chosen = q.agents[name]; chosen == nil {
				return nil, faultf("there is no agent %q; name one of those listed, or take another route", name)
			}
			return nil, nil
		case "answer":
			if text == "" {
				return nil, faultf(`an answer needs "text"`)
			}
			return &Proposal{Answer: text}, nil
		}
		return nil, refuse("nothing here fits that request: %s", cmp.Or(text, "`writ search TEXT` shows what there is"))
	})
	if chosen != nil {
		return q.write(ctx, chosen)
	}
	return proposal, err
}

func (q *inquiry) describeAgents(names []string) (lines []string) {
	for _, name := range names {
		agent := q.agents[name]
		lines = append(lines, "- "+name+": "+line(agent.Description), "  some of its tools: "+strings.Join(q.toolsOf(agent, listedTools/2), ", "))
	}
	return lines
}

// fill keeps the inputs that the words hold. Any other is asked for: to fall
// back on its default would be a guess as well.
func (q *inquiry) fill(name string, inputs map[string]any, reason string) (*Proposal, error) {
	pb := q.catalog.Partial(name)
	for _, given := range sorted(inputs) {
		if !slices.Contains(pb.Inputs.Names(), given) {
			return nil, faultf("playbook %s has no input %q; if it cannot do all that is asked, take another route", name, given)
		}
	}
	p := &Proposal{Playbook: name, Inputs: map[string]any{}, Explanation: cmp.Or(reason, pb.Description)}
	words := strings.Join(slices.Concat(q.said(), q.findings(), q.Facts), "\n")
	for _, in := range pb.Inputs {
		val := inputs[in.Name]
		text, isText := val.(string)
		switch {
		case val == nil || val == "" || !in.Required() && value.Text(val) == value.Text(in.Schema["default"]):
		case in.Sensitive || !grounded(in.Name, val, words) || isText && in.Schema["enum"] == nil && !Holds(words, text):
			p.Unsure = append(p.Unsure, in.Name)
		case len(in.Faults(val)) > 0:
			return nil, faultf("input %s", in.Faults(val)[0].Under(in.Name))
		default:
			p.Inputs[in.Name] = val
		}
	}
	return p, nil
}
