package run

import (
	"time"

	"writ/shared/base/value"
	"writ/shared/lang/catalog"
	"writ/shared/lang/plan"
	"writ/shared/lang/playbook"
	"writ/shared/lang/policy"
)

// Over gives the entry that ended a step in the place's epoch, or nil.
func (s *Snapshot) Over(p *plan.Place) *Entry {
	if p.Kind == plan.KindPass && p.Outer.OneCall() {
		p = p.Inside()
	}
	done, failed := Key(p.Path, KindDone), Key(p.Path, KindFailed, p.Epoch)
	if e := s.cached(done); e != nil {
		return e
	}
	s.Load(done, failed)
	if e := s.Get(done); e != nil {
		return e
	}
	return s.Get(failed)
}

// Status implements plan.World.
func (s *Snapshot) Status(p *plan.Place) string {
	e := s.Over(p)
	switch {
	case e == nil:
		return plan.Pending
	case p.Kind == plan.KindPass && e.Key == Key(p.Inside().Path, KindDone):
		return plan.Succeeded
	}
	return e.Status
}

// Error implements plan.World.
func (s *Snapshot) Error(p *plan.Place) string { return s.Data(s.Over(p)).Error }

// Result implements plan.World. The result of a step with steps inside is put
// together when it is first read, so that no value is stored twice.
func (s *Snapshot) Result(p *plan.Place) any {
	if s.Status(p) != plan.Succeeded {
		return nil
	}
	over := s.Over(p)
	if p.Playbook != nil || p.Pass == nil && len(p.Blocks) == 0 {
		if over.From != "" {
			over = s.Get(over.From)
		}
		return s.Data(over).Value
	}
	s.cache.RLock()
	result, ok := s.results[p.Path]
	s.cache.RUnlock()
	if ok {
		return result
	}
	// What failed inside did so in the epoch in which the step ended.
	then := *p
	then.Epoch = over.Epoch
	// A fresh reading cannot hold anything from before the step ended.
	fresh := s.Read(s.Ctx, over.Epoch)
	if result = fresh.gather(&then, over); !s.Fail(fresh.err) {
		s.cache.Lock()
		if s.results == nil {
			s.results = map[string]any{}
		}
		s.results[p.Path] = result
		s.cache.Unlock()
	}
	return result
}

func (s *Snapshot) gather(p *plan.Place, over *Entry) any {
	switch p.Kind {
	case playbook.KindLoop:
		return s.StepsOf(p.PassAt(over.Items-1), 0)
	case playbook.KindForeach:
		s.List(p.Path + "[")
		passes := make([]any, over.Items)
		for i := range passes {
			passes[i] = s.StepsOf(p.PassAt(i), 0)
		}
		return passes
	}
	if over.Branch < 0 {
		return nil
	}
	return s.StepsOf(p, over.Branch)
}

// StepsOf maps the steps of a block to their results.
func (s *Snapshot) StepsOf(p *plan.Place, block int) map[string]any {
	results := map[string]any{}
	for _, child := range p.Children(block) {
		results[child.ID] = s.Result(child)
	}
	return results
}

// Began implements plan.World.
func (s *Snapshot) Began(p *plan.Place) (branch int, value any, began bool) {
	e := s.Get(Key(p.Path, KindStart))
	if e == nil {
		return 0, nil, false
	}
	return e.Branch, s.Data(e).Value, true
}

// RunVars implements plan.World.
func (s *Snapshot) RunVars() map[string]any {
	h := s.Header
	return map[string]any{
		"id": s.ID, "started_at": s.Started, "requester": s.Requester.Name(), "profile": h.Profile, "env": h.Env,
		"playbook": h.Target.Playbook, "agent": h.Target.Agent, "trigger": h.Trigger, "origin": h.Origin,
	}
}

// finallyWorld adds run.status, which only a finally block can read.
type finallyWorld struct {
	*Snapshot
	status string
}

func (w finallyWorld) RunVars() map[string]any {
	vars := w.Snapshot.RunVars()
	vars["status"] = w.status
	return vars
}

// World is the run as expressions at a place see it.
func (s *Snapshot) World(p *plan.Place) plan.World {
	for ; p != nil; p = p.Outer {
		if p.Kind == plan.KindFinally {
			if start := s.Get(Key(p.Path, KindStart)); start != nil {
				return finallyWorld{s, start.Status}
			}
		}
	}
	return s
}

// Opener gives the entry that began the epoch: it says who asked, and what they agreed to.
func (s *Snapshot) Opener() *Entry { return s.opener(s.Epoch) }

func (s *Snapshot) opener(epoch int) *Entry {
	if epoch > 0 {
		if e := s.Get(Key("", KindReopen, epoch-1)); e != nil {
			return e
		}
	}
	return s.Start()
}

// Since gives the later of a time and the epoch's start. Time limits count
// from there, or a resumed step would be overdue at once.
func (s *Snapshot) Since(t time.Time) time.Time {
	if opened := s.Opener().At; opened.After(t) {
		return opened
	}
	return t
}

// Risk is the run's risk as it stood before the first write, or else at the start.
func (s *Snapshot) Risk() policy.Risk {
	if !s.Header.Free {
		if first := s.Get(Key("", KindGate, 0)); first != nil {
			return first.Gate.Risk
		}
	}
	return s.Header.Risk
}

// Judge gives policy's view of the run. The caller adds the risk and any newer rules.
func (s *Snapshot) Judge() policy.Judge {
	return policy.Judge{
		Rules: s.Catalog.Policy.Rules, Run: s.RunVars, Now: s.Clock.Now(), Local: s.Header.Env == catalog.Local, Chosen: s.Header.Chosen,
	}
}

// Preview shows what the run has yet to do. The caller has listed its entries.
func (s *Snapshot) Preview(j policy.Judge, final bool) *plan.Preview {
	return s.Plan.Preview(plan.Outlook{
		World: previewWorld{s}, Judge: j, Env: s.Header.Env, Profile: s.Header.Profile, Origin: s.Header.Origin, Epoch: s.Epoch,
		Past: func(p *plan.Place) bool {
			closed := s.Closed(p)
			return closed != nil && closed.Status != Planned ||
				s.Get(Key(p.Path, KindClaim, 0)) != nil || s.Get(Key(p.Path, KindChild, s.Epoch)) != nil
		},
	}, final)
}

// previewWorld does not know yet what a finally block will be told.
type previewWorld struct{ *Snapshot }

func (w previewWorld) RunVars() map[string]any {
	vars := w.Snapshot.RunVars()
	vars["status"] = value.Unknown{}
	if w.Header.Dry {
		vars["id"], vars["started_at"] = value.Unknown{}, value.Unknown{}
	}
	return vars
}

// Start gives the entry that the run began with.
func (r *Run) Start() *Entry { return r.cached(Key("", KindStart)) }
