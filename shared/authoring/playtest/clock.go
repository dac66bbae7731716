package playtest

import (
	"bytes"
	"context"
	"regexp"
	"runtime"
	"slices"
	"sync"
	"time"
)

// clock moves only when it is set, and it is set only when all work is at rest.
// A clock that jumped for each sleeper would run forty times too fast for forty
// hosts that poll side by side, and their deadlines would pass by chance.
type clock struct {
	mu       sync.Mutex
	now      time.Time
	sleepers []sleeper
	stacks   []byte
}

type sleeper struct {
	until time.Time
	wake  chan struct{}
}

func (c *clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.now
}

func (c *clock) Sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return nil
	}
	c.mu.Lock()
	s := sleeper{c.now.Add(d), make(chan struct{})}
	c.sleepers = append(c.sleepers, s)
	c.mu.Unlock()
	select {
	case <-s.wake:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// alarms lists when the sleepers wake.
func (c *clock) alarms() (times []time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range c.sleepers {
		times = append(times, s.until)
	}
	return times
}

func (c *clock) set(t time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if t.After(c.now) {
		c.now = t
	}
	// The journal orders entries of one instant by adding microseconds, which must not part sleepers.
	horizon := c.now.Add(time.Millisecond)
	c.sleepers = slices.DeleteFunc(c.sleepers, func(s sleeper) bool {
		if s.until.After(horizon) {
			return false
		}
		if close(s.wake); s.until.After(c.now) {
			c.now = s.until
		}
		return true
	})
}

// settle returns once nothing but time, or a person, can move a run on.
func (c *clock) settle(ctx context.Context) error {
	for pause := 100 * time.Microsecond; ctx.Err() == nil; pause = min(2*pause, 5*time.Millisecond) {
		if time.Sleep(pause); c.atRest() {
			return nil
		}
	}
	return ctx.Err()
}

var blocked = regexp.MustCompile(`^goroutine \d+[^\[]*\[(select|chan |sync\.|IO wait)`)

// atRest reports whether every other goroutine is blocked. That is the
// rule of testing/synctest, which only a Go test can use; a dump of the stacks is
// the one other exact view of them.
func (c *clock) atRest() bool {
	n := runtime.Stack(c.stacks, true)
	for ; n == len(c.stacks); n = runtime.Stack(c.stacks, true) {
		c.stacks = make([]byte, max(1<<18, 2*n))
	}
	_, others, _ := bytes.Cut(c.stacks[:n], []byte("\n\n"))
	for stack := range bytes.SplitSeq(others, []byte("\n\n")) {
		if !blocked.Match(stack) && !bytes.Contains(stack, []byte("os/signal.")) {
			return false
		}
	}
	return true
}
