package sim

import (
	"runtime"
	"runtime/metrics"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/levelcheck/levelcheck/harness/internal/operator"
	"github.com/levelcheck/levelcheck/harness/internal/stack"
)

// Clock provides the time of a run, and detects when all goroutines are blocked.
type Clock interface {
	// run calls body. A virtual clock starts at start.
	run(t *testing.T, start time.Time, body func())
	// waitUntilBlocked returns when no other goroutine can run.
	waitUntilBlocked()
	// isStalled reports whether time cannot advance. It may stop the world.
	isStalled() bool
}

var (
	// VirtualClock runs in a synctest bubble. It deadlocks if a mutex is held across a request and contended.
	VirtualClock Clock = virtualClock{}
	// MutexTolerantClock is a slower VirtualClock without that deadlock. It requires GOMAXPROCS=1.
	MutexTolerantClock Clock = mutexTolerantClock{}
	// RealClock runs in real time.
	RealClock Clock = realClock{}
)

type (
	virtualClock       struct{}
	mutexTolerantClock struct{}
	realClock          struct{}
)

func (virtualClock) run(t *testing.T, start time.Time, body func()) {
	runInBubble(t, start, body)
}

func (virtualClock) waitUntilBlocked() { synctest.Wait() }
func (virtualClock) isStalled() bool   { return false }

func (mutexTolerantClock) run(t *testing.T, start time.Time, body func()) {
	runInBubble(t, start, body)
}

func (mutexTolerantClock) waitUntilBlocked() {
	for yieldAndCountRunnable() > 0 { //nolint:revive // The condition yields.
	}
}

// isStalled reports whether a goroutine waits for a mutex or on a forwarded port, which synctest does not count as durably blocked.
func (mutexTolerantClock) isStalled() bool {
	return stack.MayAnyAwaitScheduler() && slices.ContainsFunc(stack.ListGoroutines(), func(g stack.Goroutine) bool { return g.BubbleID != 0 && g.MayAwaitScheduler() })
}

func (realClock) run(_ *testing.T, _ time.Time, body func()) { body() }
func (realClock) isStalled() bool                            { return false }

func (realClock) waitUntilBlocked() {
	start := time.Now()
	for yields := 0; yields < realYieldCount || time.Since(start) < realYieldTimeout; yields++ {
		if yieldAndCountRunnable() == 0 {
			return
		}
	}
}

func runInBubble(t *testing.T, start time.Time, body func()) {
	operator.RunInBubble(t, func() {
		time.Sleep(time.Until(start))
		body()
	})
}

func yieldAndCountRunnable() uint64 {
	runtime.Gosched()
	sample := [1]metrics.Sample{{Name: operator.RunnableGoroutinesMetric}}
	metrics.Read(sample[:])
	return sample[0].Value.Uint64()
}
