package estate

import (
	"fmt"
	"strings"

	"writ/shared/service/api"
)

// judgeBudget: calls keep within the budget, clean-up aside, and none is counted twice.
func (o *oracle) judgeBudget(r *api.Run) {
	charged := o.callsThat(func(c *call) bool {
		// What is safe to repeat may be sent again after a crash or a second delivery, as the same call.
		mayBeRepeat := c.tool != toolCreate && (c.orphaned || o.repeats > 0)
		return !c.isPartOfUndo() && !o.model.stepAt(c.Key).inFinally && c.fate != unreachable && !mayBeRepeat
	})
	if o.model.budget > 0 && len(charged) > o.model.budget {
		o.faultf("%d calls were made on a budget of %d", len(charged), o.model.budget)
	}
	// A process may die after it has counted a call and before it sends it.
	unsent := len(o.callsThat(func(c *call) bool { return c.fate == unreachable && !c.orphaned }))
	if int(r.Usage.Calls) > len(o.calls)-unsent+o.crashes {
		o.faultf("%d calls are counted, but %d were made", r.Usage.Calls, len(o.calls)-unsent)
	}
	// Where steps overlap, one may be stopped between being counted and being sent.
	overlaps := o.model.root.contains(func(s *step) bool { return s.unordered || s.concurrent })
	accounted := int(r.Usage.Calls) + len(o.callsThat(func(c *call) bool { return c.fate == unreachable }))
	// After a crash the looks ahead of a write are made afresh, and may overrun a budget that has counted the write.
	if o.model.root.contains(func(s *step) bool { return s.looksFirst }) {
		accounted += o.crashes
	}
	if strings.Contains(r.Error, "budget") && !overlaps && accounted < o.model.budget {
		o.faultf("a budget of %d ran out after %d calls", o.model.budget, r.Usage.Calls)
	}
}

// judgeLocks: the calls of inlined playbooks that share the lock do not interleave.
// Undos are left out, since a playbook takes its lock again for those.
func (o *oracle) judgeLocks() {
	holder := ""
	done := map[string]bool{}
	for _, c := range o.callsThat((*call).isWrite) {
		turn := ""
		// The outermost playbook that has the lock holds it for those inside.
		for _, path := range o.playbooksAround(c.Key) {
			if o.model.stepAt(path).locks {
				turn = fmt.Sprintf("%q in epoch %d", path, c.epoch)
			}
		}
		if turn == "" || turn == holder {
			continue
		}
		if done[turn] {
			o.faultf("playbook %s wrote while another had the lock", turn)
		}
		done[holder] = true
		holder = turn
	}
}
