package run

import (
	"encoding/json"
	"fmt"
	"strconv"
	"sync"
	"time"

	"writ/shared/base/auth"
	"writ/shared/base/journal"
	"writ/shared/base/value"
	"writ/shared/connect/model"
	"writ/shared/connect/tools"
	"writ/shared/lang/catalog"
	"writ/shared/lang/plan"
	"writ/shared/lang/policy"
)

// Kind is what an entry records. A key is PATH#KIND, then any numbers after
// slashes. The run itself has the empty path. Below, E is an epoch and N counts
// from zero.
type Kind string

// The kinds of entry.
const (
	KindStart    Kind = "start"    // a step began, and what it chose; for the run, its header
	KindDone     Kind = "done"     // a step is over for good
	KindFailed   Kind = "failed"   // /E: a step failed, and a resume would reopen it
	KindClose    Kind = "close"    // /E: nothing new may start inside
	KindOpened   Kind = "opened"   // /E: a pass of a foreach began
	KindFailure  Kind = "failure"  // /E/N: one more pass of a foreach failed
	KindLocked   Kind = "locked"   // /E
	KindUnlocked Kind = "unlocked" // /E
	KindChild    Kind = "child"    // /E: a child run is about to start

	KindClaim      Kind = "claim"      // /N: a write is about to be sent
	KindOutcome    Kind = "outcome"    // /N: what came of a call
	KindUnknown    Kind = "unknown"    // /N: a person has to say what came of it
	KindResolution Kind = "resolution" // /N: they, or a verify, said

	KindGate  Kind = "gate"  // /N on the run, /E on an approve step; then /vote/WHO, /form and /decision
	KindEvent Kind = "event" // /NAME/N: a signal came
	KindTaken Kind = "taken" // /NAME/N: a step took it

	KindReopen   Kind = "reopen"   // /N: epoch N+1 began
	KindUndoing  Kind = "undoing"  // the first undo is about to be sent
	KindUndone   Kind = "undone"   // a step's undo succeeded
	KindRollback Kind = "rollback" // /E: how far the rollback got
	KindEnd      Kind = "end"      // /E
	KindExpired  Kind = "expired"  // the run's values were deleted
)

// Key gives the key of an entry.
func Key(path string, kind Kind, numbers ...int) string {
	key := path + "#" + string(kind)
	for _, n := range numbers {
		key += "/" + strconv.Itoa(n)
	}
	return key
}

// Statuses of a run.
const (
	Running    = "running"
	Waiting    = "waiting"
	Succeeded  = "succeeded"
	Failed     = "failed"
	RolledBack = "rolled_back"
	Rejected   = "rejected"
	Denied     = "denied"
	Cancelled  = "cancelled"
)

// Reasons to close a scope, besides Failed, Rejected, Denied and Cancelled.
const (
	Returned = "returned"
	Joined   = "joined"
	Finished = "finished"
	Planned  = "planned"  // a dry run has gone as far as it may
	Busy     = "busy"     // the lock is held, and the playbook says to skip
	Rollback = "rollback" // somebody asked for one
)

// Outcomes of a call, besides the deliveries of package tools.
const (
	Answered tools.Delivery = "ok"
	// Unmet means that the tool answered, but its expect does not hold.
	Unmet tools.Delivery = "unmet"
)

// Facts are what an entry keeps for good. No data of the estate goes in them.
type Facts struct {
	Epoch  int    `json:"epoch,omitempty"`
	Status string `json:"status,omitempty"`
	// Step is the path of the step that caused the entry.
	Step string `json:"step,omitempty"`
	// From is the key of the entry that holds a step's result.
	From string `json:"from,omitempty"`

	By *auth.Principal `json:"by,omitempty"`
	// Reason is in a person's words, or says what acted in their place.
	Reason     string `json:"reason,omitempty"`
	Yes        bool   `json:"yes,omitempty"`
	BreakGlass string `json:"break_glass,omitempty"`
	Undo       bool   `json:"undo,omitempty"`

	Branch      int           `json:"branch,omitempty"`
	Items       int           `json:"items,omitempty"`
	Batch       int           `json:"batch,omitempty"`
	Pause       time.Duration `json:"pause,omitempty"`
	MaxFailures int           `json:"max_failures,omitempty"`
	// Last marks the pass after which a loop's until held.
	Last     bool      `json:"last,omitempty"`
	Deadline time.Time `json:"deadline,omitzero"`
	Child    string    `json:"child,omitempty"`
	Lock     string    `json:"lock,omitempty"`

	Tool    string         `json:"tool,omitempty"`
	Profile string         `json:"profile,omitempty"`
	Effect  catalog.Effect `json:"effect,omitempty"`
	Owner   string         `json:"owner,omitempty"`
	// Waived says what let a call go without a gate that it would have needed.
	Waived  string         `json:"waived,omitempty"`
	Outcome tools.Delivery `json:"outcome,omitempty"`
	// Doubt means that this attempt, or one before it, may have written unseen.
	Doubt   bool `json:"doubt,omitempty"`
	Crashed bool `json:"crashed,omitempty"`
	// Unverified means that the step's verify did not hold before the write.
	Unverified bool `json:"unverified,omitempty"`
	// Round ties a look by verify to the attempt that it follows.
	Round  string `json:"round,omitempty"`
	Millis int64  `json:"ms,omitempty"`

	// Digest names the gate that a vote or a decision is for, or that covered a call.
	Digest string  `json:"digest,omitempty"`
	Gate   *Gate   `json:"gate,omitempty"`
	Usage  *Usage  `json:"usage,omitempty"`
	Header *Header `json:"header,omitempty"`
}

