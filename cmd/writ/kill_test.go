package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/base/value"
	"writ/shared/engine/entry"
	"writ/shared/engine/run"
	"writ/shared/service/api"
	"writ/shared/surface/client"
)

var kills = flag.Int("kills", 8, "how many times to kill the server")

func TestKillsUnderLoad(t *testing.T) {
	t.Parallel()
	s := newDesk(t, map[string]string{"playbooks/p.yaml": `
inputs: {v: {type: string}}
steps:
  - {id: a, call: s.put, with: {v: "${{ inputs.v }}a"}}
  - {id: b, call: s.put, with: {v: "${{ steps.a.v }}b"}}
  - {id: c, foreach: [c, d], concurrency: 2, steps: [{id: x, call: s.put, with: {v: "${{ steps.b.v }}${{ item }}"}}]}`})
	token, ctx := s.writ("token", "create", "asker"), t.Context()
	var current atomic.Pointer[client.Client]
	restart := func() (kill func()) {
		url, kill := s.serve()
		current.Store(client.WithToken(url, token))
		return kill
	}
	kill := restart()

	// Each client repeats its request, with its key, until it is acknowledged.
	var stop atomic.Bool
	var acknowledged sync.Map
	var clients sync.WaitGroup
	for c := range 6 {
		clients.Go(func() {
			for n := 0; !stop.Load(); n++ {
				v := fmt.Sprintf("%d-%d", c, n)
				req := &api.StartRequest{Key: v, Waiting: api.Waiting{Wait: "20ms"}, Body: api.Start{Playbook: "p", Inputs: api.Object{"v": v}}}
				r, err := current.Load().Start(ctx, req)
				for ; err != nil && ctx.Err() == nil; r, err = current.Load().Start(ctx, req) {
					time.Sleep(5 * time.Millisecond)
				}
				if err == nil {
					acknowledged.Store(v, r.ID)
				}
			}
		})
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range *kills {
		for before, more := len(s.target.Calls()), 1+random.IntN(40); len(s.target.Calls()) < before+more; {
			time.Sleep(time.Millisecond)
		}
		kill()
		kill = restart()
	}
	stop.Store(true)
	clients.Wait()

	var want []string
	unknown := 0
	for v, id := range acknowledged.Range {
		want = append(want, fmt.Sprint("put:", v, "a"), fmt.Sprint("put:", v, "ab"), fmt.Sprint("put:", v, "abc"), fmt.Sprint("put:", v, "abd"))
		ref := api.RunRequest{RunRef: api.RunRef{ID: id.(string)}, Waiting: api.Waiting{Wait: "1m"}}
		r, err := current.Load().Run(ctx, &ref)
		for ; err == nil && r.NeedsPerson(); unknown++ {
			args, _ := value.Decode(r.Waits[0].Args)
			req := &api.ResolveRequest{RunRequest: ref}
			req.Body.Step, req.Body.As = r.Waits[0].Step, entry.ResolvedRetry
			if slices.Contains(s.target.Log(), fmt.Sprint("put:", args.(map[string]any)["v"])) {
				req.Body.As, req.Body.Result = entry.ResolvedDone, r.Waits[0].Args
			}
			r, err = current.Load().Resolve(ctx, req)
		}
		require.NoError(t, err)
		require.Equal(t, run.Succeeded, r.Status, "%s", api.JSON(r))
	}
	assert.Equal(t, slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(s.target.Log())))
	assert.Contains(t, s.writ("audit", "verify"), fmt.Sprintf("Verified: %d runs", len(want)/4))
	t.Logf("%d kills, %d runs, %d unknown outcomes", *kills, len(want)/4, unknown)
}
