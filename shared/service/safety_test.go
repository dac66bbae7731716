package service_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/backend/local"
	"writ/shared/backend/local/localtest"
	"writ/shared/connect/model"
	"writ/shared/engine/run"
	"writ/shared/lang/catalog"
	"writ/shared/service/api"
	"writ/shared/service/notify"
	"writ/test/scenario"
)

// receiver takes notices, unless it is down.
type receiver struct {
	URL  string
	down atomic.Bool
	mu   sync.Mutex
	got  []string
}

func newReceiver(t *testing.T) *receiver {
	r := &receiver{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		if r.down.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		if h := req.Header; req.URL.Path == "/signed" {
			assert.Equal(t, notify.Signature(scenario.Secret, h.Get("Webhook-Id"), h.Get("Webhook-Timestamp"), body), h.Get("Webhook-Signature"))
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.got = append(r.got, req.URL.Path+" "+string(body))
	}))
	t.Cleanup(server.Close)
	r.URL = server.URL
	return r
}

func (r *receiver) await(t *testing.T, n int) string {
	t.Helper()
	var got []string
	require.Eventually(t, func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		got = r.got
		return len(got) >= n
	}, time.Minute, 5*time.Millisecond)
	require.Len(t, got, n)
	return strings.Join(got, "\n")
}

// disk gives every byte of the state directory.
func (f *fixture) disk() string {
	names, err := filepath.Glob(filepath.Join(f.dir, ".writ", "*.*"))
	require.NoError(f.t, err)
	var all []byte
	for _, name := range names {
		// Closing a file would drop this process's SQLite locks on it, which only other processes would notice.
		data, err := os.ReadFile(name)
		require.NoError(f.t, err)
		all = append(all, data...)
	}
	return string(all)
}

type recordingModel struct{ prompts *lockedBuffer }

func (m recordingModel) Complete(_ context.Context, req model.Request) (model.Reply, error) {
	_, err := m.prompts.Write(api.JSON(req))
	return model.Reply{Text: `{"host": "web-1"}`, Usage: model.Usage{InputTokens: 70, OutputTokens: 30, Cost: 0.25}}, err
}

func withModel(prompts *lockedBuffer) func(*local.Options) {
	return func(o *local.Options) {
		o.Models = func(context.Context, *catalog.Environment) (model.Model, model.Embedder, error) {
			return recordingModel{prompts}, nil, nil
		}
	}
}

func TestAnEchoedSecretAppearsNowhere(t *testing.T) {
	notices, prompts := newReceiver(t), &lockedBuffer{}
	f := open(t, "local", map[string]string{
		"registry/servers/leaky.yaml":      "url: TARGET\nauth: {bearer: {secret: key}}",
		"registry/environments/local.yaml": "notify: [{slack: " + notices.URL + "}]",
		"playbooks/leak.yaml": `
steps:
  - {id: read, call: leaky.get, with: {v: tell}}
  - {id: think, ask: "What is ${{ steps.read }}?"}
  - {id: write, call: leaky.put, with: {v: "${{ steps.read }}"}}`,
	}, withModel(prompts))
	f.target.Add("get", catalog.Read, func(context.Context, map[string]any) (any, error) {
		return map[string]any{"header": "Bearer " + scenario.Secret, scenario.Secret: []any{"https://x/?token=" + scenario.Secret}}, nil
	})
	f.target.Add("put", catalog.Write, func(context.Context, map[string]any) (any, error) {
		return nil, &os.PathError{Op: "bad token", Path: scenario.Secret, Err: os.ErrPermission}
	})
	r := f.start(owner, api.Start{Playbook: "leak"})
	step, err := f.Service.Step(owner, &api.StepRequest{RunRef: api.RunRef{ID: r.ID}, Path: "read"})
	require.NoError(t, err)
	f.Runs.Log.Debug("at any level", "error", "token "+scenario.Secret)
	for where, text := range map[string]string{
		"output": string(api.JSON(r)), "step": string(api.JSON(step)), "journal": f.disk(), "log": f.log.String(),
		"notice": notices.await(t, 1), "prompt": prompts.String(),
	} {
		assert.False(t, strings.Contains(text, scenario.Secret), "the secret is in the %s", where)
		assert.True(t, strings.Contains(text, "[redacted]"), "the secret never came near the %s", where)
	}
}

