package estate

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/lang/catalog"
	"writ/shared/service/api"
)

const (
	quickSlice = 1200
	// schedulesPerPlaybook spreads the cost of parsing.
	schedulesPerPlaybook = 4
)

var (
	schedules = flag.Uint64("schedules", quickSlice, "how many seeded schedules to run")
	firstSeed = flag.Uint64("first-seed", 0, "the seed of the first schedule")
	failures  = flag.Int("failures", 1, "how many failed schedules to report before stopping")
)

// mustReach lists what a quick slice has to come to, lest it pass for want of trying.
var mustReach = []string{
	"succeeded", "failed", "rolled_back", "cancelled", "rejected", "denied",
	"tolerated passes", "tolerated steps", "tolerated attempts", "standing took_effect", "standing may_have", "kept",
	"budget ran out", "scope timed out", "crash", "repeated task",

	string(unreachable), string(refused), string(halfWay), string(lostBefore), string(lostAfter), string(badAnswer), string(lagging), string(broken),
	toolRemove, toolRestore, toolSweep, toolNote,

	"cancel", "cancel --undo", "resume", "resume --anyway", "rollback", "approve", "reject", "signal",
	"resolve --done", "resolve --failed", "resolve --retry", "resolve after the end",
	"wait for gate", "wait for unknown", "wait for event", "wait for timer", "wait for lock",
}

// constructs lists what the steps that begin have to use, besides.
var constructs = []string{
	"create", "set", "second set of a cell", "check", "approve", "wait", "event", "return",
	"group", "switch", "parallel", "join", "needs", "loop", "playbook",
	"foreach", "foreach of one call", "concurrency", "batch", "max_failures",
	"retry", "retry with when", "fallback", "precondition", "verify", "verify within", "fail_when",
	"undo: call", "undo: steps", "undo: playbook", "undo: none", "undo: missing", "after_error", "verify of an undo",
	"undo that reads the result", "undo of a group", "undo of a parallel", "undo of a playbook",
	"root finally", "inlined finally", "root lock", "inlined lock", "failing outputs", "on_error: continue", "on_failure: stop",
	"timeout of a call", "timeout of a scope", "gated call", "gated undo", "denial known late",
}

func TestSchedules(t *testing.T) {
	count := *schedules
	if testing.Short() {
		count = min(count, quickSlice/10)
	}
	var m *model
	var c *catalog.Catalog
	seen := map[string]int{}
	failed := 0
	began := time.Now()
	for seed := *firstSeed; seed < *firstSeed+count; seed++ {
		if m == nil || seed%schedulesPerPlaybook == 0 {
			var err error
			m = generate(seed / schedulesPerPlaybook)
			c, err = m.parse()
			require.NoError(t, err, "seed %d\n%s", seed, m)
		}
		var s *schedule
		synctest.Test(t, func(*testing.T) {
			s = newSchedule(m, c, seed)
			s.drawFaults()
			s.play()
		})
		for what, times := range s.seen {
			seen[what] += times
		}
		if len(s.allFaults()) > 0 {
			t.Errorf("seed %d: %s", seed, s.report())
			failed++
		}
		if failed >= *failures {
			return
		}
	}
	t.Logf("%d schedules, %.0f a second", count, float64(count)/time.Since(began).Seconds())
	if count < quickSlice {
		return
	}
	for _, what := range mustReach {
		assert.Positive(t, seen[what], "no schedule reached: %s", what)
	}
	for _, construct := range constructs {
		assert.Positive(t, seen["uses "+construct], "no step that began uses: %s", construct)
	}
}

// report gives the faults, the playbooks, and the history of calls and of what people did.
func (s *schedule) report() string {
	return fmt.Sprintf("%s\n%srun ahead: %t, tasks delivered again: %d\n%s",
		strings.Join(s.allFaults(), "\n"), s.model, s.world.RunAhead, s.repeats, strings.Join(s.history, "\n"))
}

// noteReached counts what a run that has ended has been through. The caller holds mu.
func (s *schedule) noteReached(r *api.Run) {
	s.seen[r.Status]++
	s.seen["kept"] += len(r.Kept)
	s.seen["crash"] += s.crashes
	s.seen["repeated task"] += s.repeats
	s.seen["budget ran out"] += strings.Count(r.Error, "budget")
	s.seen["scope timed out"] += strings.Count(r.Error, "timed out after")
	if r.Tolerated != nil {
		s.seen["tolerated passes"] += r.Tolerated.Passes
		s.seen["tolerated steps"] += r.Tolerated.Steps
		s.seen["tolerated attempts"] += r.Tolerated.Attempts
	}
	for _, w := range r.Standing {
		s.seen["standing "+w.State]++
	}
	for _, c := range s.calls {
		s.seen[c.tool]++
	}
	begun := []*step{s.model.root}
	for _, shown := range r.Steps {
		inner := s.model.stepAt(shown.Path)
		if inner != nil && shown.Status != "pending" && shown.Status != "skipped" {
			begun = append(begun, inner)
		}
	}
	for _, inner := range begun {
		for _, construct := range s.model.constructs[inner.id] {
			s.seen["uses "+construct]++
		}
	}
}
