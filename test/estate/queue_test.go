package estate

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/base/journal/journaltest"
	"writ/shared/base/value"
	"writ/shared/connect/tools"
	"writ/shared/engine/run"
	"writ/shared/service"
	"writ/shared/service/api"
	"writ/test/simulation"
)

const queuedPlaybook = `
lock: {key: shared}
steps:
  - {id: enter, call: estate.create, with: {key: "${{ run.id }}"}}
finally:
  - {id: leave, call: estate.note, with: {key: "${{ run.id }}"}}
`

// queue is many runs on one lock, with real goroutines and the real clock. Nothing walks a run a second time.
type queue struct {
	world   *simulation.World
	service *service.Service
	walks   sync.WaitGroup
	// open lets the first call be answered.
	open chan struct{}

	mu sync.Mutex
	// calls has "TOOL RUN" for each call, and ids the runs in the order that they were accepted.
	calls []string
	ids   []string
}

func newQueue(ctx context.Context, t *testing.T) *queue {
	m := newModel(0)
	m.files[playbookFile(mainPlaybook)] = []byte(queuedPlaybook)
	c, err := m.parse()
	require.NoError(t, err)
	q := &queue{open: make(chan struct{})}
	q.world = &simulation.World{Memory: journaltest.NewMemory(), Catalog: c, Clock: run.RealClock{}, Serve: q.serve, RunAhead: true}
	q.world.Idle = func(func()) {}
	q.world.Launched = func(id string, epoch int) {
		r, err := q.service.Store.Open(ctx, id)
		if assert.NoError(t, err) {
			q.walks.Go(func() { q.world.Walk(ctx, id, epoch, r.Plan.Machine()) })
		}
	}
	q.service = q.world.Spawn()
	return q
}

func (q *queue) serve(_ context.Context, req tools.Request) (any, error) {
	q.mu.Lock()
	q.calls = append(q.calls, req.Tool+" "+value.Text(req.Args["key"]))
	q.mu.Unlock()
	<-q.open
	runtime.Gosched()
	return object{}, nil
}

func (q *queue) accepted() []string {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Clone(q.ids)
}

func (q *queue) start(t *testing.T) {
	r, err := q.service.Start(as(requester), &api.StartRequest{Body: api.Start{Playbook: mainPlaybook}})
	require.NoError(t, err)
	q.mu.Lock()
	defer q.mu.Unlock()
	q.ids = append(q.ids, r.ID)
}

// read views the runs, over and over, until it is told to stop.
func (q *queue) read(t *testing.T, reader *service.Service, stop *atomic.Bool) {
	for !stop.Load() {
		_, err := reader.Runs(as(requester), &api.RunsRequest{})
		assert.NoError(t, err)
		for _, id := range q.accepted() {
			_, err = reader.Run(as(requester), &api.RunRequest{RunRef: api.RunRef{ID: id}})
			assert.NoError(t, err)
			_, err = reader.Step(as(requester), &api.StepRequest{RunRef: api.RunRef{ID: id}, Path: "enter"})
			assert.NoError(t, err)
			runtime.Gosched()
		}
	}
}

func TestRunsTakeALockOneAtATimeAndInOrder(t *testing.T) {
	const held, flowing = 30, 20
	// A run whose wake-up is lost stays parked until this ends. A deadline would tell the executor that it has no time for a call.
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	defer time.AfterFunc(30*time.Second, cancel).Stop()
	q := newQueue(ctx, t)
	var stop atomic.Bool
	var readers sync.WaitGroup
	defer readers.Wait()
	defer stop.Store(true)
	for _, reader := range []*service.Service{q.service, q.world.Spawn()} {
		readers.Go(func() { q.read(t, reader, &stop) })
	}

	// The first run holds the lock while others queue and some give up. More come as the queue moves.
	for range held {
		q.start(t)
	}
	isCancelled := func(i int) bool { return i < held && i%4 == 1 }
	for i, id := range q.accepted() {
		if isCancelled(i) {
			_, err := q.service.Cancel(as(requester), &api.CancelRequest{RunRequest: api.RunRequest{RunRef: api.RunRef{ID: id}}})
			require.NoError(t, err)
		}
	}
	close(q.open)
	for range flowing {
		q.start(t)
	}
	q.walks.Wait()
	assert.NoError(t, ctx.Err(), "some runs never got the lock")

	var want []string
	for i, id := range q.accepted() {
		status := "cancelled"
		if !isCancelled(i) {
			status = "succeeded"
			want = append(want, toolCreate+" "+id, toolNote+" "+id)
		}
		r, err := q.service.Run(as(requester), &api.RunRequest{RunRef: api.RunRef{ID: id}})
		require.NoError(t, err)
		require.Equal(t, status, r.Status, "run %d, which waits for %s; faults: %v", i, api.JSON(r.Waits), q.world.Faults())
	}
	assert.Equal(t, want, q.calls)
	assert.Empty(t, q.world.Faults())
}
