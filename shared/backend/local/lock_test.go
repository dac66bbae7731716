package local_test

import (
	"context"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/backend/local"
	"writ/shared/backend/local/localtest"
	"writ/shared/base/journal"
	"writ/shared/connect/tools"
	"writ/shared/engine/run"
	"writ/shared/service/api"
)

// turnstile notes its calls, and holds them until it is opened.
type turnstile struct {
	instant
	open  chan struct{}
	mu    sync.Mutex
	calls []any
}

func (s *turnstile) Call(_ context.Context, req tools.Request) (any, error) {
	<-s.open
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls = append(s.calls, req.Args["text"])
	return nil, nil
}

// queueUp starts runs on one lock, lets the first go once the others wait, and gives the calls.
func queueUp(t testing.TB, runs int) (*local.Deployment, []any) {
	server := &turnstile{open: make(chan struct{})}
	d := localtest.Open(t, map[string][]byte{
		"registry/servers/s.yaml":      []byte("url: https://s.example.com/mcp"),
		"registry/servers/s.lock.json": []byte(`{"version": 1, "tools": {"echo": {"effect": "write", "input_schema": {}}}}`),
		"playbooks/p.yaml": []byte(`
inputs: {n: {type: string}}
lock: {key: one}
steps: [{call: s.echo, with: {text: "in ${{ inputs.n }}"}}, {call: s.echo, with: {text: "out ${{ inputs.n }}"}}]`),
	}, local.Options{Tools: server})
	for n := range runs {
		_, err := d.Service.Start(fixtureOwner, &api.StartRequest{Body: api.Start{Playbook: "p", Inputs: api.Object{"n": strconv.Itoa(n)}}})
		require.NoError(t, err)
	}
	close(server.open)
	// Each run wakes the next before it stops counting as under way, so no timer has a part in this.
	require.NoError(t, d.Engine.Drain(t.Context()))
	return d, server.calls
}

func TestRunsOnOneLockAllRunInOrder(t *testing.T) {
	const runs = 500
	d, calls := queueUp(t, runs)
	var want []any
	for n := range runs {
		want = append(want, "in "+strconv.Itoa(n), "out "+strconv.Itoa(n))
	}
	assert.Equal(t, want, calls)
	for _, table := range []string{run.LockTable, run.OpenTable, run.WaitTable} {
		left, err := d.Runs.Journal.Store.Records(t.Context(), journal.Query{Table: table})
		require.NoError(t, err)
		assert.Empty(t, left, table)
	}
}

func BenchmarkWaitersOnALock(b *testing.B) {
	for _, runs := range []int{50, 500} {
		b.Run(strconv.Itoa(runs), func(b *testing.B) {
			for b.Loop() {
				queueUp(b, runs)
			}
		})
	}
}
