package plan

// Op is what a Task state asks of the executor.
type Op string

// The operations.
const (
	// OpStep runs a step, or enters it if it has steps inside.
	OpStep Op = "step"
	// OpLeave closes a step once the steps inside it are over.
	OpLeave Op = "leave"
	// OpPark stores a task token.
	OpPark Op = "park"
	// OpFinish rolls back if that is still to do, then seals the run.
	OpFinish Op = "finish"
)

// At is all that a state machine knows of a run. An execution's input is {"at": At}.
type At struct {
	Run   string `json:"run"`
	Epoch int    `json:"epoch"`
	Scope string `json:"scope"`
	// Cursor is where a foreach goes on. It only saves reads.
	Cursor int `json:"cursor"`
}

// Protocol is the version of what a machine and the executor say to each other: the
// numbers of nodes, and which verdicts each state can follow. An execution outlives
// a deploy, so one with another version has to be replaced.
const Protocol = 2

// Task is the payload that the executor is invoked with.
type Task struct {
	Protocol  int    `json:"protocol,omitempty"`
	Op        Op     `json:"op"`
	Node      int    `json:"node"`
	At        At     `json:"at"`
	Execution string `json:"execution"`
	// Token and Park are set for OpPark.
	Token string `json:"token,omitempty"`
	Park  *Park  `json:"park,omitempty"`
}

// What a verdict can say. Entering branch N of a step is "enter-N".
const (
	// Next goes on to the step after.
	Next = "next"
	// Stop leaves the block: the step failed, or a scope around it has closed.
	Stop = "stop"
	// Slices runs passes of a foreach, then asks again.
	Slices = "slices"
	// Sleep asks again after a few seconds, or at once.
	Sleep = "sleep"
	// Parks asks again after a wake-up.
	Parks = "park"
)

// Verdict is the executor's answer, and the input of the next state.
type Verdict struct {
	Verdict string `json:"verdict"`
	At      At     `json:"at"`
	// Seconds is the length of a sleep, or the longest that a park lasts.
	Seconds int     `json:"seconds"`
	Slices  []Slice `json:"slices,omitempty"`
	Park    *Park   `json:"park,omitempty"`
}

// Slice is the input of one pass.
type Slice struct {
	At At `json:"at"`
}

// Park says what a parked step waits for.
type Park struct {
	// Until is when to ask again regardless, in Unix milliseconds.
	Until int64 `json:"until"`
	// Watch lists entries of which any one ends the wait.
	Watch []Watch `json:"watch"`
	// Tickets lists places in the queues of locks. The wait ends when it is any one's turn.
	Tickets []string `json:"tickets,omitempty"`
}

// Watch names an entry. Run is empty for the parked run's own.
type Watch struct {
	Run string `json:"run,omitempty"`
	Key string `json:"key"`
}

// Data is the verdict as the embedded interpreter reads it. What no path looks
// into stays a Go value, which spares each step two trips through JSON.
func (v Verdict) Data() map[string]any {
	slices := make([]any, len(v.Slices))
	for i, s := range v.Slices {
		slices[i] = map[string]any{"at": s.At}
	}
	return map[string]any{"verdict": v.Verdict, "at": v.At, "seconds": v.Seconds, "slices": slices, "park": v.Park}
}

// TaskOf reads a payload that the embedded interpreter built from such data.
func TaskOf(payload map[string]any) (t Task) {
	t.Protocol, _ = payload["protocol"].(int)
	t.Op, _ = payload["op"].(Op)
	t.Node, _ = payload["node"].(int)
	t.At, _ = payload["at"].(At)
	t.Execution, _ = payload["execution"].(string)
	t.Token, _ = payload["token"].(string)
	t.Park, _ = payload["park"].(*Park)
	return t
}
