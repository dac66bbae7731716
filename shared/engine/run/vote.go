package run

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"writ/shared/base/auth"
	"writ/shared/base/journal"
	"writ/shared/base/value"
	"writ/shared/engine/entry"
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

// Decide is the one way that a person's vote reaches a gate. The caller has
// checked their grants; who may meet which need is checked here.
func (r *Run) Decide(ctx context.Context, v Vote) error {
	read, err := r.act(ctx)
	if err != nil {
		return err
	}
	gate, err := read.openGate(ctx, v.Digest)
	if err != nil {
		return err
	}
	if err := read.admit(gate, v); err != nil {
		return err
	}
	b := Unless(entry.EndKey(read.Epoch))
	if !v.Reject {
		if err := read.fillForm(b, gate, v); err != nil {
			return err
		}
	}

	vote := &entry.Decision{Status: entry.Approved, By: &v.By, Gate: v.Digest, Reason: v.Reason, BreakGlass: v.BreakGlass}
	key := entry.DecisionKey(gate.Key)
	switch {
	case v.Reject:
		vote.Status = entry.Rejected
	case v.BreakGlass != "":
		b.Changes = r.breakGlassNotices(key, entry.Consent{By: v.By, BreakGlass: v.BreakGlass})
	default:
		b.Unless = append(b.Unless, key)
		key = entry.VoteKey(gate.Key, v.By.Name())
	}
	err = read.Writer().Commit(ctx, b.Add(key, vote, entry.Data{}))
	var refusal error
	if errors.Is(err, journal.ErrConflict) {
		refusal = Refuse(ErrState, "%s has answered this gate already, or it has just been answered by somebody else", v.By.Name())
	} else if err != nil {
		return err
	}
	// Votes are counted after a repeat too, since whatever stored the first may have died before it counted.
	defer r.Wake(ctx)
	if _, err := read.Writer().CountVotes(ctx, gate); !errors.Is(err, journal.ErrConflict) {
		return cmp.Or(refusal, err)
	}
	return refusal
}

// openGate finds the gate with a digest among those that wait for decisions.
func (r *Reader) openGate(ctx context.Context, digest string) (*entry.Gate, error) {
	waits, err := r.Runs.Waits(ctx, r.ID)
	if err != nil {
		return nil, err
	}
	refusal := Refuse(ErrState, "run %s is not waiting at a gate", r.ID)
	for _, w := range waits {
		if w.Kind != WaitGate {
			continue
		}
		gate := Get[*entry.Gate](r, entry.Key(w.On))
		switch {
		case gate == nil || gate.Digest != digest:
			refusal = Refuse(ErrState, "that digest is not of a gate that run %s waits at; look again with `writ show %[1]s`", r.ID)
		case !r.Runs.Clock.Now().Before(gate.Expires):
			return nil, Refuse(ErrState, "the gate expired at %s", gate.Expires.Format(time.RFC3339))
		default:
			return gate, nil
		}
	}
	return nil, cmp.Or(r.err, refusal)
}

func (r *Reader) admit(gate *entry.Gate, v Vote) error {
	askers := r.Askers()
	asked := slices.ContainsFunc(askers, v.By.Same)
	counts := slices.ContainsFunc(gate.Needs, func(n policy.Need) bool { return n.Admits(v.By, askers) })
	switch {
	case v.By.Client:
		return Refuse(ErrForbidden, "a chat or MCP client cannot decide")
	case v.By.Person == "" && !asked:
		return Refuse(ErrForbidden, "%s maps to no person, so it cannot decide; add it under people in the environment's file", v.By.Identity)
	case counts, v.Reject && asked, v.BreakGlass != "":
		return nil
	case asked:
		return Refuse(ErrForbidden, "%s asked for this run, so somebody else has to approve it: it needs %s", v.By.Name(), gate.Needs[0])
	}
	return Refuse(ErrForbidden, "%s cannot decide this gate: it needs %s", v.By.Name(), gate.Needs[0])
}

// fillForm lets the first to approve fill the form in. The others approve those values.
func (r *Reader) fillForm(b *Batch, gate *entry.Gate, v Vote) error {
	var form playbook.Inputs
	if at := r.Find(gate.Step); at != nil && at.Approve != nil {
		form = at.Approve.Form
	}
	filled := Get[*entry.Given](r, entry.FormKey(gate.Key))
	if len(v.Form)+len(v.Args) == 0 && (filled != nil || len(form) == 0) {
		return nil
	}
	values, err := form.Read(v.Form, v.Args)
	if err == nil {
		values, err = form.Bind(values)
	}
	switch {
	case err != nil:
		return Refuse(ErrInvalid, "the gate's form: %w", err)
	case filled == nil:
		b.Add(entry.FormKey(gate.Key), &entry.Given{By: v.By}, entry.Data{Value: values})
	case value.Text(values) != value.Text(r.Data(filled).Value):
		return Refuse(ErrState, "%s has filled the form in with other values; approve those, or reject", filled.By.Name())
	}
	return nil
}
