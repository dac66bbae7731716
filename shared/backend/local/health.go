package local

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"writ/shared/service/api"
)

// longestCommitWait is far longer than any process keeps the right to write while it runs.
const longestCommitWait = 2 * time.Second

func (d *Deployment) checkStorage(context.Context) api.Check {
	if failure := d.store.failure.Load(); failure != nil && *failure != nil {
		return api.Check{Name: "storage", Detail: fmt.Sprintf("the last commit failed: %v", *failure)}
	}
	writable := make(chan error, 1)
	go func() { writable <- d.store.Writable() }()
	select {
	case err := <-writable:
		if err != nil {
			return api.Check{Name: "storage", Detail: fmt.Sprintf("the journal cannot be written: %v", err)}
		}
		return api.Check{Name: "storage", OK: true, Detail: "no commit is failing or held up"}
	case <-time.After(longestCommitWait):
		return api.Check{Name: "storage", Detail: "commits are held up, as when another process is stopped in the middle of one; continue or end that process"}
	}
}

func (d *Deployment) checkWorkspace(ctx context.Context) api.Check {
	if err := d.Fault(ctx); err != nil {
		return api.Check{Name: "workspace", Detail: "it does not check, so the last good one is in use: " + err.Error()}
	}
	return api.Check{Name: "workspace", OK: true, Detail: "it checks"}
}

func (d *Deployment) checkProcess(context.Context) api.Check {
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	detail := fmt.Sprintf("%d runs under way, %d goroutines, %d MiB of heap", d.Engine.Running(), runtime.NumGoroutine(), m.HeapAlloc>>20)
	return api.Check{Name: "process", OK: true, Detail: detail}
}
