package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"writ/shared/base/journal"
	"writ/shared/engine/entry"
	"writ/shared/lang/catalog"
)

// NoticeTable is the outbox. A notice is stored with the entry that it is
// about, so it is neither lost in a crash nor stored twice.
const NoticeTable = "notices"

// The events that notices announce.
const (
	NoticeWaiting    = "waiting"
	NoticeFailed     = "failed"
	NoticeUnknown    = "unknown"
	NoticeBreakGlass = "break-glass"
)

// Notice is what a receiver is told.
type Notice struct {
	// ID is the same each time that one notice is delivered.
	ID        string    `json:"id"`
	Event     string    `json:"event"`
	Env       string    `json:"env"`
	Run       string    `json:"run"`
	Playbook  string    `json:"playbook"`
	Requester string    `json:"requester"`
	Text      string    `json:"text"`
	Link      string    `json:"link"`
	At        time.Time `json:"at"`
}

// PendingNotice is a record of NoticeTable.
type PendingNotice struct {
	Notice   Notice         `json:"notice"`
	To       catalog.Notify `json:"to"`
	Attempts int            `json:"attempts,omitempty"`
	Due      time.Time      `json:"due"`
}

const maxNoticeText = 600

// Notices gives the records that announce an event, which the entry at key caused.
func (r *Run) Notices(event string, key entry.Key, text string) (changes []journal.Change) {
	if runes := []rune(text); len(runes) > maxNoticeText {
		text = string(runes[:maxNoticeText]) + "…"
	}
	for i, to := range r.Settings.Notify {
		if len(to.On) > 0 && !slices.Contains(to.On, event) {
			continue
		}
		n := Notice{
			ID: ID(r.ID, string(key), event), Event: event, Env: r.Header.Env, Run: r.ID, Playbook: r.Header.Name,
			Requester: r.Requester.Name(), Text: strings.TrimSpace(text), Link: r.Runs.Link(r.Settings, r.ID), At: r.Runs.Clock.Now().UTC(),
		}
		changes = append(changes, journal.Put(NoticeTable, TimeKey(n.At, fmt.Sprint(n.ID, "-", i)), PendingNotice{Notice: n, To: to, Due: n.At}))
	}
	return changes
}

func (r *Run) breakGlassNotices(key entry.Key, c entry.Consent) []journal.Change {
	if c.BreakGlass == "" {
		return nil
	}
	return r.Notices(NoticeBreakGlass, key, c.By.Name()+" broke the glass: "+c.BreakGlass)
}

// Link is where a person sees a run: under the environment's url, else the deployment's own.
func (rs *Runs) Link(env *catalog.Environment, id string) string {
	return strings.TrimSuffix(cmp.Or(env.URL, rs.URL), "/") + "/#/runs/" + id
}
