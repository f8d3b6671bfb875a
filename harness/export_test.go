package harness

import (
	"context"
	"testing"
)

// OverrideTimeout replaces the timer of go test -timeout with the returned function.
func OverrideTimeout() (expire func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	newContext = func(testing.TB) context.Context { return ctx }
	return func() { cancel(errTestTimeout) }
}
