package executor

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/connect/tools"
	"writ/shared/engine/entry"
	"writ/shared/engine/run"
	"writ/shared/engine/run/runtest"
	"writ/shared/lang/plan"
)

// bench is a run whose step "a" a test hands to executors, and the server that they call.
type bench struct {
	*runtest.Deployment
	t   *testing.T
	run *run.Run
	// connect and answer stand in for the server, if they are set.
	connect func()
	answer  func(tool string) (any, error)
	calls   []string
}

func newBench(t *testing.T, step string) *bench {
	d := runtest.New(t, "steps: [{id: a, "+step+"}]", "")
	return &bench{Deployment: d, t: t, run: d.Start(d.Process("router"))}
}

func (b *bench) Ready(context.Context, tools.Request) error {
	if b.connect != nil {
		b.connect()
	}
	return nil
}

func (b *bench) Call(_ context.Context, req tools.Request) (any, error) {
	b.calls = append(b.calls, req.Tool)
	if b.answer != nil {
		return b.answer(req.Tool)
	}
	return true, nil
}

func (b *bench) EndRun(string) {}

func (b *bench) handle(ctx context.Context, process string) (plan.Verdict, error) {
	x := &Executor{Runs: b.Process(process), Tools: b}
	return x.Handle(ctx, plan.Task{Op: plan.OpStep, Node: b.Reread(b.run).Find("a").Index, At: plan.At{Run: b.run.ID}})
}

// deliver hands the step to a fresh process.
func (b *bench) deliver(process string) plan.Verdict {
	verdict, err := b.handle(b.t.Context(), process)
	require.NoError(b.t, err)
	return verdict
}

// settle delivers the step, and waits as it is told, until the step is over.
func (b *bench) settle() string {
	for {
		verdict := b.deliver("executor")
		if verdict.Verdict != plan.Sleep && verdict.Verdict != plan.Parks {
			return verdict.Verdict
		}
		time.Sleep(time.Duration(verdict.Seconds) * time.Second)
	}
}

func (b *bench) waitsFor() (kinds []string) {
	waits, err := b.run.Runs.Waits(b.t.Context(), b.run.ID)
	require.NoError(b.t, err)
	for _, w := range waits {
		kinds = append(kinds, w.Kind)
	}
	return kinds
}

func TestAWriteIsClaimedFirstAndSentOnce(t *testing.T) {
	b := newBench(t, "call: s.put")
	b.answer = func(string) (any, error) {
		assert.True(t, b.Reread(b.run).Has(entry.ClaimKey("a", 0)))
		assert.NotEqual(t, plan.Next, b.deliver("during").Verdict)
		return true, nil
	}
	assert.Equal(t, plan.Next, b.deliver("first").Verdict)
	assert.Equal(t, plan.Next, b.deliver("after").Verdict)
	assert.Equal(t, []string{"put"}, b.calls)
}

func TestAWriteIsNotSentAfterACancelThatCameAsItConnected(t *testing.T) {
	b := newBench(t, "call: s.put")
	b.connect = func() { require.NoError(t, b.run.Cancel(t.Context(), runtest.Requester, "", false)) }
	assert.Equal(t, plan.Stop, b.deliver("first").Verdict)
	assert.Empty(t, b.calls)
}

func TestTheWriteOfAProcessThatDied(t *testing.T) {
	for tool, want := range map[string]struct{ calls, waits []string }{
		"put":  {[]string{"put"}, []string{run.WaitUnknown}},
		"same": {[]string{"same", "same"}, nil},
	} {
		b := newBench(t, "call: s."+tool)
		b.answer = func(string) (any, error) {
			b.answer = nil
			b.Dead["first"] = true
			b.deliver("second")
			assert.Equal(t, want.calls, b.calls)
			assert.Equal(t, want.waits, b.waitsFor())
			return true, nil
		}
		b.deliver("first")
		assert.Equal(t, want.calls, b.calls)
	}
}

func TestACallThatPanicsHasAnUnknownOutcome(t *testing.T) {
	b := newBench(t, "call: s.put, retry: 3")
	b.answer = func(string) (any, error) { panic("a bug") }
	assert.Equal(t, plan.Parks, b.deliver("first").Verdict)
	assert.Equal(t, []string{run.WaitUnknown}, b.waitsFor())
	assert.Equal(t, []string{"put"}, b.calls)
}

func TestAnyOtherPanicFailsOnlyItsTask(t *testing.T) {
	b := newBench(t, "call: s.put")
	b.connect = func() { panic("a bug") }
	_, err := b.handle(t.Context(), "first")
	require.ErrorContains(t, err, "a fault in Writ: a bug")

	b.connect = nil
	assert.Equal(t, plan.Next, b.deliver("second").Verdict)
	assert.Equal(t, []string{"put"}, b.calls)
}

func TestACallThatCouldOutlastItsTaskIsLeftToTheNext(t *testing.T) {
	b := newBench(t, "call: s.put, timeout: 2m")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	verdict, err := b.handle(ctx, "first")
	require.NoError(t, err)
	assert.Equal(t, plan.Sleep, verdict.Verdict)
	assert.Zero(t, verdict.Seconds)
	assert.Empty(t, b.calls)
}

func TestAThrottledCallUsesUpNoAttempt(t *testing.T) {
	for name, c := range map[string]struct {
		step, throttled string
		times           int
		verdict         string
		writes          int
	}{
		"a write":        {"call: s.put", "put", 5, plan.Next, 1},
		"a precondition": {"call: s.put, precondition: {call: s.get, expect: result}", "get", 5, plan.Next, 1},
		"a verify":       {"call: s.put, verify: {call: s.get, expect: result}", "get", 5, plan.Next, 1},
		"for good":       {"call: s.put", "put", 1000, plan.Stop, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b, writes := newBench(t, c.step), 0
				b.answer = func(tool string) (any, error) {
					if tool == c.throttled && c.times > 0 {
						c.times--
						return nil, &tools.Error{Delivery: tools.NotSent, Throttled: true, Message: "no room"}
					}
					if tool == "put" {
						writes++
					}
					return true, nil
				}
				began := time.Now()
				assert.Equal(t, c.verdict, b.settle())
				assert.Equal(t, c.writes, writes)
				assert.Less(t, time.Since(began), 11*time.Minute)
			})
		})
	}
}

func TestTwoPausesEndWithWhicheverIsFirst(t *testing.T) {
	gate, closed := plan.Watch{Key: "gate"}, plan.Watch{Key: "closed"}
	long := &pause{seconds: 60, park: &plan.Park{Until: 60_000, Watch: []plan.Watch{gate, closed}}}
	short := &pause{seconds: 9, park: &plan.Park{Until: 9_000, Watch: []plan.Watch{closed}, Tickets: []string{"ticket"}}}

	either := &pause{seconds: 9, park: &plan.Park{Until: 9_000, Watch: []plan.Watch{gate, closed}, Tickets: []string{"ticket"}}}
	assert.Equal(t, either, long.or(short))
	assert.Equal(t, &pause{seconds: 2}, long.or(&pause{seconds: 2}))
	assert.Same(t, long, long.or(nil))
	assert.Same(t, long, (*pause)(nil).or(long))
}
