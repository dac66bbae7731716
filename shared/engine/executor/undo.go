package executor

import (
	"fmt"
	"strings"

	"writ/shared/engine/run"
	"writ/shared/lang/plan"
	"writ/shared/lang/policy"
)

// rollBack undoes writes one at a time, and records how far it got.
func (v *visit) rollBack(asked bool) verdict {
	f, d := run.Facts{Status: run.Finished}, run.Data{}
	for _, w := range v.Writes() {
		reason := w.Obstacle(asked)
		if reason == "" && w.At.Undo != nil {
			e := v.undo(w)
			if e.held() {
				return e.verdict
			}
			if e.answer == nil {
				reason = "its undo failed: " + e.failure
			} else if !v.Commit(run.Add(v.New(run.Key(w.At.Path, run.KindUndone), run.Facts{From: e.answer.Key}, run.Data{}))) {
				return redo
			}
		}
		if reason != "" {
			f.Status, f.Step, d.Error = run.Failed, w.At.Path, fmt.Sprintf("rollback stopped at %s: %s", w.At.Path, reason)
			break
		}
	}
	// With nothing undone, nothing has been rolled back.
	f.Undo = f.Status == run.Finished && v.Get(run.Key("", run.KindUndoing)) != nil
	return v.commit(run.Add(v.New(run.Key("", run.KindRollback, v.Epoch), f, d)), proceed)
}

// undo sends a write's undo, under the locks of the inlined playbooks around it, which they have let go of.
func (v *visit) undo(w run.Write) (e ending) {
	site := w.At.Site(plan.RoleUndo, v.Data(w.Answer).Value)
	var locked []*plan.Place
	for p := w.At; p.Outer != nil; p = p.Outer {
		if p.Playbook != nil && p.Playbook.Lock != nil {
			locked = append(locked, p)
		}
	}
	name := func(p *plan.Place) string { return fmt.Sprintf("%s-%d", site.Path, strings.Count(p.Path, ".")) }
	for i := len(locked) - 1; i >= 0 && !e.held(); i-- {
		e.verdict = v.acquire(locked[i], name(locked[i]), true)
	}
	if !e.held() {
		e = v.call(site)
	}
	for i := 0; i < len(locked) && !e.held(); i++ {
		v.release(name(locked[i]))
	}
	return e
}

// undoPreview lists the undos that a rollback has yet to send.
func (v *visit) undoPreview(j policy.Judge) *plan.Preview {
	preview := &plan.Preview{}
	for _, w := range v.Writes() {
		if w.Obstacle(true) != "" {
			break
		}
		if s := w.At.Site(plan.RoleUndo, v.Data(w.Answer).Value); s.Call != nil {
			if c, err := v.Plan.Resolve(v.World(w.At), s, v.Header.Profile); err == nil {
				preview.Calls = append(preview.Calls, v.Plan.Describe(s, c, j.Rule(c)))
			}
		}
	}
	return preview
}
