package backend

import (
	"context"
	"iter"
)

type callersKey struct{}

// WithCallers marks the context of work that is done for several callers at once, such as a batch of writes.
// It lets a wrapper of a backend see whom a call is for. The callers' deadlines have no effect on the work.
func WithCallers(ctx context.Context, callers iter.Seq[context.Context]) context.Context {
	return context.WithValue(ctx, callersKey{}, callers)
}

// CallersOf returns the contexts of those whom a call is for. Without WithCallers, that is only ctx.
func CallersOf(ctx context.Context) iter.Seq[context.Context] {
	if callers, ok := ctx.Value(callersKey{}).(iter.Seq[context.Context]); ok {
		return callers
	}
	return func(yield func(context.Context) bool) { yield(ctx) }
}
