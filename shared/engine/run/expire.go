package run

import (
	"cmp"
	"context"
	"errors"

	"writ/shared/base/journal"
	"writ/shared/engine/entry"
)

// ExpiryTable lists runs by the time that their values are to be deleted.
const ExpiryTable = "expiry"

// Expire deletes the values of up to limit runs whose retention is over, and counts them.
func (rs *Runs) Expire(ctx context.Context, limit int) (n int, err error) {
	due := journal.Query{Table: ExpiryTable, After: TimeKey(rs.Clock.Now(), "~"), Descending: true, Limit: limit}
	var failures []error
	err = journal.Each(ctx, rs.Journal.Store, due, func(record journal.Record, epoch int) error {
		switch err := rs.expire(ctx, record.Key[len(record.Key)-IDLength:], epoch); {
		case errors.Is(err, errHeld):
			return nil
		case err != nil && !errors.Is(err, ErrNotFound):
			failures = append(failures, err)
			return nil
		}
		n++
		return journal.Apply(ctx, rs.Journal.Store, journal.Delete(ExpiryTable, record.Key))
	})
	return n, errors.Join(append(failures, err)...)
}

func (rs *Runs) expire(ctx context.Context, id string, epoch int) error {
	r, err := rs.Open(ctx, id)
	if err != nil {
		return err
	}
	if parent := r.Header.Parent; parent != "" && r.Header.Target.Agent != "" {
		open, err := rs.Journal.Store.Records(ctx, journal.Query{Table: OpenTable, Prefix: parent, Limit: 1})
		if err != nil || len(open) > 0 {
			return cmp.Or(err, errHeld)
		}
	}
	read := r.Read(ctx, epoch)
	if !read.Expired() {
		b := Unless(entry.ReopenKey(epoch)).Add(entry.ExpiredKey, &entry.Mark{}, entry.Data{})
		if err := read.Writer().Commit(ctx, b); err != nil && !errors.Is(err, journal.ErrConflict) {
			return err
		}
	}
	// A run that was reopened gets a new expiry when it ends again.
	if !read.Expired() {
		return read.err
	}
	if err := read.Writer().Seal(ctx); err != nil {
		return err
	}
	rs.forget(id)
	if err := rs.Journal.Store.Expire(ctx, id); err != nil {
		return err
	}
	return journal.Apply(ctx, rs.Journal.Store, journal.Delete(SpendTable, id))
}

// errHeld puts off the expiry of a run whose parent has yet to read its outputs.
var errHeld = errors.New("its parent is still running")
