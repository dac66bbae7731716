package run

import (
	"context"
	"encoding/hex"
	"errors"

	"writ/shared/base/journal"
	"writ/shared/engine/entry"
)

// KeyTable has one record, a MAC of fixed text, by which a journal knows its own key.
const KeyTable = "keys"

const keyRecord = "mac"

// ErrWrongKey means that the journal was written under another key than this process has.
var ErrWrongKey = errors.New("the key is not the one that this journal was written with")

// CheckKey refuses a key that is not the journal's. Entries written under it could
// never be read together with the others. A journal that has no runs takes any key as its own.
func (rs *Runs) CheckKey(ctx context.Context) error {
	if rs.keyChecked.Load() {
		return nil
	}
	mine := hex.EncodeToString(rs.Journal.Signer.MAC([]byte("key check\n")))
	its, stored, err := journal.Read[string](ctx, rs.Journal.Store, KeyTable, keyRecord)
	if err != nil {
		return err
	}
	if stored == nil {
		if err := rs.checkKeyByFirstRun(ctx); err != nil {
			return err
		}
		err := journal.Apply(ctx, rs.Journal.Store, journal.Put(KeyTable, keyRecord, mine).If(nil))
		if errors.Is(err, journal.ErrConflict) {
			return rs.CheckKey(ctx)
		}
		if err != nil {
			return err
		}
	} else if its != mine {
		return ErrWrongKey
	}
	rs.keyChecked.Store(true)
	return nil
}

// checkKeyByFirstRun is for a journal that does not have the record yet.
func (rs *Runs) checkKeyByFirstRun(ctx context.Context) error {
	return journal.Each(ctx, rs.Journal.Store, journal.Query{Table: SummaryTable, Limit: 1}, func(_ journal.Record, first Summary) error {
		_, err := rs.Journal.Get(ctx, first.ID, []string{string(entry.HeaderKey)})
		if errors.Is(err, journal.ErrTampered) {
			return ErrWrongKey
		}
		return err
	})
}
