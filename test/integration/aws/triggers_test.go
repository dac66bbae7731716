//go:build integration

package aws

import (
	"net/http"
	"path"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/scheduler"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/backend/aws/stack"
	"writ/shared/service/notify"
)

// hooked is deployed with the stack, since the router is granted its secret then.
const hooked = `
triggers: [{webhook: {secret: hook-key}}]
steps: [{id: look, call: fleet.get, with: {v: hooked}}]`

func (s *suite) triggers(t *testing.T) {
	ctx, function := t.Context(), s.FunctionName(stack.Triggers)
	schedules, events := scheduler.NewFromConfig(s.AWS), eventbridge.NewFromConfig(s.AWS)
	// The emulator checks these actions against ARNs that AWS does not use, so it cannot
	// judge the role's own statements for them. The template's tests do.
	role := *must(s.lambda.GetFunctionConfiguration(ctx, &lambda.GetFunctionConfigurationInput{FunctionName: &function})).Role
	must(iam.NewFromConfig(s.AWS).PutRolePolicy(ctx, &iam.PutRolePolicyInput{RoleName: new(path.Base(role)), PolicyName: new("emulator"), PolicyDocument: new(
		`{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Resource": "*", "Action": ["scheduler:CreateSchedule", "scheduler:DeleteSchedule",
		"events:PutRule", "events:PutTargets", "events:RemoveTargets", "events:DeleteRule"]}]}`)}))
	s.publish(t, "yearly", `
triggers: [{cron: "30 3 29 2 *", timezone: Europe/Paris}]
steps: [{id: look, call: fleet.get, with: {v: yearly}}]`, "noticing", `
inputs: {host: {type: string}}
triggers: [{event: {source: [fleet]}, with: {host: "${{ event.detail.host }}"}}]
steps: [{id: look, call: fleet.get, with: {v: "${{ inputs.host }}"}}]`)
	for range 2 {
		s.invoke(t, function, s.event(t, "triggers", ""))
	}
	listed := must(schedules.ListSchedules(ctx, &scheduler.ListSchedulesInput{GroupName: new(s.Name())})).Schedules
	require.Len(t, listed, 1)
	schedule := must(schedules.GetSchedule(ctx, &scheduler.GetScheduleInput{GroupName: new(s.Name()), Name: listed[0].Name}))
	assert.Equal(t, "cron(30 3 29 2 ? *) Europe/Paris", *schedule.ScheduleExpression+" "+*schedule.ScheduleExpressionTimezone)

	// The test does the scheduler's part, twice for one occurrence.
	now := time.Now().UTC().Format(time.RFC3339)
	s.invoke(t, function, []byte(strings.Replace(*schedule.Target.Input, "<aws.scheduler.scheduled-time>", now, 1)))
	s.invoke(t, function, s.event(t, "triggers-cron", *schedule.Name, "2030-01-01T03:00:00Z", now))

	must(events.PutEvents(ctx, &eventbridge.PutEventsInput{Entries: []types.PutEventsRequestEntry{{
		Source: new("fleet"), DetailType: new("Host down"), Detail: new(`{"host": "noticed"}`),
	}}}))

	req, stamp := must(http.NewRequest(http.MethodPost, s.url+"/hooks/hooked", strings.NewReader("{}"))), strconv.FormatInt(time.Now().Unix(), 10)
	req.Header = http.Header{"Webhook-Id": {"1"}, "Webhook-Timestamp": {stamp}, "Webhook-Signature": {notify.Signature(hookKey, "1", stamp, []byte("{}"))}}
	resp, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	require.NoError(t, resp.Body.Close())
	require.Equal(t, 2, resp.StatusCode/100, resp.Status)

	for _, call := range []string{"get:yearly", "get:noticed", "get:hooked"} {
		eventually(t, call+" is called", func() bool { return count(s.fleet.Log(), call) > 0 })
	}
	s.publish(t)
	s.invoke(t, function, s.event(t, "triggers", ""))
	assert.Empty(t, must(schedules.ListSchedules(ctx, &scheduler.ListSchedulesInput{GroupName: new(s.Name())})).Schedules)
	assert.Empty(t, must(events.ListRules(ctx, &eventbridge.ListRulesInput{NamePrefix: new(s.RulePrefix())})).Rules)
	assert.Equal(t, 1, count(s.fleet.Log(), "get:yearly"))
}
