//go:build integration

package aws

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	backend "writ/shared/backend/aws"
	"writ/shared/backend/aws/stack"
	"writ/shared/base/journal"
	"writ/shared/engine/entry"
	"writ/shared/engine/run"
	"writ/shared/service/api"
	"writ/test/scenario"
)

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for began := time.Now(); !holds(); time.Sleep(100 * time.Millisecond) {
		require.Less(t, time.Since(began), 2*time.Minute, "waited until %s", what)
	}
}

// deaf is an engine that loses every start and wake-up.
type deaf struct{ run.Engine }

func (deaf) Start(context.Context, *run.Run, int) error { return nil }
func (deaf) Wake(context.Context, string) error         { return nil }

func (s *suite) deafService(t *testing.T) api.Service {
	d := must(s.Open(t.Context()))
	d.Runs.Engine = deaf{d.Runs.Engine}
	return d.Service
}

func (s *suite) records(t *testing.T, table, prefix string) []journal.Record {
	return must(s.Runs.Journal.Store.Records(t.Context(), journal.Query{Table: table, Prefix: prefix}))
}

// parked gives the execution of a run, once it holds a task token.
func (s *suite) parked(t *testing.T, p *scenario.Play) string {
	eventually(t, "it is parked", func() bool { return len(s.records(t, backend.ParkTable, p.ID)) > 0 })
	o, _, err := journal.Read[run.Open](t.Context(), s.Runs.Journal.Store, run.OpenTable, run.OpenKey(p.ID, 0))
	require.NoError(t, err)
	return o.Driver
}

func (s *suite) machines(t *testing.T) (arns []string) {
	for _, m := range must(s.sfn.ListStateMachines(t.Context(), &sfn.ListStateMachinesInput{MaxResults: 1000})).StateMachines {
		arns = append(arns, *m.StateMachineArn)
	}
	return arns
}

// executions gives those of a run, once none is running.
func (s *suite) executions(t *testing.T, id string) (found []types.ExecutionListItem) {
	r := must(s.Runs.Open(t.Context(), id))
	definition := must(json.Marshal(r.Plan.Compile(s.FunctionARN(s.FunctionName(stack.Executor)))))
	machine := s.ARN("states", "stateMachine", s.MachineName(definition))
	eventually(t, "its executions end", func() bool {
		found = must(s.sfn.ListExecutions(t.Context(), &sfn.ListExecutionsInput{StateMachineArn: &machine, MaxResults: 1000})).Executions
		found = slices.DeleteFunc(found, func(e types.ExecutionListItem) bool { return !strings.HasPrefix(*e.Name, id) })
		return !slices.ContainsFunc(found, func(e types.ExecutionListItem) bool { return e.Status == types.ExecutionStatusRunning })
	})
	return found
}

func count(log []string, call string) int {
	return len(slices.DeleteFunc(log, func(other string) bool { return other != call }))
}

func (s *suite) duplicates(t *testing.T) {
	s.publish(t, "once", "steps: [{id: write, call: fleet.put, with: {v: once, after: duplicates}}]")
	p := s.play(t, s.deafService(t), "once")
	task := s.event(t, "executor", p.ID)

	verdicts := make(chan string, 8)
	var deliveries sync.WaitGroup
	for range cap(verdicts) {
		deliveries.Go(func() {
			verdict := "none"
			defer func() { verdicts <- verdict }()
			verdict = s.invoke(t, s.FunctionName(stack.Executor), task)
		})
	}
	// All but the one that is sending come back while the write is held.
	for range cap(verdicts) - 1 {
		assert.NotContains(t, <-verdicts, `"next"`)
	}
	s.fleet.Release("duplicates")
	deliveries.Wait()
	assert.Contains(t, <-verdicts, `"next"`)
	assert.Contains(t, s.invoke(t, s.FunctionName(stack.Executor), task), `"next"`)

	for range 4 {
		deliveries.Go(func() { s.invoke(t, s.FunctionName(stack.Planner), s.event(t, "planner", p.ID)) })
	}
	deliveries.Wait()
	p.Ended(run.Succeeded)
	assert.Equal(t, 1, count(s.fleet.Log(), "put:once"))
	assert.Len(t, s.executions(t, p.ID), 1)
}

func (s *suite) ownFunction(t *testing.T) {
	s.publish(t, "own", `
steps:
  - {id: exact, call: vault.put, with: {v: exact, n: 9007199254740993, echo: `+vaultToken+`}}
  - {id: refused, call: vault.put, with: {v: refused, fail: 1}, on_error: continue}
  - {id: lost, call: vault.put, with: {v: lost, after: never}, timeout: 1s}
outputs: {n: "${{ steps.exact.n }}", echo: "${{ steps.exact.echo }}", error: "${{ errors.refused }}"}`)
	p := s.play(t, s.Service, "own")
	p.Resolve("lost", entry.ResolvedDone, "{}")
	s.vault.Release("never")
	outputs := string(p.Ended(run.Succeeded).Outputs)
	assert.Contains(t, outputs, "9007199254740993")
	assert.Contains(t, outputs, "no luck with refused")
	assert.NotContains(t, outputs, vaultToken)
	assert.Equal(t, 1, count(s.vault.Log(), "put:lost"))

	files := maps.Clone(s.deployed)
	files["registry/environments/test.yaml"] = []byte("notify: {eventbridge: another}")
	s.publishFiles(t, files)
	status := must(s.Service.Status(p.Ops(), &api.Nothing{}))
	assert.Contains(t, fmt.Sprint(status.Checks), "cdk deploy -c env=test", "a catalog that needs a deploy shows")
}

