package service_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/base/journal"
	"writ/shared/engine/run"
	"writ/shared/lang/plan"
	"writ/shared/service/api"
)

func (f *fixture) reopen(ctx context.Context, do func(context.Context, *api.ReopenRequest) (*api.Run, error), id string) *api.Run {
	f.t.Helper()
	_, err := do(ctx, &api.ReopenRequest{RunRequest: api.RunRequest{RunRef: api.RunRef{ID: id}}})
	require.NoError(f.t, err)
	f.settle()
	return f.show(id)
}

func TestAResumeIsNeverSkippedForALock(t *testing.T) {
	f := open(t, "local", map[string]string{
		"playbooks/p.yaml":    `{lock: {key: k, on_busy: skip}, steps: [{id: a, call: s.put, with: {v: a, fail: 1}}]}`,
		"playbooks/hold.yaml": `{lock: {key: k}, steps: [{id: a, wait: {event: go}}]}`,
	})
	failed := f.start(owner, api.Start{Playbook: "p"})
	f.start(owner, api.Start{Playbook: "hold"})
	assert.Equal(t, run.WaitLock, f.reopen(owner, f.Service.Resume, failed.ID).Waits[0].Kind)
}

func TestAChildInheritsWhoResumedButNotAnEarlierConsent(t *testing.T) {
	f := open(t, "local", map[string]string{
		"registry/policies/p.yaml": `grants: [{user: owner, actions: [break-glass], playbooks: ["*"]}]`,
		"playbooks/parent.yaml":    `steps: [{id: a, call: s.get, with: {v: a, fail: 1}}, {id: b, playbook: child, detach: true}]`,
		"playbooks/child.yaml":     `steps: [{id: a, call: s.drop, with: {v: a}}]`,
	})
	resumer := as(person("resumer", "approvers"))
	failed := f.start(owner, api.Start{Playbook: "parent", Consent: api.Consent{BreakGlass: "on fire"}})
	child := f.show(f.reopen(resumer, f.Service.Resume, failed.ID).Steps[1].Child)
	require.Equal(t, run.Waiting, child.Status)
	assert.ErrorContains(t, f.approve(resumer, child.ID, child.Gate.Digest), "somebody else")
}

func TestAnOldVoteDoesNotCoverARollback(t *testing.T) {
	f := open(t, "local", map[string]string{
		"playbooks/p.yaml":    `{steps: [{id: a, call: s.drop, with: {v: a}, undo: {call: s.drop, with: {v: un}}}], outputs: {x: 1}}`,
		"playbooks/none.yaml": `steps: [{id: a, call: s.put, undo: {call: s.put}}, {id: b, call: s.put}]`,
	})
	asker, approver := as(person("asker")), as(person("approver", "approvers"))
	approved := func() string {
		r := f.start(asker, api.Start{Playbook: "p"})
		require.NoError(t, f.approve(approver, r.ID, r.Gate.Digest))
		return r.ID
	}
	fresh, own, stale := approved(), approved(), approved()
	assert.Equal(t, run.RolledBack, f.reopen(asker, f.Service.Rollback, fresh).Status)
	assert.Equal(t, run.Waiting, f.reopen(approver, f.Service.Rollback, own).Status)
	f.skip(25 * time.Hour)
	assert.Equal(t, run.Waiting, f.reopen(asker, f.Service.Rollback, stale).Status)

	// A rollback that sent nothing leaves the run as it was.
	untouched := f.show(own)
	assert.Equal(t, []string{run.Succeeded, `{"x":1}`}, []string{untouched.Status, string(untouched.Outputs)})
	assert.Contains(t, untouched.Note, "rollback stopped")
	_, err := f.Service.Rollback(owner, &api.ReopenRequest{RunRequest: api.RunRequest{RunRef: api.RunRef{ID: f.start(owner, api.Start{Playbook: "none"}).ID}}})
	assert.ErrorContains(t, err, "past step b: it has no undo")
}

func TestAFallbackCountsTowardsRisk(t *testing.T) {
	f := open(t, "local", map[string]string{"playbooks/p.yaml": `steps: [{id: a, call: s.get, fallback: {call: s.drop}}]`})
	assert.Contains(t, f.start(owner, api.Start{Playbook: "p"}).Plan.Risk.Reasons, "it destroys (+40)")
}

