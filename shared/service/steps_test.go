package service_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/engine/run"
	"writ/shared/service/api"
)

func TestAStepIsShownAsItsRunShowsIt(t *testing.T) {
	f := open(t, "local", map[string]string{"playbooks/p.yaml": `steps:
  - {id: each, foreach: [1, 2], steps: [{id: p, call: s.put}]}
  - {id: l, loop: {until: index == 1, max: 9}, steps: [{id: p, set: 1}]}
  - {id: go, wait: {event: go}}`})
	r := f.start(owner, api.Start{Playbook: "p"})
	for _, status := range []string{"waiting", "succeeded"} {
		shown := f.show(r.ID)
		require.Equal(t, status, shown.Status)
		for _, step := range shown.Steps {
			detail, err := f.Service.Step(owner, &api.StepRequest{RunRef: api.RunRef{ID: r.ID}, Path: step.Path})
			require.NoError(t, err)
			assert.Equal(t, step, detail.Step)
		}
		for _, path := range []string{"each[2].p", "l[2].p"} {
			_, err := f.Service.Step(owner, &api.StepRequest{RunRef: api.RunRef{ID: r.ID}, Path: path})
			assert.ErrorIs(t, err, run.ErrNotFound)
		}
		if status == "waiting" {
			req := &api.SignalRequest{}
			req.ID, req.Body.Event = r.ID, "go"
			_, err := f.Service.Signal(owner, req)
			require.NoError(t, err)
			f.settle()
		}
	}
}
