//go:build integration

package aws

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/engine/run"
	"writ/shared/service/api"
	"writ/test/scenario"
)

// throttle refuses a share of the requests to DynamoDB, in each of the ways that DynamoDB has.
type throttle struct {
	mu     sync.Mutex
	random *rand.Rand
	share  float64
	// The executor's requests that name the run unlucky are all refused, until spell of them have been.
	unlucky string
	spell   int
	refused map[string]int
}

func (th *throttle) answer(w http.ResponseWriter, c call, body []byte) bool {
	th.mu.Lock()
	defer th.mu.Unlock()
	if c.service != "dynamodb" {
		return false
	}
	if th.spell > 0 && c.function == "executor" && bytes.Contains(body, []byte(th.unlucky)) {
		th.spell--
	} else if th.random.Float64() >= th.share {
		return false
	}
	code, reasons := []string{"ProvisionedThroughputExceededException", "ThrottlingException"}[th.random.IntN(2)], ""
	if c.operation == "TransactWriteItems" && th.random.IntN(3) > 0 {
		code, reasons = "TransactionCanceledException", `{"Code": "ThrottlingError"}`+strings.Repeat(`, {"Code": "None"}`, c.items-1)
	}
	th.refused[code]++
	w.Header().Set("Content-Type", "application/x-amz-json-1.0")
	w.WriteHeader(http.StatusBadRequest)
	_, _ = fmt.Fprintf(w, `{"__type": "com.amazonaws.dynamodb.v20120810#%s", "message": "slow down", "CancellationReasons": [%s]}`, code, reasons)
	return true
}

func (s *suite) throttled(t *testing.T) {
	s.publish(t, "throttled", `
inputs: {n: {type: integer}}
steps:
  - {id: each, foreach: [a, b, c], concurrency: 3, steps: [{id: write, call: fleet.put, with: {v: "throttled-${{ inputs.n }}-${{ item }}"}}]}
  - {id: hold, wait: {event: go}}
  - {id: last, call: fleet.put, with: {v: "throttled-${{ inputs.n }}-d"}}`)
	// The spell is as long as the SDK's retries, so the task fails and is left to the state machine.
	th := &throttle{random: rand.New(rand.NewPCG(1, 2)), share: 0.2, unlucky: run.ID("key", "requester", "0"), spell: 5, refused: map[string]int{}}
	s.calls.intercept(t, th.answer)
	s.hurry(t)

	plays := make([]*scenario.Play, 4)
	for n := range plays {
		p := &scenario.Play{T: t, Service: s.Service}
		start := api.Start{Playbook: "throttled", Inputs: api.Object{"n": int64(n)}}
		p.ID, plays[n] = must(s.Service.Start(p.Ops(), &api.StartRequest{Key: fmt.Sprint(n), Body: start})).ID, p
	}
	plays[0].Signal("go", "1")
	for _, p := range plays[1:] {
		p.Waiting(run.WaitEvent)
		p.Signal("go", "1")
	}
	for n, p := range plays {
		p.Ended(run.Succeeded)
		for _, write := range []string{"a", "b", "c", "d"} {
			assert.Equal(t, 1, count(s.fleet.Log(), fmt.Sprintf("put:throttled-%d-%s", n, write)), "write %s of run %d", write, n)
		}
		proof := must(s.Service.Audit(p.Ops(), &api.RunRef{ID: p.ID})).Proof
		assert.Empty(t, proof.Faults)
		assert.Zero(t, proof.Unsealed)
	}

	executions := s.executions(t, th.unlucky)
	require.Len(t, executions, 1, "the state machine outlasts the spell by itself")
	var failures []string
	for _, e := range must(s.sfn.GetExecutionHistory(t.Context(), &sfn.GetExecutionHistoryInput{ExecutionArn: executions[0].ExecutionArn, MaxResults: 1000})).Events {
		if failed := e.LambdaFunctionFailedEventDetails; failed != nil {
			failures = append(failures, *failed.Cause)
		} else if failed := e.TaskFailedEventDetails; failed != nil {
			failures = append(failures, *failed.Cause)
		}
	}
	assert.Contains(t, strings.Join(failures, " "), "slow down")
	th.mu.Lock()
	defer th.mu.Unlock()
	t.Log("refused:", th.refused)
	assert.Len(t, th.refused, 3)
}
