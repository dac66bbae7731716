// Package model is Writ's view of a language model: text in, text out. Answers
// are validated here rather than by a provider's structured output, which
// differs by model and cannot be trusted with the last word anyway.
package model

import "context"

// Model completes a conversation. A reply that was cut short or filtered is an error.
type Model interface {
	Complete(ctx context.Context, req Request) (Reply, error)
}

// Embedder turns texts into vectors of unit length.
type Embedder interface {
	Embed(ctx context.Context, texts []string) ([][]float32, error)
}

// Request is a conversation. System is the part that providers may cache.
type Request struct {
	System    string
	Messages  []Message
	MaxTokens int
}

// Message is one turn, by the user unless Assistant is set.
type Message struct {
	Assistant bool   `json:"assistant,omitempty"`
	Text      string `json:"text"`
}

// Reply is a model's answer. Usage is filled in on errors too, where known.
type Reply struct {
	Text  string
	Usage Usage
}

// Usage is what model calls consumed.
type Usage struct {
	InputTokens  int64   `json:"input_tokens,omitempty"`
	OutputTokens int64   `json:"output_tokens,omitempty"`
	Cost         float64 `json:"cost,omitempty"` // US dollars
}

// Add counts other in.
func (u *Usage) Add(other Usage) {
	u.InputTokens += other.InputTokens
	u.OutputTokens += other.OutputTokens
	u.Cost += other.Cost
}

// Tokens counts both directions.
func (u Usage) Tokens() int64 { return u.InputTokens + u.OutputTokens }

// DefaultMaxTokens bounds the reply to a Request that sets no MaxTokens. Providers
// reserve the whole of it against their quota, so it is not larger.
const DefaultMaxTokens = 8192
