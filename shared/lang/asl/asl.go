// Package asl holds the part of Amazon States Language that Writ emits, and an
// interpreter for it. The subset is small on purpose: JSONPath mode, dotted
// paths, and results that either replace a state's input or are discarded.
package asl

import "encoding/json"

// Machine is a state machine, or a branch of one.
type Machine struct {
	Comment string            `json:"Comment,omitempty"`
	StartAt string            `json:"StartAt"`
	States  map[string]*State `json:"States"`
}

// State is a Task, Choice, Wait, Parallel, Map or Succeed state.
type State struct {
	Type               string         `json:"Type"`
	Resource           string         `json:"Resource,omitempty"`
	Parameters         map[string]any `json:"Parameters,omitempty"`
	TimeoutSecondsPath string         `json:"TimeoutSecondsPath,omitempty"`
	Retry              []Retrier      `json:"Retry,omitempty"`
	Catch              []Catcher      `json:"Catch,omitempty"`
	Choices            []Choice       `json:"Choices,omitempty"`
	Default            string         `json:"Default,omitempty"`
	SecondsPath        string         `json:"SecondsPath,omitempty"`
	Branches           []*Machine     `json:"Branches,omitempty"`
	ItemsPath          string         `json:"ItemsPath,omitempty"`
	MaxConcurrency     int            `json:"MaxConcurrency,omitempty"`
	ItemProcessor      *Machine       `json:"ItemProcessor,omitempty"`
	// ResultPath is Discard, or empty for a result that replaces the input.
	ResultPath json.RawMessage `json:"ResultPath,omitempty"`
	Next       string          `json:"Next,omitempty"`
}

// Discard is the ResultPath that passes a state's input on.
var Discard = json.RawMessage("null")

// Names that the language defines.
const (
	// WaitForToken is the resource that invokes a function and then waits for a callback.
	WaitForToken = "arn:aws:states:::lambda:invoke.waitForTaskToken"
	ErrorAll     = "States.ALL"
	ErrorTimeout = "States.Timeout"
)

// Choice is a rule that compares one variable.
type Choice struct {
	Variable     string `json:"Variable"`
	StringEquals string `json:"StringEquals"`
	Next         string `json:"Next"`
}

// Retrier repeats a task that failed. With no attempts, it exempts its errors
// from the retriers after it. Its pauses are the language's default: a second, doubling.
type Retrier struct {
	ErrorEquals     []string `json:"ErrorEquals"`
	MaxAttempts     int      `json:"MaxAttempts"`
	MaxDelaySeconds int      `json:"MaxDelaySeconds,omitempty"`
	JitterStrategy  string   `json:"JitterStrategy,omitempty"`
}

// Catcher goes on elsewhere, with the state's input, when a task has failed.
type Catcher struct {
	ErrorEquals []string        `json:"ErrorEquals"`
	ResultPath  json.RawMessage `json:"ResultPath"`
	Next        string          `json:"Next"`
}
