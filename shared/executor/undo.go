package executor

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"writ/shared/plan"
	"writ/shared/policy"
	"writ/shared/run"
	"writ/shared/tools"
)

// write is something that took effect and has not been undone.
type write struct {
	at *plan.Place
	// answer holds its result, and child the id of the run that it started.
	answer *run.Entry
	child  string
}

// writes gives what a rollback has to undo, newest first. The entries are oldest first.
func (v *visit) writes(entries []*run.Entry) (writes []write) {
	seen := map[string]bool{}
	for _, e := range slices.Backward(entries) {
		site, kind, _ := strings.Cut(e.Key, "#")
		path, role, _ := strings.Cut(site, ":")
		w := write{answer: e}
		switch {
		case strings.HasPrefix(kind, string(run.KindChild)):
			w.child = e.Child
		case role == string(plan.RoleUndo) || !strings.HasPrefix(kind, string(run.KindOutcome)) || !plan.Writes(e.Effect):
			continue
		default:
			resolution := v.Get(strings.Replace(e.Key, "#"+string(run.KindOutcome), "#"+string(run.KindResolution), 1))
			if resolution != nil && resolution.Status == run.ResolvedDone && e.Outcome != tools.Asked {
				w.answer = resolution
			} else if !tookEffect(e.Outcome) {
				continue
			}
		}
		if w.at = v.Find(path); w.at == nil || seen[path] || inFinally(w.at) || v.Get(run.Key(path, run.KindUndone)) != nil {
			continue
		}
		if seen[path] = true; w.child == "" || v.childWrote(w) {
			writes = append(writes, w)
		}
	}
	return writes
}

// childWrote reports whether a child run has changed anything, or still may.
func (v *visit) childWrote(w write) bool {
	child, err := v.Open(v.Ctx, w.child)
	if errors.Is(err, run.ErrNotFound) || v.Fail(err) {
		return false
	}
	end := child.Latest(v.Ctx).Ended()
	return end == nil || end.Usage.Writes > 0 && !end.Undo
}

// obstacle says why a rollback cannot get past a write, or is empty.
func (v *visit) obstacle(w write, asked bool) string {
	switch {
	case w.child != "":
		return fmt.Sprintf("it started run %s, which has to be rolled back first", w.child)
	case w.at.Undo == nil && !w.at.UndoNone:
		return "it has no undo"
	}
	for p := w.at; p != nil && !asked; p = p.Outer {
		if p.Playbook != nil && p.Playbook.StopOnFailure {
			return fmt.Sprintf("playbook %s says to stop on failure", p.Playbook.Name)
		}
	}
	return ""
}

// rollBack undoes writes one at a time, and records how far it got.
func (v *visit) rollBack(entries []*run.Entry, asked bool) verdict {
	f, d := run.Facts{Status: run.Finished}, run.Data{}
	for _, w := range v.writes(entries) {
		reason := v.obstacle(w, asked)
		if reason == "" && w.at.Undo != nil {
			e := v.call(w.at.Site(plan.RoleUndo, v.Data(w.answer).Value))
			if e.held() {
				return e.verdict
			}
			if e.answer == nil {
				reason = "its undo failed: " + v.conceal(w.at, e.failure, nil)
			} else if !v.Commit(run.Add(v.New(run.Key(w.at.Path, run.KindUndone), run.Facts{From: e.answer.Key}, run.Data{}))) {
				return redo
			}
		}
		if reason != "" {
			f.Status, f.Step, d.Error = run.Failed, w.at.Path, fmt.Sprintf("rollback stopped at %s: %s", w.at.Path, reason)
			break
		}
	}
	// With nothing undone, nothing has been rolled back.
	f.Undo = f.Status == run.Finished && v.Get(run.Key("", run.KindUndoing)) != nil
	return v.commit(run.Add(v.New(run.Key("", run.KindRollback, v.Epoch), f, d)), proceed)
}

// undoPreview lists the undos that a rollback has yet to send.
func (v *visit) undoPreview(j policy.Judge, entries []*run.Entry) *plan.Preview {
	preview := &plan.Preview{}
	for _, w := range v.writes(entries) {
		if v.obstacle(w, true) != "" {
			break
		}
		if s := w.at.Site(plan.RoleUndo, v.Data(w.answer).Value); s.Call != nil {
			if c, err := v.Plan.Resolve(v.World(w.at), s, v.Header.Profile); err == nil {
				preview.Calls = append(preview.Calls, v.Plan.Describe(s, c, j.Rule(c)))
			}
		}
	}
	return preview
}