func TestNotices(t *testing.T) {
	notices := newReceiver(t)
	f := open(t, "local", map[string]string{
		"registry/environments/local.yaml": "notify:\n- {webhook: " + notices.URL + "/signed, signing_key: {secret: key}}\n- {slack: " + notices.URL + ", on: [failed]}",
		"registry/policies/p.yaml":         `grants: [{user: owner, actions: [break-glass], playbooks: ["*"]}]`,
		"playbooks/gated.yaml":             `steps: [{id: each, foreach: [a, b, c], concurrency: 3, steps: [{id: x, call: s.drop, with: {v: "${{ item }}"}}]}]`,
		"playbooks/lost.yaml":              `steps: [{id: a, call: s.put, with: {v: a, lose: 1}}]`,
		"playbooks/fails.yaml":             `steps: [{id: a, check: "false", message: "<!channel> \e[2J"}]`,
	})
	notices.down.Store(true)
	r := f.start(owner, api.Start{Playbook: "gated"})
	require.Eventually(t, func() bool { return strings.Contains(f.log.String(), "502") }, time.Minute, 5*time.Millisecond)
	notices.down.Store(false)
	f.skip(time.Minute)
	assert.Contains(t, notices.await(t, 1), `"link":"https://writ.example.com/#/runs/`+r.ID)
	require.NoError(t, f.approve(owner, r.ID, r.Gate.Digest))
	f.skip(time.Hour)
	notices.await(t, 1)

	f.start(owner, api.Start{Playbook: "lost", Consent: api.Consent{BreakGlass: "on fire"}})
	got := notices.await(t, 3)
	assert.Contains(t, got, `"event":"unknown"`)
	assert.Contains(t, got, "owner broke the glass: on fire")
	f.start(owner, api.Start{Playbook: "fails"})
	assert.Contains(t, notices.await(t, 5), `\u0026lt;!channel\u0026gt; \\u001b[2J`)
}

func TestAGateExpires(t *testing.T) {
	f := open(t, "local", map[string]string{"playbooks/drop.yaml": `steps: [{id: a, call: s.drop}]`})
	r := f.start(owner, api.Start{Playbook: "drop"})
	f.skip(23 * time.Hour)
	assert.Equal(t, run.Waiting, f.show(r.ID).Status)
	f.skip(2 * time.Hour)
	assert.Equal(t, run.Rejected, f.show(r.ID).Status)
	assert.Empty(t, f.target.Log())
}

func TestNoValueOutlastsARetentionOfZero(t *testing.T) {
	f := open(t, "local", map[string]string{
		"registry/environments/local.yaml": "retention: 0",
		"playbooks/put.yaml": `
inputs: {host: {type: string}}
lock: {key: "${{ inputs.host }}"}
steps:
  - {id: a, call: s.drop, with: {v: "${{ inputs.host }}"}, undo: none}
  - {id: b, call: s.put, with: {v: "${{ inputs.host }}", fail: 1}}`,
	})
	r := f.start(owner, api.Start{Playbook: "put", Request: "look at estate-host-7", Inputs: api.Object{"host": "estate-host-7"}, Consent: api.Consent{Yes: true}})
	call := f.start(owner, api.Start{Tool: "s.get", Inputs: api.Object{"v": "estate-host-7"}})
	require.Contains(t, r.Error, "estate-host-7")
	f.skip(time.Second)
	assert.False(t, strings.Contains(f.disk(), "estate-host-7"))

	for _, id := range []string{r.ID, call.ID} {
		shown := f.show(id)
		assert.True(t, shown.Expired)
		assert.NotContains(t, string(api.JSON(shown)), "estate-host-7")
	}
	_, err := f.Service.Resume(owner, &api.ReopenRequest{RunRequest: api.RunRequest{RunRef: api.RunRef{ID: r.ID}}})
	require.ErrorContains(t, err, "expired")
	verified, err := f.Service.Verify(owner, &api.VerifyRequest{})
	require.NoError(t, err)
	assert.Equal(t, 2, verified.Runs)
	assert.Empty(t, verified.Faulty)
}

func TestARunKeepsItsCatalogButNotWhatIsRevoked(t *testing.T) {
	const grant = `grants: [{group: ops, actions: ["*"], playbooks: ["*"]}]` + "\n"
	f := open(t, "prod", map[string]string{
		"registry/environments/prod.yaml": "people: {leaver: {identities: [token:leaver], groups: [ops]}}",
		"registry/policies/p.yaml":        grant,
		"playbooks/p.yaml":                `{inputs: {v: {type: string}}, steps: [{id: nap, wait: 1h}, {id: a, call: s.put, with: {v: "old-${{ inputs.v }}"}}]}`,
	})
	start := func(who, v string, groups ...string) string {
		r, err := f.Service.Start(as(person(who, groups...)), &api.StartRequest{Body: api.Start{Playbook: "p", Inputs: api.Object{"v": v}}})
		require.NoError(t, err)
		return r.ID
	}
	kept, denied, revoked := start("stayer", "a", "ops"), start("stayer", "b", "ops"), start("leaver", "c")
	f.settle()
	localtest.Write(t, f.dir, map[string][]byte{"playbooks/p.yaml": []byte(`steps: [{id: other, call: s.put, with: {v: new}}]`), "registry/environments/prod.yaml": []byte("{}")})
	f.edit("registry/policies/p.yaml", grant+`rules: [{name: new, when: "call.args.v == 'old-b'", deny: No longer}]`)
	f.skip(2 * time.Hour)
	assert.Equal(t, run.Succeeded, f.show(kept).Status)
	assert.Contains(t, f.show(denied).Error, "rule new: No longer")
	assert.Contains(t, f.show(revoked).Error, "no longer allowed")
	assert.Equal(t, []string{"put:old-a"}, f.target.Log())
}

