package local_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"writ/shared/backend/local"
	"writ/shared/backend/local/localtest"
	"writ/shared/base/auth"
	"writ/shared/connect/tools"
	"writ/shared/engine/run"
	"writ/shared/service/api"
)

// instant answers at once, so that only Writ's own cost is measured.
type instant struct{}

func (instant) Ready(context.Context, tools.Request) error { return nil }
func (instant) EndRun(string)                              {}
func (instant) Call(_ context.Context, req tools.Request) (any, error) {
	return req.Args["text"], nil
}

func BenchmarkRuns(b *testing.B) {
	chain := "steps:\n  - {id: s0, call: s.echo, with: {text: " + strings.Repeat("x", 100) + "}}\n"
	for i := range 9 {
		chain += fmt.Sprintf("  - {id: s%d, call: s.echo, with: {text: \"${{ steps.s%d }}\"}}\n", i+1, i)
	}
	d := localtest.Open(b, map[string][]byte{
		"registry/servers/s.yaml":      []byte("url: https://s.example.com/mcp"),
		"registry/servers/s.lock.json": []byte(`{"version": 1, "tools": {"echo": {"effect": "write", "input_schema": {"properties": {"text": {"type": "string"}}}}}}`),
		"registry/policies/p.yaml":     []byte(`rules: [{name: freeze, when: "call.profile == 'prod' && call.effect != 'read'", deny: Frozen}]`),
		"playbooks/chain.yaml":         []byte(chain),
		"playbooks/fan.yaml":           []byte(`steps: [{id: each, foreach: "${{ lists.range(1000) }}", concurrency: 32, steps: [{id: x, call: s.echo, with: {text: "n${{ item }}"}}]}]`),
	}, local.Options{Tools: instant{}})
	ctx := auth.With(b.Context(), auth.Principal{Identity: "token:bench"})
	start := func(b *testing.B, name string) {
		r, err := d.Service.Start(ctx, &api.StartRequest{Waiting: api.Waiting{Wait: "1m"}, Body: api.Start{Playbook: name}})
		require.NoError(b, err)
		require.Equal(b, run.Succeeded, r.Status)
	}
	for _, name := range []string{"chain", "fan"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				start(b, name)
			}
		})
	}
	b.Run("crowd", func(b *testing.B) {
		b.SetParallelism(32)
		b.RunParallel(func(pb *testing.PB) {
			for pb.Next() {
				start(b, "chain")
			}
		})
	})
}
