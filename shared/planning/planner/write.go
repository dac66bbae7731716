package planner

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"regexp"
	"strings"

	"writ/shared/base/value"
	"writ/shared/connect/model"
	"writ/shared/lang/catalog"
	"writ/shared/lang/policy"
)

//go:embed prompts/write.md
var writePrompt string

const writeReminder = "Plan this request. Answer with an explanation and one ```yaml block, or with CANNOT: and the reason."

// fence runs to the last closing fence, since a plan's own text may hold one.
var fence = regexp.MustCompile("(?ms)^```(?:ya?ml|json)?[ \t\r]*\n(.*)^```")

// write has an agent write a plan. The answer is YAML with prose around it, not
// JSON, because the plan is shown to people as it was written.
func (q *inquiry) write(ctx context.Context, agent *catalog.Agent) (*Proposal, error) {
	q.model.budgets = append(q.model.budgets, agent.Budget)
	var b brief
	b.section("tools", q.describeTools(q.toolsOf(agent, listedTools))...)
	b.section("playbooks", q.describePlaybooks(q.best(KindPlaybook, listedPlaybooks/3, func(name string) bool {
		return q.newScreen(agent).unusable(name) == ""
	}))...)
	for _, name := range q.best(KindSkill, listedSkills, func(name string) bool { return policy.Matches(agent.Skills, name) }) {
		b.section("skill", model.Trim(q.catalog.Skills[name].Text, maxSkill))
	}
	setting := fmt.Sprintf("The profile is %s. ", cmp.Or(q.Profile, "not set"))
	if q.mayHandOver() {
		setting += "To investigate first, end with the step `agent: " + agent.Name + "`."
	} else {
		setting += "This plan has to finish the work: it may have no agent step."
	}
	b.section("setting", setting)

	system := writePrompt
	if agent.Prompt != "" {
		system += "\n# Your team's instructions\n\n" + agent.Prompt
	}
	return q.converse(ctx, q.close(&b, system, writeReminder), nil, func(answer any) (*Proposal, error) {
		text, _ := answer.(string)
		if reason, ok := strings.CutPrefix(text, "CANNOT:"); ok {
			return nil, refuse("agent %s cannot do that: %s", agent.Name, line(reason))
		}
		at := fence.FindStringSubmatchIndex(text)
		if at == nil {
			return nil, faultf("the answer has no plan in a ```yaml block, and does not start with CANNOT:")
		}
		source := text[at[2]:at[3]]
		if err := q.newScreen(agent).plan(source).Err(); err != nil {
			return nil, fault{err}
		}
		explanation := strings.TrimSpace(text[:at[0]] + text[at[1]:])
		return &Proposal{Source: source, Agent: agent.Name, Explanation: model.Trim(explanation, maxTurn)}, nil
	})
}

func (q *inquiry) mayHandOver() bool { return q.Depth < q.env.Limits.Depth }

func (q *inquiry) toolsOf(agent *catalog.Agent, limit int) []string {
	return q.shortlist(KindTool, limit, func(name string) bool { return policy.Matches(agent.Tools, name) })
}

func (q *inquiry) describeTools(names []string) (lines []string) {
	for _, name := range names {
		server, own, _ := strings.Cut(name, ".")
		tool := q.catalog.Servers[server].Tools[own]
		traits := string(tool.Effect)
		if tool.EffectBy != nil {
			traits = "its effect depends on its arguments"
		}
		if len(tool.Code) > 0 {
			traits += "; code: " + strings.Join(tool.Code, ", ")
		}
		lines = append(lines, fmt.Sprintf("- %s (%s): %s", name, traits, line(tool.Description)), "  with: "+model.Trim(value.Text(tool.InputSchema), maxSchema))
		if tool.OutputSchema != nil {
			lines = append(lines, "  result: "+model.Trim(value.Text(tool.OutputSchema), maxSchema))
		}
	}
	return lines
}