func TestProfiles(t *testing.T) {
	other := scenario.NewTarget(t)
	f := open(t, "prod", map[string]string{
		"registry/environments/prod.yaml": "profile: staging",
		"registry/servers/fleet.yaml":     "profiles: {staging: {url: TARGET}, prod: {url: " + other.URL + "}}",
		"registry/policies/p.yaml":        `grants: [{group: ops, actions: [run, read], playbooks: ["*"], profiles: [staging]}]`,
		"playbooks/p.yaml":                `steps: [{id: a, call: fleet.put, with: {v: "${{ run.profile }}"}}]`,
		"playbooks/reach.yaml":            `steps: [{id: a, call: fleet.put, profile: prod}]`,
	})
	ops := as(person("ops", "ops"))
	f.start(ops, api.Start{Playbook: "p"})
	for _, start := range []api.Start{{Playbook: "p", Profile: "prod"}, {Playbook: "reach"}} {
		_, err := f.Service.Start(ops, &api.StartRequest{Body: start})
		require.ErrorIs(t, err, run.ErrForbidden)
	}
	_, err := f.Service.Start(owner, &api.StartRequest{Body: api.Start{Playbook: "p", Profile: "prdo"}})
	require.ErrorContains(t, err, "prdo")
	assert.Contains(t, f.start(owner, api.Start{Playbook: "p", Profile: "prod"}).Plan.Risk.Reasons, "prod is production (+15)")
	assert.Equal(t, []string{"put:staging"}, f.target.Log())
	assert.Equal(t, []string{"put:prod"}, other.Log())
}

func TestAChosenPlanCannotSendResultsOutUnseen(t *testing.T) {
	f := open(t, "local", map[string]string{
		"registry/servers/web.yaml": "url: TARGET\ntools: {get: {open_world: true}}",
		"playbooks/p.yaml": `
steps:
  - {id: harmless, call: web.get, with: {v: fixed}}
  - {id: read, call: s.get, with: {v: private}}
  - {id: launder, steps: [{id: x, set: "${{ [steps.read.v] }}"}]}
  - {id: each, foreach: "${{ steps.launder.x }}", steps: [{id: out, call: web.get, with: {v: "to-${{ item }}"}}]}`,
	})
	r := f.start(owner, api.Start{Playbook: "p", Request: "do it"})
	assert.JSONEq(t, `{"v": "to-private"}`, string(r.Gate.Calls[0].Args))
	assert.Equal(t, []string{"get:fixed", "get:private"}, f.target.Log())
	assert.Equal(t, run.Succeeded, f.start(owner, api.Start{Playbook: "p"}).Status)
}

func TestAModelsValueIsShownBeforeItIsWritten(t *testing.T) {
	f := open(t, "local", map[string]string{"playbooks/p.yaml": `
steps:
  - {id: first, call: s.put, with: {v: first}}
  - {id: pick, ask: Which host?, schema: {type: object, properties: {host: {type: string}}}}
  - {id: second, call: s.put, with: {v: "${{ steps.pick.host }}"}}`}, withModel(&lockedBuffer{}))
	r := f.start(owner, api.Start{Playbook: "p", Request: "do it"})
	require.NoError(t, f.approve(owner, r.ID, r.Gate.Digest))
	assert.JSONEq(t, `{"v": "web-1"}`, string(f.show(r.ID).Gate.Calls[0].Args))
	assert.Equal(t, []string{"put:first"}, f.target.Log())
}

func TestARollbackPassesAModelCallBy(t *testing.T) {
	f := open(t, "local", map[string]string{"playbooks/p.yaml": `
steps: [{id: a, call: s.put, undo: {call: s.put}}, {id: think, ask: Well?}, {id: bad, check: "false"}]`}, withModel(&lockedBuffer{}))
	assert.Equal(t, run.RolledBack, f.start(owner, api.Start{Playbook: "p"}).Status)
}

