package run

import (
	"cmp"
	"context"
	"math"
	"slices"

	"writ/shared/base/auth"
	"writ/shared/base/journal"
	"writ/shared/engine/entry"
)

// A journal that has been put back from a backup has forgotten the writes since,
// and would send them again. Its anchors, which are kept elsewhere, give that away.
// Its open runs are then held, until a person has looked at their targets.

// lostEntries gives a digest of the run's anchored entries that the journal lacks, or "" if it has them all.
func (r *Run) lostEntries(ctx context.Context) (string, error) {
	anchors, err := r.Runs.Journal.Anchors.List(ctx, r.ID)
	if err != nil {
		return "", err
	}
	lost, err := r.Runs.Journal.Lacks(ctx, r.ID, anchors)
	if err != nil || len(lost) == 0 {
		return "", err
	}
	hashes := make([]string, len(lost))
	for i, anchor := range lost {
		hashes[i] = anchor.Hash
	}
	slices.Sort(hashes)
	return ID(slices.Compact(hashes)...), nil
}

// Outdated reports whether the run's journal is behind its anchors, and nobody has accepted that.
func (r *Run) Outdated(ctx context.Context) (bool, error) {
	lost, err := r.lostEntries(ctx)
	if err != nil || lost == "" {
		return false, err
	}
	read := r.Read(ctx, 0)
	return !read.Has(entry.TrustedKey(lost)), read.err
}

func (r *Run) refuseOutdated() error {
	return Refuse(ErrState, "the journal is older than its anchors, so run %s may have made writes that it no longer records; "+
		"look at its targets, then `writ cancel %[1]s`, or add --anyway to `writ resume %[1]s`", r.ID)
}

// checkUpToDate refuses to reopen a run whose journal is out of date, unless the person insists.
func (r *Run) checkUpToDate(ctx context.Context, req Reopening) error {
	open, err := r.Runs.OpenRecord(ctx, r.ID)
	outdated := open.Held
	if err == nil && !outdated {
		outdated, err = r.Outdated(ctx)
	}
	switch {
	case err != nil || !outdated:
		return err
	case !req.Anyway:
		return r.refuseOutdated()
	}
	return r.trust(ctx, req.By)
}

func (r *Run) heldWait(epoch int) Wait {
	return Wait{Run: r.ID, Kind: WaitRestored, EndedBy: Watches(entry.EndKey(epoch))}
}

// Hold keeps every engine from driving an open run, and tells those who watch for waiting runs.
// One that has ended, and has only to be wound up, is not held.
func (r *Run) Hold(ctx context.Context, o Open) (held bool, err error) {
	if o.Held || r.Read(ctx, o.Epoch).Ended() != nil {
		return o.Held, nil
	}
	o.Held, o.Due = true, math.MaxInt64
	changes := r.Notices(NoticeWaiting, entry.TrustedKey(ID()), "Its journal is older than its anchors, so it is held until somebody has looked.")
	changes = append(changes, o.Change(), r.heldWait(o.Epoch).change())
	return true, journal.Apply(ctx, r.Runs.Journal.Store, changes...)
}

// HoldAll holds every open run.
func (rs *Runs) HoldAll(ctx context.Context) error {
	return journal.Each(ctx, rs.Journal.Store, journal.Query{Table: OpenTable}, func(_ journal.Record, o Open) error {
		r, err := rs.Open(ctx, o.Run)
		if err != nil {
			// A run that cannot be opened cannot be driven either, and `writ audit verify` has to get to it.
			rs.Log.Error("a run could not be held", "run", o.Run, "error", err)
			return nil
		}
		_, err = r.Hold(ctx, o)
		return err
	})
}

// trust records that a person goes on with the journal as it is, and lets the run be driven again.
func (r *Run) trust(ctx context.Context, by auth.Principal) error {
	lost, err := r.lostEntries(ctx)
	if err != nil {
		return err
	}
	o, err := r.Runs.OpenRecord(ctx, r.ID)
	if err != nil {
		return err
	}
	read, b := r.Latest(ctx), &Batch{}
	if key := entry.TrustedKey(cmp.Or(lost, ID())); !read.Has(key) {
		b.Add(key, &entry.Given{By: by}, entry.Data{})
	}
	held := o.Held
	if held {
		o.Held, o.Due = false, r.Runs.Clock.Now().UnixMilli()
		b.Changes = []journal.Change{o.Change(), journal.Delete(WaitTable, r.heldWait(o.Epoch).change().Key)}
	}
	if err := read.Writer().Commit(ctx, b); err != nil {
		return err
	}
	if err := read.Writer().Seal(ctx); err != nil {
		return err
	}
	if held {
		r.Wake(ctx)
	}
	return nil
}