func TestWhatIsComputedFromASensitiveValueIsShownNowhere(t *testing.T) {
	f := open(t, "local", map[string]string{
		"registry/policies/p.yaml": `rules: [{name: r, when: "call.tool == 'same' && timestamp(call.args.v) < now", deny: Too old}]`,
		"playbooks/p.yaml": `
inputs: {pw: {type: string, sensitive: true}}
on_failure: stop
steps:
  - {id: part, call: s.get, with: {v: "${{ inputs.pw.split(':')[1] }}", fail: 1}, on_error: continue}
  - {id: short, call: s.get, with: {v: "${{ inputs.pw.split(':')[0] }}", fail: 1}, on_error: continue}
  - {id: said, check: "false", message: "it is ${{ inputs.pw.upperAscii() }}", on_error: continue}
  - {id: cast, set: "${{ timestamp(inputs.pw.split(':')[1]) }}", on_error: continue}
  - {id: checked, call: s.put, with: {v: plain}, verify: {call: s.get, with: {v: "${{ inputs.pw }}"}, expect: "true"}}
  - {id: ruled, if: steps.checked.v == 'plain', call: s.same, with: {v: "${{ inputs.pw }}"}}`,
	})
	r := f.start(owner, api.Start{Request: "p pw=Zqz:hunter2222", Consent: api.Consent{Yes: true}})
	require.Contains(t, r.Error, "rule r could not be evaluated")
	shown := string(api.JSON(r))
	for _, step := range r.Steps {
		detail, err := f.Service.Step(owner, &api.StepRequest{RunRef: api.RunRef{ID: r.ID}, Path: step.Path})
		require.NoError(t, err)
		shown += string(api.JSON(detail))
	}
	assert.Contains(t, shown, "it is (sensitive)")
	assert.NotRegexp(t, "(?i:hunter)|Zqz", shown)
}

func TestVerifyMindsValuesAndTheListOfRuns(t *testing.T) {
	f := open(t, "local", map[string]string{"playbooks/p.yaml": `steps: [{id: a, call: s.put}]`})
	emptied, relisted := f.start(owner, api.Start{Playbook: "p"}), f.start(owner, api.Start{Playbook: "p"})
	f.start(owner, api.Start{Playbook: "p"})
	store := f.Runs.Journal.Store
	require.NoError(t, store.Expire(t.Context(), emptied.ID))
	relisted.Requester = "somebody else"
	require.NoError(t, journal.Apply(t.Context(), store, journal.Put(run.SummaryTable, run.TimeKey(relisted.StartedAt, relisted.ID), relisted.Summary)))

	verified, err := f.Service.Verify(owner, &api.VerifyRequest{})
	require.NoError(t, err)
	assert.Len(t, verified.Faulty, 2)
	assert.Contains(t, string(api.JSON(verified)), "removed before it had expired")
	assert.Contains(t, string(api.JSON(verified)), "list of runs was edited")
}

func TestAClientLosesWhatItsPersonLoses(t *testing.T) {
	f := open(t, "prod", map[string]string{"registry/environments/prod.yaml": "admins: [root@example.com]"})
	req := &api.TokenRequest{}
	req.Body.Name, req.Body.Client = "assistant", true
	token, err := f.Service.CreateToken(as(callers["admin"]), req)
	require.NoError(t, err)
	assistant, err := f.Service.Credentials().Verify(t.Context(), token.Token)
	require.NoError(t, err)
	_, err = f.Service.Runs(as(assistant), &api.RunsRequest{})
	require.NoError(t, err)
	f.edit("registry/environments/prod.yaml", "admins: [other@example.com]")
	_, err = f.Service.Runs(as(assistant), &api.RunsRequest{})
	assert.ErrorIs(t, err, run.ErrForbidden)
}

func TestARepeatedStepStartsOneChild(t *testing.T) {
	f := open(t, "local", map[string]string{
		"playbooks/parent.yaml": `steps: [{id: a, playbook: child, detach: true}]`,
		"playbooks/child.yaml":  `steps: [{id: a, call: s.put, with: {v: a}}]`,
	})
	task := plan.Task{Op: plan.OpStep, Node: 1, At: plan.At{Run: f.start(owner, api.Start{Playbook: "parent"}).ID}}
	_, err := f.Executor.Handle(t.Context(), task)
	require.NoError(t, err)
	require.NoError(t, f.Service.StartChild(t.Context(), task))
	f.settle()
	assert.Equal(t, []string{"put:a"}, f.target.Log())
}

func TestAListPastTheLimitIsRefusedBeforeAnyCall(t *testing.T) {
	f := open(t, "local", map[string]string{"playbooks/p.yaml": `steps: [{id: a, foreach: "${{ lists.range(100001) }}", steps: [{id: x, call: s.put}]}]`})
	assert.Contains(t, f.start(owner, api.Start{Playbook: "p"}).Error, "100001 items, and the limit is 100000")
	assert.Empty(t, f.target.Log())
}

func TestARolledBackRunIsNotSentToRollback(t *testing.T) {
	f := open(t, "local", map[string]string{
		"playbooks/p.yaml": "steps:\n  - {call: s.put, undo: {call: s.put}}\n  - check: 'false'",
	})
	r := f.start(owner, api.Start{Playbook: "p"})
	require.Equal(t, "rolled_back", r.Status, r.Error)
	req := &api.ReopenRequest{}
	req.ID = r.ID
	_, err := f.Service.Resume(owner, req)
	assert.ErrorContains(t, err, "has finished; start a new run")
}
