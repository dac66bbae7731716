package run

import (
	"writ/shared/lang/plan"
	"writ/shared/lang/playbook"
)

// Scopes gives the places, innermost first, whose closing stops a step. The
// step's own comes first if it can close. Nothing outside a finally block stops it.
func Scopes(p *plan.Place) (scopes []*plan.Place) {
	for ; p != nil; p = p.Outer {
		closes := p.Playbook != nil || p.Join > 0 || p.Timeout > 0 && p.Kind != playbook.KindCall
		if holdsSteps(p) && Absorbs(p) || closes {
			scopes = append(scopes, p)
		}
		if p.Kind == plan.KindFinally {
			break
		}
	}
	return scopes
}

func holdsSteps(p *plan.Place) bool {
	return p.Pass != nil || len(p.Blocks) > 0 && !p.Parent.OneCall()
}

// Absorbs reports whether a failure at or inside a place goes no further by
// itself: something around it decides what the failure means.
func Absorbs(p *plan.Place) bool {
	return p.Outer == nil || p.Continue || p.Kind == plan.KindFinally || p.Outer.Join > 0 || p.Outer.Kind == playbook.KindForeach
}

// CloseKeys gives the keys of the entries that would stop a step.
func CloseKeys(p *plan.Place) []string {
	scopes := Scopes(p)
	keys := make([]string, len(scopes))
	for i, scope := range scopes {
		keys[i] = Key(scope.Path, KindClose, p.Epoch)
	}
	return keys
}

// Closed gives the innermost entry that stops a step, or nil.
func (s *Snapshot) Closed(p *plan.Place) *Entry {
	keys := CloseKeys(p)
	s.Load(keys...)
	for _, key := range keys {
		if e := s.Get(key); e != nil {
			return e
		}
	}
	return nil
}

// Close stops anything new from starting inside a scope, and wakes what is
// parked there. It reports false if the scope was closed already.
func (s *Snapshot) Close(path string, f Facts, d Data) bool {
	closed := s.Commit(Batch{Entries: []*Entry{s.New(Key(path, KindClose, s.Epoch), f, d)}, Unless: []string{Key("", KindEnd, s.Epoch)}})
	if closed {
		s.Wake()
	}
	return closed
}
