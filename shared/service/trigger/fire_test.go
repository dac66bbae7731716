package trigger_test

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/backend/local"
	"writ/shared/engine/run"
	"writ/shared/planning/planner/plannertest"
	"writ/shared/service/api"
	"writ/shared/service/notify"
	"writ/shared/service/scheduler"
	"writ/shared/surface/httpapi"
)

type clock struct {
	run.RealClock
	unix atomic.Int64
}

func (c *clock) Now() time.Time { return time.Unix(c.unix.Load(), 0) }

func open(t *testing.T, env, triggers string) (*plannertest.Rig, *clock) {
	c := &clock{}
	c.unix.Store(time.Date(2030, 1, 1, 0, 0, 30, 0, time.UTC).Unix())
	return plannertest.Open(t, map[string]string{
		"registry/environments/prod.yaml": "region: eu-west-1",
		"playbooks/job.yaml":              "inputs: {what: {type: string}}\nsteps: [{call: fleet.restart, with: '${{ inputs }}'}]\ntriggers:\n  - " + triggers,
	}, func(o *local.Options) { o.Clock, o.Env = c, env }), c
}

func restarted(t *testing.T, r *plannertest.Rig) (all []any) {
	require.NoError(t, r.Engine.Drain(t.Context()))
	for _, call := range r.Fleet.Calls() {
		all = append(all, call.Args["what"])
	}
	return all
}

const tenMinutes = "{cron: '*/10 * * * *', as: nightly, with: {what: '${{ event.time }}'}}"

func TestTheScheduler(t *testing.T) {
	r, clock := open(t, "local", tenMinutes)
	tick := func(minutes int64, resumed bool) []any {
		clock.unix.Add(60 * minutes)
		require.NoError(t, scheduler.Scheduler{Runs: r.Runs, Triggers: r.Service}.Tick(context.Background(), resumed))
		return restarted(t, r)
	}
	assert.Empty(t, tick(0, true), "a new trigger has no past")
	assert.Equal(t, []any{"2030-01-01T00:10:00Z"}, tick(10, false))
	assert.Len(t, tick(-5, false), 1)
	assert.Len(t, tick(5, false), 1, "a clock that was set back repeats nothing")
	assert.Equal(t, []any{"2030-01-01T00:10:00Z", "2030-01-01T01:10:00Z"}, tick(67, true), "only what is within the grace is made up for")
	assert.True(t, scheduler.Scheduler{Runs: r.Runs}.Check(r.Ctx).OK)
	assert.True(t, r.Service.CheckTriggers(r.Ctx).OK)
	clock.unix.Add(600)
	assert.False(t, scheduler.Scheduler{Runs: r.Runs}.Check(r.Ctx).OK)

	list, err := r.Service.Runs(r.Ctx, &api.RunsRequest{})
	require.NoError(t, err)
	assert.Equal(t, []string{"nightly", "cron", "succeeded"}, []string{list.Runs[0].Requester, list.Runs[0].Trigger, list.Runs[0].Status})
}

func TestATriggerNeedsAGrant(t *testing.T) {
	r, clock := open(t, "prod", tenMinutes)
	require.NoError(t, scheduler.Scheduler{Runs: r.Runs, Triggers: r.Service}.Tick(t.Context(), true))
	clock.unix.Add(600)
	require.NoError(t, scheduler.Scheduler{Runs: r.Runs, Triggers: r.Service}.Tick(t.Context(), false))
	assert.Empty(t, restarted(t, r))
	assert.Contains(t, r.Service.CheckTriggers(r.Ctx).Detail, "the cron trigger of job started no run")
}

func TestEvents(t *testing.T) {
	r, _ := open(t, "local", "{event: {source: [aws.ec2]}, with: {what: '${{ event.detail.host }}'}}")
	for _, event := range []string{`"1", "source": "aws.ec2"`, `"1", "source": "aws.ec2"`, `"2", "source": "aws.s3"`} {
		_, err := r.Service.FireEvent(t.Context(), []byte(`{"detail": {"host": "a"}, "id": `+event+`}`))
		require.NoError(t, err)
	}
	assert.Equal(t, []any{"a"}, restarted(t, r))
}

func TestWebhooks(t *testing.T) {
	t.Setenv("WRIT_SECRET_HOOK", "a signing key")
	r, clock := open(t, "local", "{webhook: {secret: hook}, with: {what: '${{ event.host }}'}}")
	server := httpapi.New(r.Service, httpapi.Bearer(nil), r.Runs.Log)
	server.Hooks(r.Service, r.Secrets)
	post := func(playbook, body string, header http.Header) int {
		req, w := httptest.NewRequest(http.MethodPost, "/hooks/"+playbook, strings.NewReader(body)), httptest.NewRecorder()
		req.Header = header
		server.ServeHTTP(w, req)
		return w.Code
	}
	standard := func(key, id, body string, age int64) http.Header {
		at := fmt.Sprint(clock.unix.Load() - age)
		return http.Header{"Webhook-Id": {id}, "Webhook-Timestamp": {at}, "Webhook-Signature": {"v1,old " + notify.Signature(key, id, at, []byte(body))}}
	}
	github := func(body, event, delivery string) http.Header {
		mac := hmac.New(sha256.New, []byte("a signing key"))
		mac.Write([]byte(body))
		return http.Header{"X-Hub-Signature-256": {fmt.Sprintf("sha256=%x", mac.Sum(nil))}, "X-Github-Event": {event}, "X-Github-Delivery": {delivery}}
	}
	const a, b = `{"host": "a"}`, `{"host": "${{ 1 + 1 }}"}`
	assert.Equal(t, 401, post("job", a, http.Header{}))
	assert.Equal(t, 401, post("job", a, standard("another key", "1", a, 0)))
	assert.Equal(t, 401, post("job", b, standard("a signing key", "1", a, 0)))
	assert.Equal(t, 401, post("job", a, standard("a signing key", "1", a, 301)))
	assert.Equal(t, 401, post("check-host", a, standard("a signing key", "1", a, 0)))
	assert.Equal(t, 413, post("job", strings.Repeat(" ", httpapi.MaxDelivery+1), http.Header{}))
	assert.Equal(t, 422, post("job", "host=a", github("host=a", "push", "1")))
	assert.Equal(t, 422, post("job", "{}", github("{}", "push", "1")))
	assert.Equal(t, 202, post("job", a, github(a, "ping", "1")))
	assert.Empty(t, restarted(t, r))

	for _, age := range []int64{0, 10} {
		assert.Equal(t, 202, post("job", a, standard("a signing key", "1", a, age)))
		assert.Equal(t, 202, post("job", b, github(b, "push", fmt.Sprint(age))))
	}
	assert.ElementsMatch(t, []any{"a", "${{ 1 + 1 }}"}, restarted(t, r))
}
