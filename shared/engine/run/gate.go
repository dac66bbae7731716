package run

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"writ/shared/base/auth"
	"writ/shared/base/journal"
	"writ/shared/lang/plan"
	"writ/shared/lang/playbook"
	"writ/shared/lang/policy"
)

// Gate is a point where a run waits for decisions. One without needs records
// that the plan was looked at before its first write, and needed none.
type Gate struct {
	// Digest covers the run, the gate, the plan and the values shown.
	Digest  string       `json:"digest"`
	Needs   policy.Needs `json:"needs,omitempty"`
	Risk    policy.Risk  `json:"risk"`
	Expires time.Time    `json:"expires"`
	// Phase is "undo" or "finally", or empty for the playbook's steps.
	Phase string `json:"phase,omitempty"`
}

// Shown is what a gate puts before those who decide.
type Shown struct {
	Message string          `json:"message,omitempty"`
	Calls   []*plan.Call    `json:"calls"`
	Form    playbook.Inputs `json:"form,omitempty"`

	byPath map[string][]*plan.Call
}

// Statuses of a decision, besides Rejected.
const (
	Approved = "approved"
	Expired  = "expired"
)

// DecisionKey is the key of a gate's decision.
func DecisionKey(gate string) string { return gate + "/decision" }

// FormKey is the key of the form that was filled in at a gate.
func FormKey(gate string) string { return gate + "/form" }

// OpenGate stores a gate, and reports false if another writer came first. What
// the epoch's opener agreed to beforehand is recorded as their vote at once.
func (s *Snapshot) OpenGate(key string, at *plan.Place, g Gate, shown Shown) bool {
	text, err := json.Marshal(shown)
	s.Fail(err)
	value := s.encode(Data{Value: json.RawMessage(text)})
	g.Digest = journal.Digest(fmt.Appendf(nil, "%q", []string{s.ID, key, s.Header.Plan, journal.Digest(value), fmt.Sprint(g.Needs)}))
	b := Batch{Entries: []*Entry{s.newAt(key, s.stamp(), Facts{Gate: &g, Step: at.Path}, value)}}
	if g.Phase != "undo" {
		b.Unless = CloseKeys(at)
	}

	opener, unmet := s.Opener(), g.Needs
	vote := Facts{Status: Approved, By: opener.By, Digest: g.Digest, Reason: "confirmed beforehand"}
	_, formErr := shown.Form.Bind(nil)
	if opener.BreakGlass != "" && formErr == nil && len(unmet) > 0 {
		vote.Reason, vote.BreakGlass, unmet = "", opener.BreakGlass, nil
	} else if opener.Yes {
		if unmet = g.Needs.Unmet([]auth.Principal{*opener.By}, s.Askers()); len(unmet) < len(g.Needs) {
			b.Entries = append(b.Entries, s.New(voteKey(key, *opener.By), vote, Data{}))
		}
	}
	switch {
	case len(unmet) > 0:
		var who []string
		for _, n := range unmet {
			who = append(who, n.String())
		}
		b.Changes = s.Notices(NoticeWaiting, key, fmt.Sprintf("It waits for %s. Risk: %s (%d).", strings.Join(who, " and "), g.Risk.Level, g.Risk.Score))
	case len(g.Needs) > 0:
		b.Entries = append(b.Entries, s.New(DecisionKey(key), vote, Data{}))
	}
	return s.Commit(b)
}

func voteKey(gate string, by auth.Principal) string {
	return gate + "/vote/" + journal.Digest([]byte(strings.ToLower(by.Name())))[:16]
}

// Askers gives everybody who asked for the work, and so cannot approve it.
func (s *Snapshot) Askers() (askers []auth.Principal) {
	for epoch := 0; epoch <= s.Epoch; epoch++ {
		askers = append(askers, *s.opener(epoch).By)
	}
	return append(askers, s.Header.Askers...)
}

// Shown decodes what a gate showed.
func (s *Snapshot) Shown(gate *Entry) *Shown {
	s.cache.RLock()
	shown, ok := s.shown[gate.Key]
	s.cache.RUnlock()
	if ok {
		return shown
	}
	var stored struct{ Value Shown }
	if _, err := gate.Data(); s.Fail(err) || s.Fail(json.Unmarshal(gate.Raw.Value, &stored)) {
		return &Shown{}
	}
	shown = &stored.Value
	shown.byPath = map[string][]*plan.Call{}
	for _, own := range shown.Calls {
		for _, c := range []*plan.Call{own, own.Undo, own.Fallback} {
			if c != nil && strings.Contains(c.Path, plan.Pattern) {
				shown.byPath[plan.Pattern] = append(shown.byPath[plan.Pattern], c)
			} else if c != nil {
				shown.byPath[c.Path] = append(shown.byPath[c.Path], c)
			}
		}
	}
	s.cache.Lock()
	defer s.cache.Unlock()
	if s.shown == nil {
		s.shown = map[string]*Shown{}
	}
	s.shown[gate.Key] = shown
	return shown
}

// Covers reports whether a gate showed a call.
func (s *Snapshot) Covers(gate *Entry, call *plan.Call) bool {
	shown := s.Shown(gate)
	covers := func(c *plan.Call) bool { return c.Covers(call) }
	return slices.ContainsFunc(shown.byPath[call.Path], covers) || slices.ContainsFunc(shown.byPath[plan.Pattern], covers)
}

// Stands reports whether a gate is approved. In a later epoch that takes votes
// that have not expired, and that are not of whoever has reopened the run.
func (s *Snapshot) Stands(gate *Entry) bool {
	decision := s.Get(DecisionKey(gate.Key))
	if approved := decision != nil && decision.Status == Approved; !approved || gate.Epoch == s.Epoch {
		return approved
	}
	_, unmet := s.Votes(gate)
	return len(unmet) == 0 && s.Opener().At.Before(gate.Gate.Expires)
}

// Serialise lets one goroutine of this process at a time open a gate, until it calls the result.
func (r *Run) Serialise() (done func()) {
	r.gating.Lock()
	return r.gating.Unlock
}

// Votes gives the approvals that a gate has, and the needs that they leave open.
func (s *Snapshot) Votes(gate *Entry) (votes []*Entry, unmet policy.Needs) {
	votes = s.List(gate.Key + "/vote/")
	var voters []auth.Principal
	for _, v := range votes {
		if !slices.ContainsFunc(voters, v.By.Same) {
			voters = append(voters, *v.By)
		}
	}
	return votes, gate.Gate.Needs.Unmet(voters, s.Askers())
}

// Decision gives a gate's decision, or nil while it is open. It makes the
// decision once the votes suffice or the gate has expired.
func (s *Snapshot) Decision(gate *Entry) *Entry {
	key := DecisionKey(gate.Key)
	if e := s.Get(key); e != nil {
		return e
	}
	f := Facts{Status: Approved, Digest: gate.Gate.Digest}
	if _, unmet := s.Votes(gate); len(unmet) > 0 {
		if f.Status = Expired; s.Clock.Now().Before(gate.Gate.Expires) {
			return nil
		}
	}
	if s.Commit(Add(s.New(key, f, Data{}))) {
		s.Wake()
	}
	return s.Get(key)
}

// Find gives the place that a path names, or nil.
func (s *Snapshot) Find(path string) *plan.Place {
	return s.Plan.Find(path, s.Epoch, func(p *plan.Place) int {
		if e := s.Get(Key(p.Path, KindStart)); e != nil {
			return e.Branch
		}
		return -1
	})
}
