package estate

import (
	"slices"
	"strings"

	"writ/shared/service/api"
)

// judgeFailedScopes: a scope that failed has undone its own writes, tolerated or not,
// unless one of them cannot be undone or somebody said to leave them.
func (o *oracle) judgeFailedScopes(r *api.Run) {
	if o.now().cancelled && !o.now().undoAsked {
		return
	}
	// What a person vouches for after the end takes a rollback to undo.
	resolvedLate := slices.ContainsFunc(o.epochs, func(d *deeds) bool { return d.resolvedLate })
	if o.now().resolvedLate || resolvedLate && !o.now().rollback {
		return
	}
	var scopes []string
	if r.Status == "failed" || r.Status == "denied" || o.now().undoAsked && r.Status == "cancelled" {
		scopes = append(scopes, "")
	}
	for _, shown := range r.Steps {
		s := o.model.stepAt(shown.Path)
		if shown.Status != "failed" || s == nil || strings.Contains(shown.Path, ":") || o.wasStoppedByReturn(r, shown) {
			continue
		}
		isPass := strings.HasSuffix(shown.Path, "]")
		if isPass || s.kind == kindGroup || s.kind == kindSwitch || s.kind == kindPlaybook {
			scopes = append(scopes, shown.Path)
		}
		if s.isWrite() && !s.tolerated && s.parent.passes > 0 {
			// A pass of one call is shown as that call.
			scopes = append(scopes, outerPath(shown.Path))
		}
	}
	for _, path := range scopes {
		o.judgeFailedScope(r, path)
	}
}

// wasStoppedByReturn reports whether a playbook around a step had returned before the step ended. Such a step keeps its writes.
func (o *oracle) wasStoppedByReturn(r *api.Run, stopped api.Step) bool {
	return slices.ContainsFunc(r.Steps, func(shown api.Step) bool {
		s := o.model.stepAt(shown.Path)
		if s == nil || s.kind != kindReturn || shown.Status != "succeeded" || shown.EndedAt.After(stopped.EndedAt) {
			return false
		}
		playbook := o.playbooksAround(shown.Path)[0]
		return stopped.Path != playbook && under(stopped.Path, playbook)
	})
}

func (o *oracle) judgeFailedScope(r *api.Run, path string) {
	if o.undoWasTroubled(path) || o.failedInFinally(r, path) {
		return
	}
	var left []string
	for _, w := range r.Standing {
		key := argumentsOf(w.Args).Key
		if !under(key, path) || w.State != "took_effect" {
			continue
		}
		optedOut := o.model.stepAt(key).within(func(s *step) bool { return s.stops })
		if !o.model.undoOf(key).exists() || optedOut && !o.now().rollback && !o.now().undoAsked {
			return
		}
		// Under undo: none, only the undo of a step further out could reverse it, and that may not be used.
		leftToOuterUndo := o.model.isKept(key) && o.model.isCovered(key)
		if !leftToOuterUndo && !o.wasRestoredOver(key) {
			left = append(left, key)
		}
	}
	if len(left) > 0 {
		o.faultf("scope %q failed, and left %v, which it could have undone", path, left)
	}
}

// wasRestoredOver reports whether the undo of another write has restored the cell since a key's set. Its own is then withheld.
func (o *oracle) wasRestoredOver(key string) bool {
	sets := o.callsThat(func(c *call) bool { return c.tool == toolSet && c.Key == key })
	return len(sets) > 0 && slices.ContainsFunc(o.calls[sets[0].number:], func(c *call) bool {
		return c.tool == toolRestore && c.Cell == sets[0].Cell && c.Key != key
	})
}

// failedInFinally reports whether nothing but its finally has failed a playbook. The time for its undos was over by then.
func (o *oracle) failedInFinally(r *api.Run, path string) (found bool) {
	cleanUps := o.callsThat(func(c *call) bool { return outerPath(c.Key) == join(path, "finally") })
	if len(cleanUps) > 0 && cleanUps[len(cleanUps)-1].Status == "succeeded" && !o.now().rollback {
		return true
	}
	for _, shown := range r.Steps {
		key := keyOf(shown.Path)
		if shown.Status != "failed" || outerPath(key) != path || strings.HasSuffix(key, "]") {
			continue
		}
		if key == join(path, "finally") {
			found = true
		} else if s := o.model.stepAt(key); s != nil && !s.tolerated {
			return false
		}
	}
	return found
}

// judgeFinallyRan: a playbook that wrote has come to its finally.
func (o *oracle) judgeFinallyRan() {
	if slices.ContainsFunc(o.epochs, func(d *deeds) bool { return d.refusedGate }) || o.crashes > 0 {
		return
	}
	for _, c := range o.callsThat(func(c *call) bool { return c.isWrite() && c.fate.isAnswer() }) {
		for _, path := range o.playbooksAround(c.Key) {
			ran := slices.ContainsFunc(o.calls, func(later *call) bool {
				return later.number >= c.number && under(later.Key, join(path, "finally"))
			})
			if !ran && len(o.model.stepAt(path).finally) > 0 {
				o.faultf("the finally of playbook %q did not run after call %d", path, c.number)
			}
		}
	}
}

// playbooksAround gives the paths of the playbooks that a key is in, innermost first.
func (o *oracle) playbooksAround(key string) (paths []string) {
	for path := key; path != ""; {
		path = outerPath(path)
		s := o.model.stepAt(path)
		if s != nil && s.kind == kindPlaybook {
			paths = append(paths, path)
		}
	}
	return paths
}
