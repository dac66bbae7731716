package asl

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type object = map[string]any

func machine(start string, states map[string]*State) *Machine {
	return &Machine{StartAt: start, States: states}
}

func sleep(_ context.Context, d time.Duration) error {
	time.Sleep(d)
	return nil
}

func TestAResultLeadsThroughAChoiceAndAWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var payloads []object
		e := &Execution{ID: "e-1", Sleep: sleep, Invoke: func(_ context.Context, payload object) (any, error) {
			payloads = append(payloads, payload)
			return object{"verdict": []string{"sleep", "next"}[len(payloads)-1], "seconds": 7, "at": object{"n": len(payloads)}}, nil
		}}
		began := time.Now()
		require.NoError(t, e.Run(t.Context(), machine("ask", map[string]*State{
			"ask":    {Type: "Task", Parameters: object{"op": "step", "n.$": "$.at.n", "id.$": "$$.Execution.Id"}, Next: "choose"},
			"choose": {Type: "Choice", Choices: []Choice{{"$.verdict", "sleep", "nap"}}, Default: "end"},
			"nap":    {Type: "Wait", SecondsPath: "$.seconds", Next: "ask"},
			"end":    {Type: "Succeed"},
		}), object{"at": object{"n": 0}}))
		assert.Equal(t, []object{{"op": "step", "n": 0, "id": "e-1"}, {"op": "step", "n": 1, "id": "e-1"}}, payloads)
		assert.Equal(t, 7*time.Second, time.Since(began))
	})
}

func TestATaskIsRetriedAndThenFailsItsMachine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tries, broken := 0, errors.New("broken")
		e := &Execution{Sleep: sleep, Invoke: func(context.Context, object) (any, error) {
			tries++
			return nil, broken
		}}
		began := time.Now()
		err := e.Run(t.Context(), machine("ask", map[string]*State{
			"ask": {Type: "Task", Retry: []Retrier{{ErrorEquals: []string{ErrorAll}, MaxAttempts: 3}}},
		}), object{})
		assert.ErrorIs(t, err, broken)
		assert.Equal(t, 4, tries)
		assert.Equal(t, (1+2+4)*time.Second, time.Since(began))
	})
}

func TestAMapKeepsToItsConcurrency(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := &Execution{Invoke: func(context.Context, object) (any, error) {
			time.Sleep(time.Second)
			return nil, nil
		}}
		began := time.Now()
		require.NoError(t, e.Run(t.Context(), machine("each", map[string]*State{
			"each": {Type: "Map", ItemsPath: "$.items", MaxConcurrency: 2, ItemProcessor: machine("one", map[string]*State{"one": {Type: "Task"}})},
		}), object{"items": make([]any, 5)}))
		assert.Equal(t, 3*time.Second, time.Since(began))
	})
}

// An execution is idle only while every branch waits for its token.
func TestTokensAreCalledBackOrTimeOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		tokens, idle := map[any]string{}, 0
		e := &Execution{Idle: func() { idle++ }, Invoke: func(_ context.Context, payload object) (any, error) {
			mu.Lock()
			defer mu.Unlock()
			tokens[payload["name"]], _ = payload["token"].(string)
			return nil, nil
		}}
		branch := func(name string) *Machine {
			return machine("park", map[string]*State{
				"park": {
					Type: "Task", Resource: WaitForToken, TimeoutSecondsPath: "$.seconds",
					Parameters: object{"Payload": object{"name": name, "token.$": "$$.Task.Token"}},
					Catch:      []Catcher{{ErrorEquals: []string{ErrorTimeout}, Next: "late"}},
				},
				"late": {Type: "Task", Parameters: object{"name": name + " timed out"}},
			})
		}
		ended := make(chan error)
		go func() {
			fork := &State{Type: "Parallel", Branches: []*Machine{branch("a"), branch("b")}}
			ended <- e.Run(t.Context(), machine("fork", map[string]*State{"fork": fork}), object{"seconds": 60})
		}()
		synctest.Wait()
		assert.Equal(t, 1, idle)
		e.Send(tokens["a"])
		e.Send(tokens["a"])
		synctest.Wait()
		assert.Equal(t, 2, idle)
		require.NoError(t, <-ended)
		assert.NotContains(t, tokens, "a timed out")
		assert.Contains(t, tokens, "b timed out")
	})
}

func TestAFaultyMachineSaysWhere(t *testing.T) {
	for want, state := range map[string]*State{
		`the machine has no state "gone"`:           {Type: "Choice", Default: "gone"},
		`first: states of type "Pass"`:              {Type: "Pass"},
		"first: the input holds no int at $.length": {Type: "Wait", SecondsPath: "$.length"},
	} {
		assert.ErrorContains(t, new(Execution).Run(t.Context(), machine("first", map[string]*State{"first": state}), object{}), want)
	}
}
