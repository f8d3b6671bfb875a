package worker

import (
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	"github.com/levelcheck/levelcheck/harness/internal/sim"
	"github.com/levelcheck/levelcheck/harness/internal/stack"
	"github.com/levelcheck/levelcheck/harness/internal/trace"
	"github.com/levelcheck/levelcheck/harness/internal/verdict"
)

const (
	pollInterval = 100 * time.Millisecond
	// maxHeapGrowthBytes terminates a loop that allocates, before cpuTimeout does.
	maxHeapGrowthBytes = 2 << 30
)

// watchdog detects, from outside the bubble, a run that makes no progress.
type watchdog struct {
	isMutexTolerant bool
	// runner is nil while the engine is being created, which runs each Setup once.
	runner atomic.Pointer[sim.Runner]
}

// start calls onStall at most once, with a message that has a Verdict or NeedsMutexTolerance.
func (w *watchdog) start(onStall func(message)) (stop func()) {
	ticker, done := time.NewTicker(pollInterval), make(chan struct{})
	go func() {
		lastProgress, startCPUTime, startHeapBytes := uint64(0), readCPUTime(), readHeapBytes()
		// Counting polls, and not wall time, ignores the time for which the machine was suspended.
		for pollCount, hasNoBubble := 0, false; ; {
			select {
			case <-done:
				return
			case <-ticker.C:
			}
			progress, isMonitored := w.getProgress()
			if pollCount++; progress != lastProgress || !isMonitored || hasNoBubble {
				lastProgress, startCPUTime, startHeapBytes, pollCount, hasNoBubble = progress, readCPUTime(), readHeapBytes(), 0, false
				continue
			}
			s := stall{
				duration: time.Duration(pollCount) * pollInterval, cpuTime: (readCPUTime() - startCPUTime) / slowdownFactor,
				isHeapLimitExceeded: readHeapBytes() > startHeapBytes+maxHeapGrowthBytes, isMutexTolerant: w.isMutexTolerant,
			}
			if pollCount != 2 && pollCount%5 != 0 && !s.isHeapLimitExceeded {
				continue // A goroutine dump stops the world.
			}
			s.goroutines = filterLatestBubble(stack.ListGoroutines())
			hasNoBubble = s.goroutines == nil
			if m, ok := w.buildMessage(s); ok {
				onStall(m)
				return
			}
		}
	}()
	return func() {
		ticker.Stop()
		close(done)
	}
}

// getProgress returns a counter that increases with every step, and whether it is expected to increase.
func (w *watchdog) getProgress() (uint64, bool) {
	runner := w.runner.Load()
	if runner == nil {
		return 0, true
	}
	progress, isRunning := runner.GetProgress()
	return progress, isRunning && runner.Clock != sim.RealClock
}

func readHeapBytes() uint64 { return readMemoryMetric("/memory/classes/heap/objects:bytes") }

// buildMessage returns the worker's last message, or false if the run may still continue.
func (w *watchdog) buildMessage(s stall) (message, bool) {
	if s.needsMutexTolerance() {
		return message{NeedsMutexTolerance: true, IsLast: true}, true
	}
	finding, ok := s.diagnoseCause()
	if !ok {
		return message{}, false
	}
	var lines []trace.Line
	if runner := w.runner.Load(); runner != nil {
		lines = trace.FormatHistory(runner.GetPartialHistory(), 0)
	}
	return message{Verdict: &verdict.Verdict{Violations: []verdict.Finding{finding}, Stalled: true, Trace: buildPartialTrace(lines)}, IsLast: true}, true
}

// filterLatestBubble omits the test's own goroutines, and those that earlier runs have leaked.
func filterLatestBubble(goroutines []stack.Goroutine) (selected []stack.Goroutine) {
	latestID := uint64(0)
	for _, g := range goroutines {
		latestID = max(latestID, g.BubbleID)
	}
	for _, g := range goroutines {
		if g.BubbleID != 0 && g.BubbleID == latestID {
			selected = append(selected, g)
		}
	}
	return selected
}

// slowdownFactor compensates for the CPU overhead of the race detector.
var slowdownFactor = func() time.Duration {
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return 5
	}
	return 1
}()
