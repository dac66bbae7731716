package run

import (
	"context"
	"fmt"
	"time"

	"writ/shared/base/journal"
)

// OpenTable has a record for each epoch of a run that has not been wound up.
// It is how a run that nobody is driving gets found.
const OpenTable = "open"

// Open is a record of OpenTable. The fields after Held are the engine's.
type Open struct {
	Run   string `json:"run"`
	Epoch int    `json:"epoch"`
	// Started is when the run began, and Since when the epoch did.
	Started time.Time `json:"started"`
	Since   time.Time `json:"since"`
	// Held forbids any engine to drive the run, because its journal may be out of date.
	Held bool `json:"held,omitempty"`
	// Driver starts out as the owner that opened the epoch.
	Driver string `json:"driver,omitempty"`
	// Due is when the run next needs a driver, in Unix milliseconds.
	Due   int64 `json:"due"`
	Wakes int   `json:"wakes,omitempty"`
	// Stalled says why the last driver had to give up.
	Stalled string `json:"stalled,omitempty"`
}

// OpenKey is the key of an epoch's record in OpenTable.
func OpenKey(run string, epoch int) string { return fmt.Sprintf("%s/%d", run, epoch) }

// Change gives the change that stores the record.
func (o Open) Change() journal.Change { return journal.Put(OpenTable, OpenKey(o.Run, o.Epoch), o) }

// opening gives the record that an epoch begins with.
func (r *Run) opening(epoch int, at time.Time) journal.Change {
	return Open{Run: r.ID, Epoch: epoch, Started: r.Started, Since: at, Driver: r.Runs.Engine.Owner()}.Change()
}

// OpenRecord gives the record of a run's newest open epoch, which is empty if there is none.
func (rs *Runs) OpenRecord(ctx context.Context, id string) (newest Open, err error) {
	err = journal.Each(ctx, rs.Journal.Store, journal.Query{Table: OpenTable, Prefix: id}, func(_ journal.Record, o Open) error {
		if o.Epoch >= newest.Epoch {
			newest = o
		}
		return nil
	})
	return newest, err
}

// pickUpTime is more than any live process takes to pick up a run that is due.
const pickUpTime = 5 * time.Second

// Abandoned reports whether an open run needs a driver, and has none.
func (rs *Runs) Abandoned(o Open) bool {
	switch {
	case o.Run == "" || o.Held:
		return false
	case o.Driver != "":
		return !rs.Engine.Alive(o.Driver)
	}
	return o.Due < rs.Clock.Now().Add(-pickUpTime).UnixMilli()
}
