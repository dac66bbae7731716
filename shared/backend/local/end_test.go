package local_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/backend/local"
	"writ/shared/backend/local/localtest"
	"writ/shared/base/auth"
	"writ/shared/base/journal"
	"writ/shared/engine/run"
	"writ/shared/service/api"
)

// meddling calls before ahead of each commit that holds a run's end, and fails the commit if that does.
type meddling struct {
	journal.Store
	before func(id string) error
}

func (m meddling) Commit(ctx context.Context, b journal.Batch) error {
	for _, e := range b.Entries {
		if strings.HasPrefix(e.Key, "#end") {
			if err := m.before(b.Run); err != nil {
				return err
			}
		}
	}
	return m.Store.Commit(ctx, b)
}

func meddle(t *testing.T, before func(ctx context.Context, d *local.Deployment, id string) error) (*api.Run, journal.Proof) {
	d := localtest.Open(t, map[string][]byte{
		"registry/servers/s.yaml":      []byte("url: https://s.example.com/mcp"),
		"registry/servers/s.lock.json": []byte(`{"version": 1, "tools": {"echo": {"effect": "write", "input_schema": {}}}}`),
		"playbooks/p.yaml":             []byte("steps: [{call: s.echo}, {if: 'false', wait: {event: late}}, {call: s.echo}]"),
	}, local.Options{Tools: instant{}})
	ctx := auth.With(t.Context(), auth.Principal{Identity: "token:t"})
	d.Runs.Journal.Store = meddling{d.Runs.Journal.Store, func(id string) error { return before(ctx, d, id) }}
	r, err := d.Service.Start(ctx, &api.StartRequest{Waiting: api.Waiting{Wait: "1m"}, Body: api.Start{Playbook: "p"}})
	require.NoError(t, err)
	require.NoError(t, d.Engine.Drain(ctx))
	proof, err := d.Runs.Journal.Verify(ctx, r.ID, nil)
	require.NoError(t, err)
	require.Empty(t, proof.Faults)
	return r, proof
}

func TestWhatComesJustBeforeTheEndIsSealed(t *testing.T) {
	_, proof := meddle(t, func(ctx context.Context, d *local.Deployment, id string) error {
		req := &api.SignalRequest{}
		req.ID, req.Body.Event = id, "late"
		_, err := d.Service.Signal(ctx, req)
		assert.NoError(t, err)
		return nil
	})
	assert.Equal(t, []int{2, 0}, []int{proof.Seals, proof.Unsealed})
}

func TestAnAnswerOutlastsFailingCommits(t *testing.T) {
	var tries atomic.Int32
	r, _ := meddle(t, func(context.Context, *local.Deployment, string) error {
		if tries.Add(1) < 3 {
			return errors.New("the disk is full")
		}
		return nil
	})
	assert.Equal(t, run.Succeeded, r.Status)
	assert.EqualValues(t, 2, r.Usage.Writes)
}
