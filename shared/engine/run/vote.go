package run

import (
	"slices"
	"time"

	"writ/shared/base/auth"
	"writ/shared/base/value"
	"writ/shared/lang/playbook"
	"writ/shared/lang/policy"
)

// Vote is one person's answer to a gate.
type Vote struct {
	By     auth.Principal
	Digest string
	Reject bool
	Reason string
	// Form and Args are the fields of a form, as values and as text.
	Form       map[string]any
	Args       map[string]string
	BreakGlass string
}

// OpenGates gives the gates that wait for decisions.
func (s *Snapshot) OpenGates(waits []Wait) (gates []*Entry) {
	for _, w := range waits {
		if w.Kind == WaitGate && w.Run == s.ID {
			if gate := s.Get(w.On); gate != nil && !slices.Contains(gates, gate) {
				gates = append(gates, gate)
			}
		}
	}
	return gates
}

// Decide is the one way that a person's vote reaches a gate. The caller has
// checked their grants; who may meet which need is checked here.
func (s *Snapshot) Decide(v Vote) error {
	waits, err := s.Waits(s.Ctx, s.ID)
	gates := s.OpenGates(waits)
	if s.Fail(err) {
		return s.err
	}
	i := slices.IndexFunc(gates, func(g *Entry) bool { return g.Gate.Digest == v.Digest })
	switch {
	case len(gates) == 0:
		return Refuse(ErrState, "run %s is not waiting at a gate", s.ID)
	case i < 0:
		return Refuse(ErrState, "that digest is not of a gate that run %s waits at; look again with `writ show %[1]s`", s.ID)
	case !s.Clock.Now().Before(gates[i].Gate.Expires):
		return Refuse(ErrState, "the gate expired at %s", gates[i].Gate.Expires.Format(time.RFC3339))
	}
	gate := gates[i]
	if err := s.admit(gate, v); err != nil {
		return err
	}

	f := Facts{Status: Approved, By: &v.By, Digest: v.Digest, Reason: v.Reason, BreakGlass: v.BreakGlass}
	key := DecisionKey(gate.Key)
	b := Batch{Unless: []string{Key("", KindEnd, s.Epoch)}}
	switch {
	case v.Reject:
		f.Status = Rejected
	case v.BreakGlass != "":
		b.Changes = s.Notices(NoticeBreakGlass, key, v.By.Name()+" broke the glass: "+v.BreakGlass)
	default:
		b.Unless, key = append(b.Unless, key), voteKey(gate.Key, v.By)
	}
	if !v.Reject {
		if b.Entries, err = s.fillForm(gate, v); err != nil {
			return err
		}
	}
	b.Entries = append(b.Entries, s.New(key, f, Data{}))
	if !s.Commit(b) && s.err == nil {
		return Refuse(ErrState, "%s has answered this gate already, or it has just been answered by somebody else", v.By.Name())
	}
	s.Decision(gate)
	s.Wake()
	return s.err
}

func (s *Snapshot) admit(gate *Entry, v Vote) error {
	askers := s.Askers()
	asked := slices.ContainsFunc(askers, v.By.Same)
	counts := slices.ContainsFunc(gate.Gate.Needs, func(n policy.Need) bool { return n.Admits(v.By, askers) })
	switch {
	case v.By.Client:
		return Refuse(ErrForbidden, "a chat or MCP client cannot decide")
	case v.By.Person == "" && !asked:
		return Refuse(ErrForbidden, "%s maps to no person, so it cannot decide; add it under people in the environment's file", v.By.Identity)
	case counts, v.Reject && asked, v.BreakGlass != "":
		return nil
	case asked:
		return Refuse(ErrForbidden, "%s asked for this run, so somebody else has to approve it: it needs %s", v.By.Name(), gate.Gate.Needs[0])
	}
	return Refuse(ErrForbidden, "%s cannot decide this gate: it needs %s", v.By.Name(), gate.Gate.Needs[0])
}

// fillForm lets the first to approve fill the form in. The others approve those values.
func (s *Snapshot) fillForm(gate *Entry, v Vote) ([]*Entry, error) {
	form, filled := s.form(gate), s.Get(FormKey(gate.Key))
	if len(v.Form)+len(v.Args) == 0 && (filled != nil || len(form) == 0) {
		return nil, nil
	}
	values, err := form.Read(v.Form, v.Args)
	if err == nil {
		values, err = form.Bind(values)
	}
	switch {
	case err != nil:
		return nil, Refuse(ErrInvalid, "the gate's form: %w", err)
	case filled == nil:
		return []*Entry{s.New(FormKey(gate.Key), Facts{By: &v.By}, Data{Value: values})}, nil
	case value.Text(values) != value.Text(s.Data(filled).Value):
		return nil, Refuse(ErrState, "%s has filled the form in with other values; approve those, or reject", filled.By.Name())
	}
	return nil, nil
}

func (s *Snapshot) form(gate *Entry) playbook.Inputs {
	if at := s.Find(gate.Step); at != nil && at.Approve != nil {
		return at.Approve.Form
	}
	return nil
}
