package asl

import (
	"context"
	"strconv"
	"time"
)

type callback struct {
	sent    chan struct{}
	blocked bool
}

// await invokes the function with a new task token and waits for its callback.
func (e *Execution) await(ctx context.Context, s *State, data any) error {
	seconds, err := lookup[int](data, s.TimeoutSecondsPath)
	if err != nil {
		return err
	}
	token, c := e.issue()
	defer e.Send(token)
	payload, _ := s.Parameters["Payload"].(map[string]any)
	if _, err := e.call(ctx, payload, data, token); err != nil {
		return err
	}

	e.mu.Lock()
	c.blocked = e.tokens[token] != nil
	idle := false
	if c.blocked {
		e.busy--
		idle = e.busy == 0
	}
	e.mu.Unlock()
	if idle && e.Idle != nil {
		e.Idle()
	}

	timer := time.NewTimer(time.Duration(seconds) * time.Second)
	defer timer.Stop()
	select {
	case <-c.sent:
		return nil
	case <-timer.C:
		return errTimeout
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (e *Execution) issue() (string, *callback) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.tokens == nil {
		e.tokens = map[string]*callback{}
	}
	e.issued++
	token, c := strconv.Itoa(e.issued), &callback{sent: make(chan struct{})}
	e.tokens[token] = c
	return token, c
}

// Send calls a task back. A token that is spent is ignored.
func (e *Execution) Send(token string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if c := e.tokens[token]; c != nil {
		delete(e.tokens, token)
		if c.blocked {
			e.busy++
		}
		close(c.sent)
	}
}

// IsIdle reports whether every branch waits for a callback.
func (e *Execution) IsIdle() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.busy == 0
}

func (e *Execution) account(delta int) {
	e.mu.Lock()
	e.busy += delta
	idle := e.busy == 0
	e.mu.Unlock()
	if idle && e.Idle != nil {
		e.Idle()
	}
}
