package run

import (
	"cmp"

	"writ/shared/engine/entry"
	"writ/shared/lang/plan"
	"writ/shared/lang/playbook"
)

// world is a run as expressions see it.
type world struct {
	*Reader
	// status is run.status, which only a finally block can read.
	status any
}

// World is the run as expressions at a place see it.
func (r *Reader) World(p *plan.Place) plan.World {
	for ; p != nil; p = p.Outer {
		if p.Kind != plan.KindFinally {
			continue
		}
		if start := r.Chosen(p); start != nil {
			return world{r, start.RunStatus}
		}
	}
	return world{Reader: r}
}

func (w world) Error(p *plan.Place) string {
	if end := w.Over(p); end != nil {
		return w.Data(end).Error
	}
	return ""
}

func (w world) Began(p *plan.Place) (branch int, chosen any, began bool) {
	e := w.Get(entry.StartKey(p.Path))
	if e == nil {
		return 0, nil, false
	}
	if start, ok := e.(*entry.Start); ok {
		branch = start.Branch
	}
	return branch, w.Data(e).Value, true
}

func (w world) RunVars() map[string]any {
	vars := w.vars()
	if w.status != nil {
		vars["status"] = w.status
	}
	return vars
}

func (r *Run) vars() map[string]any {
	h := r.Header
	return map[string]any{
		"id": r.ID, "started_at": r.Started, "requester": r.Requester.Name(), "profile": h.Profile, "env": h.Env,
		"playbook": h.Target.Playbook, "agent": h.Target.Agent, "trigger": h.Trigger, "origin": h.Origin,
	}
}

// Result gives a step's result, which is nil unless it succeeded. That of a step with
// steps inside is put together when it is first read, so that no value is stored twice.
func (r *Reader) Result(p *plan.Place) any {
	if r.Status(p) != plan.Succeeded {
		return nil
	}
	end := r.Over(p)
	if p.Playbook != nil || p.Pass == nil && len(p.Blocks) == 0 {
		return r.DataAt(cmp.Or(end.From, end.Key)).Value
	}
	r.cache.RLock()
	result, ok := r.results[p.Path]
	r.cache.RUnlock()
	if ok {
		return result
	}
	// What failed inside did so in the epoch in which the step ended.
	then := *p
	then.Epoch = end.Epoch
	// A fresh reading cannot hold anything from before the step ended.
	fresh := r.Read(r.ctx, end.Epoch)
	result = fresh.gather(&then, end)
	if r.failed(fresh.err) {
		return nil
	}
	r.cache.Lock()
	defer r.cache.Unlock()
	if r.results == nil {
		r.results = map[string]any{}
	}
	r.results[p.Path] = result
	return result
}

func (r *Reader) gather(p *plan.Place, end *entry.StepEnd) any {
	switch {
	case p.Kind == playbook.KindLoop:
		return r.resultsOf(p.PassAt(end.Items-1), 0)
	case p.Kind == playbook.KindForeach:
		r.List(p.Path + "[")
		passes := make([]any, end.Items)
		for i := range passes {
			passes[i] = r.resultsOf(p.PassAt(i), 0)
		}
		return passes
	case end.Branch == entry.NoBranch:
		return nil
	}
	return r.resultsOf(p, end.Branch)
}

// resultsOf maps the steps of a block to their results.
func (r *Reader) resultsOf(p *plan.Place, block int) map[string]any {
	results := map[string]any{}
	for _, child := range p.Children(block) {
		results[child.ID] = r.Result(child)
	}
	return results
}
