//go:build unix

package process

import (
	"fmt"
	"io"
	"os/exec"
	"syscall"
)

// watch ends a group when Writ dies without warning, which closes the pipe that
// it reads. A parent-death signal would reach the leader only, and only on Linux.
const watch = `read group || exit; read _; kill -s TERM -- "-$group" && sleep 2 && kill -s KILL -- "-$group"`

type group struct {
	id       int
	watchdog *exec.Cmd
	lifeline io.WriteCloser
}

func startGroup(cmd *exec.Cmd) (*group, error) {
	g := &group{watchdog: Command("/", []string{"/bin/sh", "-c", watch, "writ-watchdog"}, nil)}
	g.watchdog.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	var err error
	if g.lifeline, err = g.watchdog.StdinPipe(); err != nil {
		return nil, err
	}
	if err := g.watchdog.Start(); err != nil {
		return nil, fmt.Errorf("start the watchdog: %w", err)
	}
	// A session rather than a group: a password prompt then fails instead of stopping the program.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		g.dismiss()
		return nil, err
	}
	g.id = cmd.Process.Pid
	_, _ = fmt.Fprintln(g.lifeline, g.id)
	return g, nil
}

func (g *group) terminate() { _ = syscall.Kill(-g.id, syscall.SIGTERM) }

func (g *group) kill() { _ = syscall.Kill(-g.id, syscall.SIGKILL) }

func (g *group) release() {
	g.kill()
	g.dismiss()
}

func (g *group) dismiss() {
	_ = g.watchdog.Process.Kill()
	_ = g.watchdog.Wait()
}
