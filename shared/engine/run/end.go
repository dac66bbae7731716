package run

import (
	"context"
	"maps"
	"slices"
	"strings"

	"writ/shared/base/journal"
	"writ/shared/connect/tools"
	"writ/shared/lang/plan"
)

// Seal signs whatever has been written since the last seal, and anchors the result.
func (s *Snapshot) Seal() {
	s.sealing.Lock()
	defer s.sealing.Unlock()
	for s.err == nil {
		if s.sealWith(s.List(""), Batch{}) {
			return
		}
	}
}

// sealWith commits a batch together with the seal over it and the entries.
func (s *Snapshot) sealWith(entries []*Entry, b Batch) bool {
	raw := make([]*journal.Entry, 0, len(entries)+len(b.Entries))
	for _, e := range slices.Concat(entries, b.Entries) {
		raw = append(raw, e.Raw)
	}
	if s.err != nil {
		return false
	}
	seals, err := s.Journal.Seals(s.Ctx, s.ID, s.stamp(), raw)
	if s.Fail(err) || len(seals) == 0 {
		return s.err == nil
	}
	// A long run takes several seals. The batch is the newest, so it is under the last.
	for i, seal := range seals {
		with := Batch{}
		if i == len(seals)-1 {
			with = b
		}
		with.Entries = append(slices.Clip(with.Entries), &Entry{Key: seal.Key, At: seal.At, Raw: seal})
		if !s.Commit(with) {
			return false
		}
	}
	return !s.Fail(s.Journal.Anchor(context.WithoutCancel(s.Ctx), seals[len(seals)-1]))
}

// Used sums up what entries consumed.
func Used(entries []*Entry) (u Usage) {
	for _, e := range entries {
		if e.Usage != nil && !strings.HasPrefix(e.Key, "#"+string(KindEnd)) {
			u.Add(*e.Usage)
		}
		if e.Outcome != "" && e.Outcome != tools.NotSent && e.Tool != "" {
			u.Calls++
			if plan.Writes(e.Effect) {
				u.Writes++
			}
		}
		u.Millis += e.Millis
	}
	return u
}

// End stores the run's result under its seal. The caller has listed its entries.
func (s *Snapshot) End(f Facts, d Data, unless ...string) bool {
	s.sealing.Lock()
	defer s.sealing.Unlock()
	entries := s.Entries()
	usage := Used(entries)
	f.Usage = &usage
	end := s.New(Key("", KindEnd, s.Epoch), f, d)
	b := Batch{Entries: []*Entry{end}, Unless: unless}
	b.Changes = append(b.Changes, journal.Put(ExpiryTable, TimeKey(end.At.Add(s.Settings.Retention), s.ID), s.Epoch))
	if !s.Header.Dry {
		b.Changes = append(b.Changes, s.summary(end))
		if f.Status != Succeeded && f.Status != Cancelled && !s.Opener().Undo || f.Status == Failed {
			b.Changes = append(b.Changes, s.Notices(NoticeFailed, end.Key, "It ended as "+f.Status+". "+d.Error)...)
		}
	}
	if !s.sealWith(entries, b) {
		return false
	}
	s.cache.Lock()
	s.whole = end
	s.cache.Unlock()
	s.announce()
	return true
}

// Whole makes sure that the reading holds every entry that says how the run went.
func (s *Snapshot) Whole() {
	if s.listed = s.listed || s.endedHere(); !s.listed {
		s.List("")
	}
}

func (s *Snapshot) endedHere() bool {
	s.cache.RLock()
	defer s.cache.RUnlock()
	return s.whole != nil && s.whole.Epoch == s.Epoch
}

// Entries gives the entries that this process holds, the staged ones too, in no order.
func (s *Snapshot) Entries() []*Entry {
	s.cache.RLock()
	defer s.cache.RUnlock()
	return slices.AppendSeq(slices.Clone(s.staged), maps.Values(s.entries))
}

// WindUp does what is left once the run has ended. It may be repeated, and the
// run counts as open until it has got through.
func (s *Snapshot) WindUp() {
	if !s.endedHere() {
		// Whoever ended the run may have died before they anchored its seal.
		if seals := s.List(journal.SealPrefix); len(seals) > 0 {
			s.Fail(s.Journal.Anchor(s.Ctx, seals[len(seals)-1].Raw))
		}
	}
	// A signal or a vote can have come between the last listing and the end.
	s.Seal()
	if s.Header.Parent != "" {
		s.WakeRun(s.Header.Parent)
	}
	// Reading the waits removes those that are over.
	if _, err := s.Waits(s.Ctx, s.ID); !s.Fail(err) {
		s.Commit(Batch{Changes: []journal.Change{journal.Delete(OpenTable, OpenKey(s.ID, s.Epoch))}})
	}
}
