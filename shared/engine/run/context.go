package run

import "context"

type contextKey struct{}

// With tells a built-in tool which run is calling it.
func With(ctx context.Context, r *Run) context.Context {
	return context.WithValue(ctx, contextKey{}, r)
}

// From gives the run that is making a call, or nil.
func From(ctx context.Context) *Run {
	r, _ := ctx.Value(contextKey{}).(*Run)
	return r
}