// Usage is what a run, or a part of one, consumed.
type Usage struct {
	Calls  int64 `json:"calls,omitempty"`
	Writes int64 `json:"writes,omitempty"`
	// Millis is the time spent in tools and models.
	Millis int64 `json:"ms,omitempty"`
	model.Usage
}

// Add counts other in.
func (u *Usage) Add(other Usage) {
	u.Calls += other.Calls
	u.Writes += other.Writes
	u.Millis += other.Millis
	u.Usage.Add(other.Usage)
}

// Header is what a run was started with.
type Header struct {
	Version int    `json:"version"`
	Env     string `json:"env"`
	Catalog string `json:"catalog"`
	Commit  string `json:"commit,omitempty"`
	// Name is the playbook's, or stands in for it.
	Name    string        `json:"name"`
	Target  policy.Target `json:"target"`
	Profile string        `json:"profile,omitempty"`
	// Trigger is cli (the local owner), api, chat, mcp, cron, webhook or event.
	Trigger string `json:"trigger"`
	// Origin is named, search or model.
	Origin string `json:"origin"`
	// Chosen means that the requester has to confirm writes.
	Chosen bool        `json:"chosen,omitempty"`
	Plan   string      `json:"plan"`
	Risk   policy.Risk `json:"risk"`
	// Free means that nothing foreseeable calls for a gate before the first write.
	Free bool `json:"free,omitempty"`
	Dry  bool `json:"dry,omitempty"`
	// Written means that the playbook's source is stored with the run.
	Written bool       `json:"written,omitempty"`
	Taint   plan.Taint `json:"taint,omitzero"`
	Parent  string     `json:"parent,omitempty"`
	// Askers are those who had reopened the runs above a child. They cannot approve it.
	Askers []auth.Principal `json:"askers,omitempty"`
	// Root is set on a detached playbook: it is the target whose grant covers this run too.
	Root  *policy.Target `json:"root,omitempty"`
	Depth int            `json:"depth,omitempty"`
	// Fingerprint tells a repeated request from another with the same key.
	Fingerprint string `json:"fingerprint,omitempty"`
}

// Grant is what the requester has to be granted for the run to go on.
func (h Header) Grant() policy.Target {
	if h.Root != nil {
		return *h.Root
	}
	return h.Target
}

// FormatVersion is the version of the entries that this code writes.
const FormatVersion = 1

// Data is the part of an entry that expires.
type Data struct {
	Value any
	Args  any
	Error string
}

// Entry is a decoded journal entry.
type Entry struct {
	Facts
	Key string
	At  time.Time
	Raw *journal.Entry

	once sync.Once
	data Data
	err  error
}

func decode(raw *journal.Entry) (*Entry, error) {
	e := &Entry{Key: raw.Key, At: raw.At, Raw: raw}
	if err := json.Unmarshal(raw.Facts, &e.Facts); err != nil {
		return nil, fmt.Errorf("entry %s of run %s: %w", raw.Key, raw.Run, err)
	}
	return e, nil
}

// Data decodes the entry's value. It is always read from its stored form, so
// that the process which wrote it sees just what any other would.
func (e *Entry) Data() (Data, error) {
	e.once.Do(func() {
		if e.Raw.Digest == "" {
			return
		}
		if e.Raw.Value == nil {
			e.err = fmt.Errorf("%w: the value of %s is no longer stored", ErrState, e.Key)
			return
		}
		var decoded any
		decoded, e.err = value.Decode(e.Raw.Value)
		fields, _ := decoded.(map[string]any)
		e.data.Value, e.data.Args = fields["value"], fields["args"]
		e.data.Error, _ = fields["error"].(string)
	})
	return e.data, e.err
}

// encode gives nil for no data. The salt keeps a digest from confirming a guess.
func (d Data) encode(salt string) ([]byte, error) {
	if d.Value == nil && d.Args == nil && d.Error == "" {
		return nil, nil
	}
	fields := make(map[string]any, 2)
	for name, value := range map[string]any{"value": d.Value, "args": d.Args, "error": d.Error, "salt": salt} {
		if text, isText := value.(string); value != nil && (!isText || text != "" || name == "value") {
			fields[name] = value
		}
	}
	return value.Encode(fields)
}
