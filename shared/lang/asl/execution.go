package asl

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// Execution interprets a machine once. It stores nothing: to recover, run the
// machine again from its start.
type Execution struct {
	ID string
	// Invoke stands for the Lambda function of every Task.
	Invoke func(ctx context.Context, payload map[string]any) (any, error)
	Sleep  func(ctx context.Context, d time.Duration) error
	// Idle, when set, is called each time that every branch waits for a callback.
	Idle func()

	mu     sync.Mutex
	busy   int
	issued int
	tokens map[string]*callback
}

var errTimeout = errors.New(ErrorTimeout)

// Run walks the machine to its end.
func (e *Execution) Run(ctx context.Context, m *Machine, input any) error {
	e.account(1)
	return e.walk(ctx, m, input)
}

func (e *Execution) walk(ctx context.Context, m *Machine, data any) error {
	for name := m.StartAt; name != ""; {
		if err := ctx.Err(); err != nil {
			return err
		}
		s := m.States[name]
		if s == nil {
			return fmt.Errorf("the machine has no state %q", name)
		}
		next, output, err := e.enter(ctx, s, data)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		name, data = next, output
	}
	return nil
}

func (e *Execution) enter(ctx context.Context, s *State, data any) (next string, output any, err error) {
	switch s.Type {
	case "Task":
		return e.task(ctx, s, data)
	case "Choice":
		for _, c := range s.Choices {
			value, err := lookup[string](data, c.Variable)
			if err != nil || value == c.StringEquals {
				return c.Next, data, err
			}
		}
		return s.Default, data, nil
	case "Wait":
		seconds, err := lookup[int](data, s.SecondsPath)
		if err != nil {
			return "", nil, err
		}
		return s.Next, data, e.Sleep(ctx, time.Duration(seconds)*time.Second)
	case "Parallel":
		return s.Next, data, e.fork(ctx, len(s.Branches), 0, func(ctx context.Context, i int) error {
			return e.walk(ctx, s.Branches[i], data)
		})
	case "Map":
		items, err := lookup[[]any](data, s.ItemsPath)
		if err != nil {
			return "", nil, err
		}
		return s.Next, data, e.fork(ctx, len(items), s.MaxConcurrency, func(ctx context.Context, i int) error {
			return e.walk(ctx, s.ItemProcessor, items[i])
		})
	case "Succeed":
		return "", data, nil
	}
	return "", nil, fmt.Errorf("states of type %q are not supported", s.Type)
}

// maxRetries ends a retrier after a minute, where Step Functions would go on. Here
// somebody may be waiting to hear of the fault, and beginning again costs little.
const maxRetries = 6

func (e *Execution) task(ctx context.Context, s *State, data any) (next string, output any, err error) {
	for attempt := 0; ; attempt++ {
		if s.Resource == WaitForToken {
			output, err = data, e.await(ctx, s, data)
		} else {
			output, err = e.call(ctx, s.Parameters, data, "")
		}
		if err == nil || ctx.Err() != nil {
			return s.Next, output, err
		}
		i := slices.IndexFunc(s.Retry, func(r Retrier) bool { return matches(r.ErrorEquals, err) })
		if i < 0 || attempt >= min(s.Retry[i].MaxAttempts, maxRetries) {
			break
		}
		if err := e.Sleep(ctx, time.Second<<attempt); err != nil {
			return "", nil, err
		}
	}
	for _, c := range s.Catch {
		if matches(c.ErrorEquals, err) {
			return c.Next, data, nil
		}
	}
	return "", nil, err
}

func matches(names []string, err error) bool {
	return slices.Contains(names, ErrorAll) || errors.Is(err, errTimeout) && slices.Contains(names, ErrorTimeout)
}

func (e *Execution) call(ctx context.Context, parameters map[string]any, data any, token string) (any, error) {
	payload := make(map[string]any, len(parameters))
	for key, value := range parameters {
		key, isPath := strings.CutSuffix(key, ".$")
		switch {
		case !isPath:
		case value == "$$.Task.Token":
			value = token
		case value == "$$.Execution.Id":
			value = e.ID
		default:
			var err error
			if value, err = lookup[any](data, fmt.Sprint(value)); err != nil {
				return nil, err
			}
		}
		payload[key] = value
	}
	return e.Invoke(ctx, payload)
}

// fork runs n jobs in order, limit at a time. The last worker to finish hands
// its place in the busy count back to the caller, so a join never looks idle.
func (e *Execution) fork(ctx context.Context, n, limit int, job func(context.Context, int) error) error {
	workers := n
	if limit > 0 {
		workers = min(n, limit)
	}
	if workers == 0 {
		return nil
	}
	var taken, finished atomic.Int64
	e.account(workers - 1)
	group, ctx := errgroup.WithContext(ctx)
	for range workers {
		group.Go(func() error {
			for i := int(taken.Add(1)) - 1; i < n; i = int(taken.Add(1)) - 1 {
				if err := job(ctx, i); err != nil {
					return err
				}
			}
			if int(finished.Add(1)) < workers {
				e.account(-1)
			}
			return nil
		})
	}
	return group.Wait()
}

func lookup[T any](data any, path string) (T, error) {
	found := true
	for field := range strings.SplitSeq(strings.TrimPrefix(path, "$."), ".") {
		object, _ := data.(map[string]any)
		data, found = object[field]
	}
	value, ok := data.(T)
	if !found || !ok {
		return value, fmt.Errorf("the input holds no %T at %s", value, path)
	}
	return value, nil
}