func (s *suite) oneMachine(t *testing.T) {
	s.publish(t, "many", "steps: [{id: hundredfold, call: fleet.put, with: {v: many}}]")
	before, p := len(s.machines(t)), s.play(t, s.Service, "many")
	ids := []string{p.ID}
	ids = append(ids, make([]string, 99)...)
	var starts errgroup.Group
	starts.SetLimit(6)
	created := len(slices.DeleteFunc(s.calls.during(t, func() {
		for i := 1; i < len(ids); i++ {
			starts.Go(func() error {
				r, err := s.Service.Start(p.Ops(), &api.StartRequest{Body: api.Start{Playbook: "many"}, Waiting: api.Waiting{Wait: "1m"}})
				if err == nil {
					ids[i] = r.ID
				}
				return err
			})
		}
		require.NoError(t, starts.Wait())
	}), func(c call) bool { return c.operation != "CreateStateMachine" }))
	for _, p.ID = range ids {
		p.Ended(run.Succeeded)
	}
	assert.Zero(t, created)
	assert.Len(t, s.machines(t), before+1)
	assert.Equal(t, 100, count(s.fleet.Log(), "put:many"))
}

func waiting(name string) string {
	return strings.ReplaceAll(`
steps:
  - {id: before, call: fleet.put, with: {v: NAME-before}}
  - {id: hold, wait: {event: go, within: 1h}}
  - {id: after, call: fleet.put, with: {v: NAME-after}}`, "NAME", name)
}

func (s *suite) wroteOnce(t *testing.T, p *scenario.Play) {
	t.Helper()
	p.Ended(run.Succeeded)
	assert.Equal(t, []int{1, 1}, []int{count(s.fleet.Log(), "put:"+p.Name+"-before"), count(s.fleet.Log(), "put:"+p.Name+"-after")}, p.Name)
}

func (s *suite) repairs(t *testing.T) {
	s.publish(t, "unwoken", waiting("unwoken"), "stopped", waiting("stopped"), "died", waiting("died"), "unstarted", waiting("unstarted"))
	stop := func(p *scenario.Play) {
		must(s.sfn.StopExecution(t.Context(), &sfn.StopExecutionInput{ExecutionArn: new(s.parked(t, p))}))
	}
	// The event of an execution's death is enough, with no timer.
	died := s.play(t, s.Service, "died")
	stop(died)
	s.invoke(t, s.FunctionName(stack.Reconciler), s.event(t, "reconciler-died", died.ID))
	assert.True(t, strings.HasSuffix(s.parked(t, died), "-0-1"))
	died.Signal("go", "1")
	s.wroteOnce(t, died)

	unstarted, unwoken, stopped := s.play(t, s.deafService(t), "unstarted"), s.play(t, s.Service, "unwoken"), s.play(t, s.Service, "stopped")
	s.parked(t, unwoken)
	unwoken.Service = s.deafService(t)
	unwoken.Signal("go", "1")
	unstarted.Signal("go", "1")
	stop(stopped)
	s.hurry(t)
	eventually(t, "it is restarted", func() bool { return strings.HasSuffix(s.parked(t, stopped), "-0-1") })
	stopped.Signal("go", "1")
	for _, p := range []*scenario.Play{unwoken, stopped, unstarted} {
		s.wroteOnce(t, p)
		eventually(t, "nothing is left of it", func() bool {
			return len(s.records(t, backend.ParkTable, p.ID))+len(s.records(t, run.OpenTable, p.ID)) == 0
		})
	}
}

// inFlight also lowers the length of history at which runs are handed over.
func (s *suite) inFlight(t *testing.T) {
	s.publish(t, "parked", waiting("parked"), "calling", strings.Replace(waiting("calling"), "v: calling-before", "v: calling-before, after: published", 1))
	parked, calling := s.play(t, s.Service, "parked"), s.play(t, s.Service, "calling")
	execution := s.parked(t, parked)
	<-s.fleet.Arrived("calling-before")
	s.publish(t, "parked", "steps: [{id: other, set: 1}]")
	s.fleet.Release("published")
	s.parked(t, calling)

	current := must(s.Catalogs.History(t.Context()))[0]
	s.deployed["playbooks/new.yaml"] = []byte("steps: [{id: other, set: 2}]")
	s.deploy(t, "-c", "handOver=150")
	assert.Equal(t, current, must(s.Catalogs.History(t.Context()))[0], "a deploy leaves what was published")
	assert.Equal(t, execution, s.parked(t, parked))
	for _, p := range []*scenario.Play{parked, calling} {
		p.Signal("go", "1")
		s.wroteOnce(t, p)
	}
}

func (s *suite) handOver(t *testing.T) {
	s.publish(t, "wide", `
steps:
  - id: each
    foreach: ${{ lists.range(60) }}
    concurrency: 2
    steps:
      - {id: name, set: "wide-${{ item }}"}
      - {id: write, call: fleet.put, with: {v: "${{ steps.name }}"}}`, "long", `
steps:
  - id: again
    loop: {until: index >= 59, max: 100}
    steps: [{id: write, call: fleet.put, with: {v: "long-${{ index }}"}}]`)
	for _, name := range []string{"wide", "long"} {
		p := s.play(t, s.Service, name)
		p.Ended(run.Succeeded)
		for i := range 60 {
			assert.Equal(t, 1, count(s.fleet.Log(), fmt.Sprint("put:", name, "-", i)))
		}
		executions := s.executions(t, p.ID)
		assert.Greater(t, len(executions), 1, name)
		for _, e := range executions {
			last := must(s.sfn.GetExecutionHistory(t.Context(), &sfn.GetExecutionHistoryInput{ExecutionArn: e.ExecutionArn, ReverseOrder: true, MaxResults: 1}))
			t.Logf("%s: %s ended at event %d", name, *e.Name, last.Events[0].Id)
			assert.Less(t, last.Events[0].Id, int64(400), *e.Name)
		}
	}
}
