package worker

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/levelcheck/levelcheck/harness/internal/operator"
	"github.com/levelcheck/levelcheck/harness/internal/stack"
	"github.com/levelcheck/levelcheck/harness/internal/trace"
	"github.com/levelcheck/levelcheck/harness/internal/verdict"
	"github.com/levelcheck/levelcheck/properties"
)

const (
	realTimeAdvice     = "run this operator in real time, with LEVELCHECK_BACKEND=envtest."
	blockedClockAdvice = "The simulated clock cannot advance while that goroutine is blocked. Change it, or " + realTimeAdvice
	endlessLoopAdvice  = "Bound the loop, or return and requeue. If it polls the clock, which does not advance meanwhile, " + realTimeAdvice
)

// The limits on a run that takes no step. cpuTimeout is in CPU time, so that a loaded machine does not exceed it.
const (
	mutexTimeout        = 1500 * time.Millisecond
	externalWaitTimeout = 4 * time.Second
	cpuTimeout          = 5 * time.Second
	maxStallDuration    = 2 * time.Minute
)

// stall describes a run since its last step.
type stall struct {
	// goroutines are those of its bubble.
	goroutines                           []stack.Goroutine
	duration, cpuTime                    time.Duration
	isHeapLimitExceeded, isMutexTolerant bool
}

// findGoroutine returns a goroutine that matches, preferably one that is in the user's code.
func (s stall) findGoroutine(matches func(stack.Goroutine) bool) (found stack.Goroutine, ok bool) {
	for _, g := range s.goroutines {
		if matches(g) && found.Source == "" {
			found, ok = g, true
		}
	}
	return found, ok
}

// isBlockedInBubble reports whether the user's code waits for a timer or for a goroutine of the bubble.
func isBlockedInBubble(g stack.Goroutine) bool { return g.Source != "" && g.IsDurablyBlocked() }

// isBlockedExternally reports whether an operator's goroutine stops the bubble's clock, other than on a
// mutex. levelcheck's own goroutines may wait for a real server.
func isBlockedExternally(g stack.Goroutine) bool {
	return (g.Source != "" || operator.OwnsGoroutine(g)) && !g.IsDurablyBlocked() && !g.IsBlockedOnMutex()
}

// needsMutexTolerance reports whether a mutex or a forwarded port may be held across a request, which needs
// sim.MutexTolerantClock.
func (s stall) needsMutexTolerance() bool {
	return !s.isMutexTolerant && slices.ContainsFunc(s.goroutines, stack.Goroutine.MayAwaitScheduler) && !slices.ContainsFunc(s.goroutines, stack.Goroutine.IsRunnable)
}

// diagnoseCause returns the finding about the stall, or false if the run may still continue.
func (s stall) diagnoseCause() (verdict.Finding, bool) {
	runnable, hasRunnable := s.findGoroutine(stack.Goroutine.IsRunnable)
	waiter, hasWaiter := s.findGoroutine(stack.Goroutine.IsBlockedOnMutex)
	external, hasExternal := s.findGoroutine(isBlockedExternally)
	holder, hasHolder := s.findGoroutine(func(g stack.Goroutine) bool { return isBlockedInBubble(g) && g.IsSleeping() })
	if !hasHolder {
		holder, hasHolder = s.findGoroutine(isBlockedInBubble)
	}
	newFinding := func(property, about, source, message, fix string) (verdict.Finding, bool) {
		return verdict.Finding{Property: property, ID: verdict.FormatID(property, about), Source: source, Message: message, Fix: fix}, true
	}

	switch {
	case hasRunnable && s.isHeapLimitExceeded:
		return newFinding(properties.Convergence.Name, "endless-loop", runnable.Source, "endless loop: the operator allocates without bound, and sends no request", endlessLoopAdvice)
	case hasRunnable && (s.cpuTime >= cpuTimeout && runnable.Source != "" || s.cpuTime >= maxStallDuration):
		return newFinding(properties.Convergence.Name, "endless-loop", runnable.Source, "endless loop: the operator keeps using the CPU, and sends no request", endlessLoopAdvice)
	case hasRunnable:
	case hasExternal && s.duration >= externalWaitTimeout:
		return newFinding(verdict.Inconclusive, "outside", external.Source,
			fmt.Sprintf("the operator waits (%s) for something created before its start, such as a package-level channel, context or WaitGroup, or for a socket", external.State), blockedClockAdvice)
	case hasExternal:
	case hasWaiter && s.duration >= mutexTimeout && hasHolder:
		return newFinding(verdict.Inconclusive, "mutex", holder.Source,
			fmt.Sprintf("the operator waits for a mutex at %s, while a goroutine that may hold it waits (%s)", trace.ShortenSource(waiter.Source), strings.TrimSuffix(holder.State, " (durable)")),
			"If that goroutine does not hold the mutex, this is a deadlock. If it does: "+blockedClockAdvice)
	case hasWaiter && s.duration >= mutexTimeout:
		return newFinding(properties.Convergence.Name, "deadlock", waiter.Source, "deadlock: the operator waits for a mutex that is never released",
			"Release the mutex on every path, and acquire mutexes in a fixed order.")
	case s.duration >= maxStallDuration:
		return newFinding(verdict.Inconclusive, "outside", "", fmt.Sprintf("the run made no progress for %s, and no goroutine's state explains it", maxStallDuration), blockedClockAdvice)
	}
	return verdict.Finding{}, false
}
