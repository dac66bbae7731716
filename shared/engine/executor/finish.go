package executor

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"writ/shared/engine/run"
	"writ/shared/lang/plan"
)

// endStatus is the status that a closing leads to, before any rollback.
func endStatus(closed *run.Entry) string {
	switch closed.Status {
	case run.Returned, run.Finished, run.Planned, run.Busy, run.Joined:
		return run.Succeeded
	case run.Rollback:
		return run.RolledBack
	}
	return closed.Status
}

// settle fixes how the run went, ahead of its finally block, and rolls back if there is cause.
func (v *visit) settle(root *plan.Place) verdict {
	if v.Ended() != nil {
		return next
	}
	v.Whole()
	if d := v.unwind(root); d.held() {
		return d
	}
	if key := run.Key("", run.KindClose, v.Epoch); v.Get(key) == nil {
		return v.commit(run.Add(v.New(key, run.Facts{Status: run.Finished}, run.Data{})), next)
	}
	return next
}

// unwind proceeds once no write is in flight and any rollback is over. The caller has listed the entries.
func (v *visit) unwind(root *plan.Place) verdict {
	closed := v.Get(run.Key("", run.KindClose, v.Epoch))
	if closed == nil {
		if t := v.tally(root, 0); t.pending > 0 || t.failure != nil {
			v.Fail(fmt.Errorf("run %s came to its end with steps still to do", v.ID))
			return redo
		}
		return proceed
	}
	if v.Get(run.Key("", run.KindRollback, v.Epoch)) != nil {
		return proceed
	}
	for _, e := range v.Entries() {
		site, number, isClaim := strings.Cut(e.Key, "#"+string(run.KindClaim))
		if isClaim && !strings.HasSuffix(site, ":"+string(plan.RoleUndo)) && v.Get(run.Key(site, run.KindOutcome)+number) == nil {
			// Only another walk of the machine can have sent it, and that walk will settle it.
			return sleep(time.Second)
		}
	}
	failed := endStatus(closed) != run.Succeeded && closed.Status != run.Cancelled
	if closed.Undo || failed && !root.Playbook.StopOnFailure {
		return v.rollBack(closed.Undo)
	}
	return proceed
}

// finish ends the run, and winds it up.
func (v *visit) finish(root *plan.Place) verdict {
	v.Whole()
	if d := v.end(root); d.held() {
		return d
	}
	v.x.Tools.EndRun(v.ID)
	v.WindUp()
	return next
}

// end proceeds once the run has ended. The caller has listed its entries.
func (v *visit) end(root *plan.Place) verdict {
	if v.Ended() != nil {
		return proceed
	}
	if d := v.unwind(root); d.held() {
		return d
	}
	v.unlock(root)
	var unless []string
	key := run.Key("", run.KindClose, v.Epoch)
	if v.Get(key) == nil {
		unless = []string{key}
	}
	if f, d := v.outcomeOf(root, v.Get(key)); !v.End(f, d, unless...) {
		return redo
	}
	return proceed
}

func (v *visit) outcomeOf(root *plan.Place, closed *run.Entry) (f run.Facts, d run.Data) {
	f.Status = run.Succeeded
	var faults []string
	if closed != nil {
		f.Status, f.Step, f.Reason = endStatus(closed), closed.Step, closed.Status
		faults = append(faults, describe(closed, v.Data(closed).Error))
	}
	if rollback := v.Get(run.Key("", run.KindRollback, v.Epoch)); rollback != nil {
		switch f.Undo = rollback.Undo; {
		case f.Undo && f.Status == run.Failed:
			f.Status = run.RolledBack
		case rollback.Status == run.Failed && f.Status == run.RolledBack:
			f.Status = run.Failed
		}
		faults = append(faults, v.Data(rollback).Error)
	}
	if root.Finally != nil {
		if over := v.Over(root.Child(root.Finally)); over != nil && over.Status == plan.Failed {
			if f.Status == run.Succeeded {
				f.Status, f.Step = run.Failed, over.Step
			}
			faults = append(faults, describe(over, v.Data(over).Error))
		}
	}

	var err error
	switch {
	case f.Reason == run.Rollback && v.Get(run.Key("", run.KindUndoing)) == nil:
		// No undo was sent, so the run stands as it did.
		before := v.Get(run.Key("", run.KindEnd, v.Epoch-1))
		f.Status, f.Reason, d.Value = before.Status, before.Reason, v.Data(before).Value
		if before.Status != run.Succeeded {
			faults = append([]string{v.Data(before).Error}, faults...)
		}
	case f.Status != run.Succeeded || f.Reason == run.Busy:
	case f.Reason == run.Returned:
		d.Value = v.Data(v.Get(closed.From)).Value
	case f.Reason == run.Planned:
		j, _ := v.policy(plan.Site{At: root})
		preview := v.Preview(j, true)
		if err = preview.Settle(); err == nil {
			var text json.RawMessage
			text, err = json.Marshal(preview)
			d.Args, faults = text, append(faults, approvalsAhead(preview)...)
		}
	default:
		d.Value, err = v.eval(root.Inside(), root.Playbook.Outputs)
	}
	if err != nil {
		f.Status, faults = run.Failed, append(faults, "outputs: "+v.concealAll(root.Inside(), err.Error()))
	}
	for _, fault := range faults {
		if fault != "" && d.Error != "" {
			d.Error += "; "
		}
		d.Error += fault
	}
	return f, d
}

// describe words the entry that stopped a run, or its finally block.
func describe(cause *run.Entry, message string) string {
	switch {
	case cause.Status == run.Cancelled:
		return "cancelled by " + strings.TrimSuffix(cause.By.Name()+": "+cause.Reason, ": ")
	case message != "" && cause.Step != "":
		return fmt.Sprintf("step %s: %s", cause.Step, message)
	}
	return message
}
