package run

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"writ/shared/base/auth"
	"writ/shared/base/journal"
	"writ/shared/base/value"
	"writ/shared/lang/plan"
)

// Ended gives the entry that ended the reading's epoch, or nil.
func (s *Snapshot) Ended() *Entry { return s.Get(Key("", KindEnd, s.Epoch)) }

// Cancel stops new steps from starting. Calls in flight settle first.
func (s *Snapshot) Cancel(by auth.Principal, reason string, undo bool) error {
	if s.Close("", Facts{Status: Cancelled, By: &by, Reason: reason, Undo: undo}, Data{}) || s.err != nil {
		return s.err
	}
	if end := s.Ended(); end != nil {
		return Refuse(ErrState, "run %s has ended already, as %s", s.ID, end.Status)
	}
	if closed := s.Get(Key("", KindClose, s.Epoch)); closed != nil && closed.Status == Cancelled && closed.Undo == undo {
		return nil
	}
	return Refuse(ErrState, "run %s is ending already; `writ show %[1]s` says what it waits for, and `writ reject` stops a rollback at its gate", s.ID)
}

// Resume reopens the failed steps of a run that failed. A run that has not
// ended is only woken, which lets this process take over from one that died.
func (s *Snapshot) Resume(c Consent) error {
	if s.Ended() == nil {
		s.Wake()
		return s.err
	}
	if err := s.Resumable(); err != nil {
		return err
	}
	return s.reopen(c, false)
}

// Resumable says why a run that has ended cannot be resumed, or is nil.
func (s *Snapshot) Resumable() error {
	switch end := s.Ended(); {
	case end.Undo:
		return Refuse(ErrState, "run %s cannot be resumed, because undoing began and has finished; start a new run", s.ID)
	case s.Get(Key("", KindUndoing)) != nil:
		return Refuse(ErrState, "run %s cannot be resumed, because undoing began; start a new run, or finish undoing with `writ rollback %[1]s`", s.ID)
	case end.Status != Failed:
		return Refuse(ErrState, "run %s ended as %s, and only a run that failed can be resumed", s.ID, end.Status)
	}
	return nil
}

// RollBack undoes the writes of a run that has ended.
func (s *Snapshot) RollBack(c Consent) error {
	if err := s.Revertible(); err != nil {
		return err
	}
	return s.reopen(c, true)
}

// Revertible says why a run cannot be rolled back, or is nil.
func (s *Snapshot) Revertible() error {
	switch end := s.Ended(); {
	case end == nil:
		return Refuse(ErrState, "run %s has not ended; stop it and undo its writes with `writ cancel %[1]s --undo`", s.ID)
	case end.Status == RolledBack || end.Undo:
		return Refuse(ErrState, "run %s has been rolled back already", s.ID)
	case end.Usage.Writes == 0:
		return Refuse(ErrState, "run %s wrote nothing, so there is nothing to roll back", s.ID)
	case slices.ContainsFunc(s.Plan.Nodes, func(n *plan.Node) bool { return n.Undo != nil }):
		s.Whole()
		for _, w := range s.Writes() {
			if reason := w.Obstacle(true); reason != "" {
				return Refuse(ErrState, "run %s cannot be rolled back past step %s: %s", s.ID, w.At.Path, reason)
			} else if w.At.Undo != nil {
				return s.err
			}
		}
	}
	return Refuse(ErrState, "run %s has no write left that has an undo", s.ID)
}

func (s *Snapshot) reopen(c Consent, undo bool) error {
	expired := Key("", KindExpired)
	if s.Header.Dry {
		return Refuse(ErrState, "%s was only a plan; start it with `writ run`", s.ID)
	}
	if s.Get(expired) != nil {
		return Refuse(ErrState, "the values of run %s have expired, so it cannot be reopened", s.ID)
	}
	s.Epoch++
	f := c.facts()
	f.Undo = undo
	opener := s.New(Key("", KindReopen, s.Epoch-1), f, Data{})
	b := Batch{Entries: []*Entry{opener}, Unless: []string{expired}, Changes: []journal.Change{s.Opening(opener.At), s.summary(nil)}}
	if undo {
		b.Entries = append(b.Entries, s.New(Key("", KindClose, s.Epoch), Facts{Status: Rollback, By: &c.By, Undo: true}, Data{}))
	}
	if c.BreakGlass != "" {
		b.Changes = append(b.Changes, s.Notices(NoticeBreakGlass, opener.Key, c.By.Name()+" broke the glass: "+c.BreakGlass)...)
	}
	if s.Commit(b) {
		s.launch(s.Run, opener)
	} else if s.err == nil {
		return Refuse(ErrState, "run %s has just been reopened by somebody else", s.ID)
	}
	return s.err
}

// What a person can say of an unknown outcome.
const (
	ResolvedDone   = "done"
	ResolvedFailed = "failed"
	ResolvedRetry  = "retry"
)

// Resolve settles the unknown outcome at a path, or answers its tool's question.
func (s *Snapshot) Resolve(by auth.Principal, path, status, reason string, result any) error {
	waits, err := s.Waits(s.Ctx, s.ID)
	if err != nil {
		return err
	}
	var paths []string
	for _, w := range waits {
		if w.Kind != WaitUnknown && w.Kind != WaitInput {
			continue
		}
		if step, _, _ := strings.Cut(w.Path, ":"); path != w.Path && path != step {
			paths = append(paths, w.Path)
			continue
		}
		if !s.Commit(Add(s.New(w.EndedBy[0].Key, Facts{Status: status, By: &by, Reason: reason}, Data{Value: result}))) && s.err == nil {
			return Refuse(ErrState, "step %s has just been resolved by somebody else", path)
		}
		s.Wake()
		return s.err
	}
	if len(paths) > 0 {
		return Refuse(ErrState, "step %q has no unknown outcome; these do: %s", path, strings.Join(paths, ", "))
	}
	return Refuse(ErrState, "run %s has no unknown outcome to resolve; if its process died, `writ resume %[1]s` comes first", s.ID)
}

var eventName = regexp.MustCompile(`^[^\x00-\x20/#]{1,128}$`)

// EventKey is the prefix of the keys of an event's signals, or of their takings.
func EventKey(kind Kind, name string) string { return Key("", kind) + "/" + name }

// Signal stores an event for a step that waits for it, now or later.
func (s *Snapshot) Signal(by auth.Principal, name string, data any) error {
	var known []string
	awaited := false
	for _, n := range s.Plan.Nodes {
		if n.Wait != nil && n.Wait.Event != "" {
			known, awaited = append(known, n.Wait.Event), awaited || n.Wait.Event == name
		}
	}
	if !awaited || !eventName.MatchString(name) {
		return Refuse(ErrInvalid, "no step of run %s waits for an event %q%s", s.ID, name, value.Suggest(name, known))
	}
	for prefix := EventKey(KindEvent, name); s.err == nil; {
		if end := s.Ended(); end != nil {
			return Refuse(ErrState, "run %s has ended already, as %s", s.ID, end.Status)
		}
		e := s.New(prefix+"/"+strconv.Itoa(s.Count(prefix)), Facts{By: &by}, Data{Value: data})
		if s.Commit(Batch{Entries: []*Entry{e}, Unless: []string{Key("", KindEnd, s.Epoch)}}) {
			s.Wake()
			break
		}
	}
	return s.err
}
