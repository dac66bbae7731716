package executor

import (
	"fmt"
	"strings"

	"writ/shared/base/journal"
	"writ/shared/base/value"
	"writ/shared/engine/run"
	"writ/shared/lang/plan"
)

// lockTable holds each lock under the digest of its key, and its waiters beside it.
const lockTable = "locks"

type holder struct {
	Run   string `json:"run"`
	Path  string `json:"path"`
	Epoch int    `json:"epoch"`
}

// lock proceeds once the playbook at p holds its lock. A lock has no timeout: it
// is held until the playbook's last call has settled, however long that takes.
func (v *visit) lock(p *plan.Place) verdict { return v.acquire(p, p.Path, v.Opener().Undo) }

// acquire takes the lock of the playbook at p, and records it at a path.
func (v *visit) acquire(p *plan.Place, path string, rollingBack bool) verdict {
	key := run.Key(path, run.KindLocked, p.Epoch)
	if v.Get(key) != nil {
		return proceed
	}
	if v.Closed(p) != nil && !rollingBack {
		return v.interruptedAtLock(p)
	}
	val, err := v.eval(p.Inside(), p.Playbook.Lock.Key)
	if err != nil {
		return v.refuseLock(p, run.Failed, v.concealAll(p.Inside(), err.Error()))
	}
	name := journal.Digest([]byte(value.Text(val)))
	held, stored, err := journal.Read[holder](v.Ctx, v.Journal.Store, lockTable, name)
	if v.Fail(err) {
		return redo
	}
	me, waiter := holder{v.ID, path, p.Epoch}, name+"/"+v.ID
	if stored == nil {
		b := run.Add(v.New(key, run.Facts{Lock: name}, run.Data{}))
		b.Changes = []journal.Change{journal.Put(lockTable, name, me).If(nil), journal.Delete(lockTable, waiter)}
		if !rollingBack {
			b.Unless = run.CloseKeys(p)
		}
		return v.commit(b, proceed)
	}
	if held.Run == v.ID && (rollingBack || held.Path == "" || strings.HasPrefix(p.Path, held.Path+".")) {
		return v.commit(run.Add(v.New(key, run.Facts{}, run.Data{})), proceed)
	}

	message := fmt.Sprintf("run %s holds the lock", held.Run)
	switch {
	case rollingBack:
	case p.Playbook.Lock.OnBusy == "skip" && p.Epoch > 0:
		// Somebody has asked for this very run to go on, and it may be half done.
	case p.Playbook.Lock.OnBusy == "skip":
		return v.refuseLock(p, run.Busy, message)
	case p.Playbook.Lock.OnBusy == "fail":
		return v.refuseLock(p, run.Failed, message)
	}
	if v.Fail(journal.Apply(v.Ctx, v.Journal.Store, journal.Put(lockTable, waiter, me))) {
		return redo
	}
	released := []plan.Watch{{Run: held.Run, Key: run.Key(held.Path, run.KindUnlocked, held.Epoch)}}
	return v.await(p, run.Wait{Kind: run.WaitLock, On: held.Run, EndedBy: released})
}

func (v *visit) interruptedAtLock(p *plan.Place) verdict {
	if p.Outer == nil {
		return stop
	}
	return v.interrupted(p)
}

func (v *visit) refuseLock(p *plan.Place, status, message string) verdict {
	switch {
	case p.Outer == nil:
		v.Close("", run.Facts{Status: status}, run.Data{Error: message})
		return stop
	case status == run.Busy:
		return v.conclude(p, run.Facts{Status: plan.Skipped}, run.Data{}, run.Batch{})
	}
	return v.fail(p, message)
}

// unlock releases the lock of the playbook at p, if it holds one, and wakes the waiters.
func (v *visit) unlock(p *plan.Place) {
	if p.Playbook != nil && p.Playbook.Lock != nil {
		v.release(p.Path)
	}
}

func (v *visit) release(path string) {
	locked := v.Get(run.Key(path, run.KindLocked, v.Epoch))
	if locked == nil || locked.Lock == "" {
		return
	}
	for key := run.Key(path, run.KindUnlocked, v.Epoch); v.Get(key) == nil && v.Err() == nil; {
		b := run.Add(v.New(key, run.Facts{}, run.Data{}))
		b.Changes = []journal.Change{journal.Delete(lockTable, locked.Lock)}
		v.Commit(b)
	}
	v.Fail(journal.Each(v.Ctx, v.Journal.Store, journal.Query{Table: lockTable, Prefix: locked.Lock + "/"}, func(r journal.Record, waiter holder) error {
		err := journal.Apply(v.Ctx, v.Journal.Store, journal.Delete(lockTable, r.Key))
		v.WakeRun(waiter.Run)
		return err
	}))
}
