package catalog

import (
	"math"
	"strings"

	"writ/shared/lang/expr"
	"writ/shared/lang/playbook/source"
)

func readAgent(name string, n source.Node) *Agent {
	m := n.Map("an agent", "description", "examples", "prompt", "tools", "skills", "budget")
	a := &Agent{
		Name: name, Description: m.Get("description").Prose(), Prompt: m.Get("prompt").Prose(),
		Tools: readPatterns(m.Need("tools")), ToolsPos: places(m.Get("tools")),
		Skills: readPatterns(m.Get("skills")), SkillsPos: places(m.Get("skills")),
		Budget: readBudget(m.Get("budget")),
	}
	for _, example := range m.Get("examples").OneOrMore() {
		a.Examples = append(a.Examples, example.Prose())
	}
	return a
}

func places(n source.Node) []expr.Pos {
	var all []expr.Pos
	for _, item := range n.OneOrMore() {
		all = append(all, item.Pos())
	}
	return all
}

func readBudget(n source.Node) Budget {
	m := n.Map("a budget", "calls", "tokens", "cost", "time")
	return Budget{
		Calls:  int64(m.Get("calls").Int(1, math.MaxInt32, 0)),
		Tokens: int64(m.Get("tokens").Int(1, math.MaxInt32, 0)),
		Cost:   m.Get("cost").Amount(),
		Time:   m.Get("time").Duration(0),
	}
}

func (r *registryReader) readSkill(name, file string) *Skill {
	skill := &Skill{Name: name}
	text, err := source.Decode(r.files[file])
	if err != nil {
		r.faults.Errorf(startOf(file), "%v", err)
	} else if len(text) > source.MaxSize {
		r.faults.Errorf(startOf(file), "the file is larger than %d MiB; split it into several skills", source.MaxSize>>20)
	}
	if front, body, closed := strings.Cut(text+"\n", "\n---\n"); closed && strings.HasPrefix(text, "---\n") {
		f := source.Open(file, []byte(front))
		// "name" is allowed because skills written for other tools have it.
		skill.Description = f.Root.Map("a skill's front matter", "description", "name").Get("description").Prose()
		r.faults, text = append(r.faults, f.Faults...), body
	}
	skill.Text = strings.TrimSpace(text)
	for paragraph := range strings.SplitSeq(skill.Text, "\n\n") {
		if strings.HasPrefix(paragraph, "#") {
			_, paragraph, _ = strings.Cut(paragraph, "\n")
		}
		if skill.Description != "" {
			break
		}
		skill.Description = strings.Join(strings.Fields(paragraph), " ")
	}
	return skill
}
