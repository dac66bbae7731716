package terminal

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/lipgloss"

	"writ/shared/lang/catalog"
	"writ/shared/lang/plan"
	"writ/shared/lang/policy"
	"writ/shared/service/api"
)

// Plan prints the calls ahead, every one of them, and what they add up to.
func (s *Screen) Plan(calls []*plan.Call, risk policy.Risk) {
	tally := map[catalog.Effect]int{}
	open := ""
	for _, c := range calls {
		s.line()
		s.call(c)
		if tally[c.Effect]++; c.Times != 1 {
			open = ", some of them repeated"
		}
	}
	s.line()
	s.linef(s.bold, "Plan: %d to write, %d to destroy%s.", tally[catalog.Write], tally[catalog.Destroy], open)
	style := map[string]lipgloss.Style{"low": s.good, "medium": s.warn, "high": s.bad, "critical": s.bad}[risk.Level]
	s.line(s.paint(style, "Risk: %s (%d)", risk.Level, risk.Score), s.paint(s.plain, ": %s", strings.Join(risk.Reasons, ", ")))
}

func (s *Screen) call(c *plan.Call) {
	mark, style := "~", s.warn
	switch c.Effect {
	case catalog.Destroy:
		mark, style = "-", s.bad
	case catalog.Read:
		mark, style = "<", s.plain
	}
	notes := []string{string(c.Effect)}
	switch {
	case c.Role == plan.RoleRun:
		mark, notes = "+", []string{"starts a run with gates of its own"}
	case c.Times == 0:
		notes = append(notes, "for each item of a list that is known later")
	case c.Times > 1:
		notes = append(notes, fmt.Sprintf("up to %d times", c.Times))
	}
	if c.Maybe {
		notes = append(notes, "if its condition holds")
	}
	s.line(s.paint(style, "  %s %s", mark, c.Path), s.paint(s.bold, "  %s", target(c)), s.paint(s.faint, "  (%s)", strings.Join(notes, ", ")))
	s.arguments("      ", c.Args, c.Later)
	s.ruling("      ", c)
	s.companion("fallback", c.Fallback)
	s.undo("", c)
	if c.Fallback != nil {
		s.undo("fallback's ", c.Fallback)
	}
}

// undo says how a call would be reversed. Whose is empty for a step's own call.
func (s *Screen) undo(whose string, c *plan.Call) {
	label := whose + "undo"
	if c.UndoneWith != "" {
		s.linef(s.faint, "      %s: with all of %s", label, c.UndoneWith)
		label = "undo of " + c.UndoneWith
	}
	if c.UndoAfterError {
		label += ", also after an error"
	}
	for _, step := range c.UndoCalls() {
		s.companion(label, step)
	}
	switch {
	case c.Reversible() || !plan.Writes(c.Effect):
	case c.Role == plan.RoleCall:
		s.linef(s.bad, "      cannot be undone")
	case c.Role == plan.RoleFallback:
		s.linef(s.bad, "      its fallback cannot be undone")
	}
}

func target(c *plan.Call) string {
	if c.Profile == "" {
		return c.Tool
	}
	return c.Tool + " on " + c.Profile
}

func (s *Screen) companion(role string, c *plan.Call) {
	if c != nil {
		s.linef(s.faint, "      %s: %s (%s) %s", role, target(c), c.Effect, spell(decode(c.Args), "", c.Later))
		s.ruling("        if it comes to that: ", &plan.Call{Ruling: policy.Ruling{Denied: c.Denied}, Fault: c.Fault})
	}
}

func (s *Screen) ruling(margin string, c *plan.Call) {
	if c.Fault != "" {
		s.linef(s.bad, "%s%s", margin, c.Fault)
	}
	if c.Denied != "" {
		s.linef(s.bad, "%sdenied by %s", margin, c.Denied)
	}
	for _, n := range c.Needs {
		if !n.Confirm {
			s.linef(s.warn, "%sneeds %s (%s)", margin, n, n.Rule)
		}
	}
	if c.Waived != "" {
		s.linef(s.faint, "%sno default gate: rule %s", margin, c.Waived)
	}
	if len(c.Undecided) > 0 {
		s.linef(s.faint, "%sjudged again once its values are known: %s", margin, strings.Join(c.Undecided, ", "))
	}
}

func decode(text json.RawMessage) any {
	value, _ := api.Value(text)
	return value
}

// arguments prints a map a field to a line, or any other value on one.
func (s *Screen) arguments(margin string, text json.RawMessage, later []string) {
	value := decode(text)
	fields, ok := value.(map[string]any)
	if !ok {
		s.linef(s.plain, "%s%s", margin, spell(value, "", later))
		return
	}
	var rows [][]string
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		lines := []string{spell(fields[name], plan.Pointer("", name), later)}
		// A list of records is easier to read with one to a line.
		if list, ok := fields[name].([]any); ok && len(lines[0]) > 100 {
			lines = []string{"["}
			for i, item := range list {
				lines = append(lines, "  "+spell(item, plan.Pointer(plan.Pointer("", name), strconv.Itoa(i)), later)+",")
			}
			lines = append(lines, "]")
		}
		rows = append(rows, s.cells(key(name), "= "+lines[0]))
		for _, line := range lines[1:] {
			rows = append(rows, s.cells("", "  "+line))
		}
	}
	s.table(margin, nil, rows)
}

func key(name string) string {
	if bareWord.MatchString(name) && !strings.ContainsAny(name, "=,") {
		return name
	}
	return string(api.JSON(name))
}

// spell writes a value with its strings quoted, so that no data can pass for a placeholder.
func spell(value any, pointer string, later []string) string {
	if slices.Contains(later, pointer) {
		return "(known later)"
	}
	var parts []string
	switch value := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			parts = append(parts, key(name)+": "+spell(value[name], plan.Pointer(pointer, name), later))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case []any:
		for i, item := range value {
			parts = append(parts, spell(item, pointer+"/"+strconv.Itoa(i), later))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	return string(api.JSON(value))
}

// Gate prints what a gate shows and whose decisions it needs.
func (s *Screen) Gate(g *api.Gate) {
	if g.Message != "" {
		s.line()
		s.quoted(s.bold, "  | ", g.Message)
	}
	s.Plan(g.Calls, g.Risk)
	for _, n := range g.Needs {
		if n.Met {
			s.linef(s.good, "Has %s (%s)", n.Text, n.Rule)
		} else {
			s.linef(s.warn, "Needs %s (%s)", n.Text, n.Rule)
		}
	}
	for _, v := range g.Votes {
		s.linef(s.plain, "Approved by %s at %s %s", v.By, clock(v.At), v.Reason)
	}
	if g.Filled != nil {
		s.linef(s.plain, "The form has been filled in:")
		s.arguments("  ", g.Filled, nil)
	} else if len(g.Form) > 0 {
		s.linef(s.plain, "Its form asks for %s", strings.Join(g.Form.Names(), ", "))
	}
	s.linef(s.faint, "Gate %s expires at %s", short(g.Digest), clock(g.Expires))
}