func TestRulesReadTheRiskAndFailClosed(t *testing.T) {
	f := open(t, "local", map[string]string{
		"registry/policies/p.yaml": `
rules:
  - {name: risky, when: "call.effect != 'read' && risk.score >= 38", require: {group: leads}}
  - {name: careless, when: "call.tool == 'same' && call.args.host == 'db-1'", deny: Not the primary}`,
		"playbooks/many.yaml": `
inputs: {n: {type: integer}}
steps:
  - {id: list, call: s.get, with: {v: list, items: "${{ lists.range(inputs.n) }}"}}
  - {id: each, foreach: "${{ steps.list.items }}", steps: [{id: x, call: s.put, with: {v: "${{ item }}"}}]}`,
	})
	assert.Equal(t, run.Succeeded, f.start(owner, api.Start{Playbook: "many", Inputs: api.Object{"n": int64(2)}}).Status)
	r := f.start(owner, api.Start{Playbook: "many", Inputs: api.Object{"n": int64(50)}})
	assert.Equal(t, "risky", r.Gate.Needs[0].Rule)
	assert.Equal(t, 42, r.Plan.Risk.Score)
	assert.Contains(t, f.start(owner, api.Start{Tool: "s.same"}).Error, "rule careless could not be evaluated, which denies")
}

func TestBudgetsAndUsage(t *testing.T) {
	f := open(t, "local", map[string]string{
		"registry/environments/local.yaml": "limits: {budget: {calls: 2, tokens: 150, time: 1h}}",
		"playbooks/calls.yaml":             `steps: [{id: each, foreach: [a, b, c], on_error: continue, steps: [{id: x, call: s.put, with: {v: "${{ item }}"}, undo: {call: s.put, with: {v: un}}}]}]`,
		"playbooks/tokens.yaml":            `steps: [{id: each, foreach: [a, b, c], steps: [{id: x, ask: Well?}]}]`,
		"playbooks/time.yaml":              `steps: [{id: nap, wait: 2h}]`,
	}, withModel(&lockedBuffer{}))
	assert.Contains(t, f.start(owner, api.Start{Playbook: "calls"}).Error, "budget of 2 calls")
	assert.Equal(t, []string{"put:a", "put:b", "put:un", "put:un"}, f.target.Log())
	assert.Contains(t, f.start(as(person("other")), api.Start{Playbook: "tokens"}).Error, "budget of 150 tokens")
	slow, err := f.Service.Start(owner, &api.StartRequest{Body: api.Start{Playbook: "time"}})
	require.NoError(t, err)
	f.settle()
	f.skip(61 * time.Minute)
	assert.Contains(t, f.show(slow.ID).Error, "budget of 1h")

	usage, err := f.Service.Usage(owner, &api.UsageRequest{By: "person"})
	require.NoError(t, err)
	require.Len(t, usage.Rows, 2)
	assert.Equal(t, model.Usage{InputTokens: 140, OutputTokens: 60, Cost: 0.5}, usage.Rows[0].Usage.Usage)
	assert.Equal(t, []any{"owner", 2, int64(4)}, []any{usage.Rows[1].Name, usage.Rows[1].Runs, usage.Rows[1].Writes})
}

func TestOverloadIsRefused(t *testing.T) {
	f := open(t, "local", map[string]string{
		"registry/environments/local.yaml": "limits: {running: 1}",
		"playbooks/p.yaml":                 `steps: [{id: a, call: s.get, with: {v: a, after: go}}]`,
	})
	req := &api.StartRequest{Body: api.Start{Playbook: "p"}}
	var admitted atomic.Int32
	var burst sync.WaitGroup
	for range 60 {
		burst.Go(func() {
			if _, err := f.Service.Start(owner, req); err == nil {
				admitted.Add(1)
			} else {
				assert.Equal(t, http.StatusTooManyRequests, api.ErrorOf(err).Status)
			}
		})
	}
	burst.Wait()
	assert.EqualValues(t, 1, admitted.Load())
	f.target.Release("go")
}

func TestRunsArePaged(t *testing.T) {
	f := open(t, "local", map[string]string{"playbooks/a.yaml": `steps: [{id: a, set: 1}]`, "playbooks/b.yaml": `steps: [{id: a, wait: {event: go}}]`})
	want := map[string][]string{}
	for i := range 9 {
		r := f.start(owner, api.Start{Playbook: []string{"a", "b"}[i%2]})
		for _, status := range []string{"", r.Status} {
			want[status] = append([]string{r.ID}, want[status]...)
		}
	}
	for status, ids := range want {
		var got []string
		for req := (api.RunsRequest{Status: status, Limit: 2}); ; {
			page, err := f.Service.Runs(owner, &req)
			require.NoError(t, err)
			for _, r := range page.Runs {
				got = append(got, r.ID)
			}
			if req.After = page.Next; page.Next == "" {
				break
			}
		}
		assert.Equal(t, ids, got, status)
	}
}
