package main

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A command that commits all the time is suspended again and again. Each time, another can still commit.
func TestCtrlZHoldsUpNoOtherProcess(t *testing.T) {
	s := newDesk(t, map[string]string{
		"playbooks/busy.yaml": `
steps:
  - {call: s.get, with: {v: begun}}
  - {foreach: "${{ lists.range(100000) }}", concurrency: 20, steps: [{set: 1}, {set: 2}]}`,
		"playbooks/quick.yaml": "steps: [{set: 1}]",
	})
	busy := s.command(nil, "run", "busy", "--json")
	require.NoError(t, busy.Start())
	t.Cleanup(func() {
		assert.NoError(t, busy.Process.Kill())
		_ = busy.Wait()
	})
	stopped := func() bool {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", busy.Process.Pid))
		return err == nil && strings.Contains(string(stat), ") T ")
	}
	<-s.target.Arrived("begun")
	for range 8 {
		require.NoError(t, busy.Process.Signal(syscall.SIGTSTP))
		require.Eventually(t, stopped, time.Minute, time.Millisecond)
		require.Contains(t, s.writ("run", "quick"), "succeeded")
		require.NoError(t, busy.Process.Signal(syscall.SIGCONT))
		time.Sleep(30 * time.Millisecond)
	}
}
