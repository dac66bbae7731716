package model

import (
	"context"
	"errors"
)

// Fallback tries models in order until one answers. Its usage includes what the failed ones consumed.
func Fallback(models ...Model) Model { return fallback(models) }

type fallback []Model

func (models fallback) Complete(ctx context.Context, req Request) (Reply, error) {
	if len(models) == 0 {
		return Reply{}, errors.New("no model is configured")
	}
	var usage Usage
	var failures []error
	for _, m := range models {
		reply, err := m.Complete(ctx, req)
		if usage.Add(reply.Usage); err == nil {
			return Reply{Text: reply.Text, Usage: usage}, nil
		}
		if failures = append(failures, err); ctx.Err() != nil {
			break
		}
	}
	return Reply{Usage: usage}, errors.Join(failures...)
}
