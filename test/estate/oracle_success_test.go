package estate

import (
	"fmt"
	"slices"

	"writ/shared/service/api"
)

// success walks the model of a run that succeeded. Each write has happened once,
// or a failure is counted and what it left is listed.
type success struct {
	*oracle
	run      *api.Run
	statuses map[string]string
	counted  api.Tolerated
}

func (o *oracle) judgeSuccess(r *api.Run) {
	if r.Note != "" {
		// A run that found its lock busy does nothing.
		if len(o.changes) > 0 && len(o.epochs) == 1 {
			o.faultf("the run says %q, but it wrote", r.Note)
		}
		return
	}
	walk := &success{oracle: o, run: r, statuses: map[string]string{}}
	if r.Tolerated != nil {
		walk.counted = *r.Tolerated
	}
	for _, shown := range r.Steps {
		walk.statuses[shown.Path] = shown.Status
	}
	walk.block(o.model.root.inner, "", false)
}

// mayReturn reports whether a step can end its playbook early.
func mayReturn(s *step) bool {
	return s.kind == kindReturn || s.kind != kindPlaybook && slices.ContainsFunc(s.inner, mayReturn)
}

// block judges steps. With stoppable, a join or a return may have cut them short.
func (w *success) block(steps []*step, path string, stoppable bool) {
	stoppable = stoppable || slices.ContainsFunc(steps, mayReturn)
	for _, s := range steps {
		w.step(s, join(path, s.id), stoppable)
	}
}

func (w *success) step(s *step, path string, stoppable bool) {
	status := w.statuses[path]
	switch {
	case s.skipped:
		if len(w.callsThat(func(c *call) bool { return under(c.Key, path) })) > 0 {
			w.faultf("%s made calls, although its condition is false", path)
		}
	case status == "succeeded":
		w.succeeded(s, path, stoppable)
	case status == "failed" || status == "undone":
		if !s.tolerated && !stoppable {
			w.faultf("the run succeeded, although %s is %s", path, status)
		}
		if w.counted.Steps+w.counted.Passes == 0 && status == "failed" {
			w.faultf("%s failed, and no failure is counted", path)
		}
		w.leftByFailure(path)
	case !stoppable:
		w.faultf("the run succeeded, although %s is %q", path, status)
	}
}

func (w *success) succeeded(s *step, path string, stoppable bool) {
	switch {
	case s.isWrite():
		w.happenedOnce(path)
	case s.passes > 0:
		w.passes(s, path, stoppable)
	default:
		w.block(s.inner, path, stoppable || s.race)
	}
}

func (w *success) passes(s *step, path string, stoppable bool) {
	failed := 0
	for i := range s.passes {
		pass := fmt.Sprintf("%s[%d]", path, i)
		status, shown := w.statuses[pass]
		if !shown && !s.inner[0].tolerated {
			// A pass of one call is shown as that call.
			status = w.statuses[join(pass, s.inner[0].id)]
		}
		if status == "failed" || status == "undone" {
			failed++
			w.leftByFailure(pass)
		} else {
			w.block(s.inner, pass, stoppable)
		}
	}
	if failed > s.maxFailures || failed > w.counted.Passes {
		w.faultf("%d passes of %s failed, of which %d may and %d are counted", failed, path, s.maxFailures, w.counted.Passes)
	}
}

// happenedOnce: a write that succeeded is in the estate, and any other attempt that is there is counted and listed.
func (w *success) happenedOnce(path string) {
	found := w.liveUnder(path)
	if !slices.ContainsFunc(found, func(made *change) bool { return made.whole || made.vouched }) {
		w.faultf("%s succeeded, but is not in the estate", path)
	}
	if len(found) > 1 && w.counted.Attempts == 0 {
		w.faultf("%s wrote %d times, and no attempt is counted", path, len(found))
	}
	if w.unlisted(path)+w.unlisted(path+fallbackSuffix) > 1 {
		w.faultf("%s wrote %d times, and the others are not listed", path, len(found))
	}
}

// unlisted counts a key's changes that are neither kept nor listed as standing.
func (w *success) unlisted(key string) int {
	if w.model.isKept(key) {
		return 0
	}
	return max(0, len(w.liveAt(key))-len(listed(w.run.Standing, key, "")))
}

// leftByFailure: all that a failed step or pass has left in the estate is listed.
func (w *success) leftByFailure(path string) {
	for _, made := range w.liveUnder(path) {
		if w.unlisted(made.key) > 0 {
			w.faultf("%s failed and left %s of %s, which is not listed", path, made.id, made.key)
		}
	}
}
