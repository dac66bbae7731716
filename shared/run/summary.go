package run

import (
	"fmt"
	"time"

	"writ/shared/journal"
	"writ/shared/policy"
)

// SummaryTable lists runs by the time they started. Dry runs are left out.
const SummaryTable = "runs"

// Summary is a run's line in a list. Its stored status is running until the run ends.
type Summary struct {
	ID        string        `json:"id"`
	Status    string        `json:"status"`
	Playbook  string        `json:"playbook"`
	Target    policy.Target `json:"target"`
	Profile   string        `json:"profile,omitempty"`
	Requester string        `json:"requester"`
	Trigger   string        `json:"trigger"`
	Parent    string        `json:"parent,omitempty"`
	StartedAt time.Time     `json:"started_at"`
	EndedAt   time.Time     `json:"ended_at,omitzero"`
	Usage     Usage         `json:"usage"`
}

// TimeKey sorts records by time.
func TimeKey(t time.Time, id string) string { return fmt.Sprintf("%017d-%s", t.UnixMicro(), id) }

// Summary describes the run as of an end entry, or of none.
func (r *Run) Summary(end *Entry) Summary {
	h := r.Header
	sum := Summary{
		ID: r.ID, Status: Running, Playbook: h.Name, Target: h.Grant(), Profile: h.Profile,
		Requester: r.Requester.Name(), Trigger: h.Trigger, Parent: h.Parent, StartedAt: r.Started,
	}
	if end != nil {
		sum.Status, sum.EndedAt, sum.Usage = end.Status, end.At, *end.Usage
	}
	return sum
}

func (r *Run) summary(end *Entry) journal.Change {
	return journal.Put(SummaryTable, TimeKey(r.Started, r.ID), r.Summary(end))
}
