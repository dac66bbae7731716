package run

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"writ/shared/connect/tools"
	"writ/shared/lang/plan"
)

// TookEffect reports whether a tool said that it had done what was asked.
func TookEffect(outcome tools.Delivery) bool {
	return outcome == Answered || outcome == Unmet || outcome == tools.Garbled
}

// Write is something that took effect and has not been undone.
type Write struct {
	At *plan.Place
	// Answer holds its result, and Child the id of the run that it started.
	Answer *Entry
	Child  string
}

// Writes gives what a rollback has to undo, newest first. The caller has listed the entries.
func (s *Snapshot) Writes() (writes []Write) {
	entries := s.Entries()
	slices.SortFunc(entries, func(a, b *Entry) int { return b.At.Compare(a.At) })
	seen := map[string]bool{}
	for _, e := range entries {
		site, kind, _ := strings.Cut(e.Key, "#")
		path, role, _ := strings.Cut(site, ":")
		w := Write{Answer: e}
		switch {
		case strings.HasPrefix(kind, string(KindChild)):
			w.Child = e.Child
		case role == string(plan.RoleUndo) || !strings.HasPrefix(kind, string(KindOutcome)) || !plan.Writes(e.Effect):
			continue
		default:
			resolution := s.Get(strings.Replace(e.Key, "#"+string(KindOutcome), "#"+string(KindResolution), 1))
			if resolution != nil && resolution.Status == ResolvedDone && e.Outcome != tools.Asked {
				w.Answer = resolution
			} else if !TookEffect(e.Outcome) {
				continue
			}
		}
		if w.At = s.Find(path); w.At == nil || seen[path] || w.At.InFinally() || s.Get(Key(path, KindUndone)) != nil {
			continue
		}
		if seen[path] = true; w.Child == "" || s.childWrote(w) {
			writes = append(writes, w)
		}
	}
	return writes
}

// childWrote reports whether a child run has changed anything, or still may.
func (s *Snapshot) childWrote(w Write) bool {
	child, err := s.Open(s.Ctx, w.Child)
	if errors.Is(err, ErrNotFound) || s.Fail(err) {
		return false
	}
	end := child.Latest(s.Ctx).Ended()
	return end == nil || end.Usage.Writes > 0 && !end.Undo
}

// Obstacle says why a rollback cannot get past a write, or is empty.
func (w Write) Obstacle(asked bool) string {
	switch {
	case w.Child != "":
		return fmt.Sprintf("it started run %s, which has to be rolled back first", w.Child)
	case w.At.Undo == nil && !w.At.UndoNone:
		return "it has no undo"
	}
	for p := w.At; p != nil && !asked; p = p.Outer {
		if p.Playbook != nil && p.Playbook.StopOnFailure {
			return fmt.Sprintf("playbook %s says to stop on failure", p.Playbook.Name)
		}
	}
	return ""
}
