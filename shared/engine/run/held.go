package run

import (
	"runtime"
	"sync"
	"weak"
)

// held has the runs that something in this process still refers to. It must not lead
// to any run but weakly: each run's cleanup refers to it, and would keep that run alive.
type held struct {
	mu   sync.Mutex
	runs map[string]weak.Pointer[Run]
}

func (h *held) get(id string) *Run {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.runs[id].Value()
}

// add gives the run that all are to share, which is r unless another came first.
func (h *held) add(r *Run) *Run {
	h.mu.Lock()
	defer h.mu.Unlock()
	if first := h.runs[r.ID].Value(); first != nil {
		return first
	}
	h.runs[r.ID] = weak.Make(r)
	runtime.AddCleanup(r, h.removeIfGone, r.ID)
	return r
}

func (h *held) remove(id string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.runs, id)
}

func (h *held) removeIfGone(id string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.runs[id].Value() == nil {
		delete(h.runs, id)
	}
}
