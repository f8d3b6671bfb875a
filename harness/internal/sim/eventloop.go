package sim

import (
	"maps"
	"slices"
	"time"

	"github.com/levelcheck/levelcheck/harness/history"
)

// eventLoop runs tasks and advances the clock until a condition holds.
type eventLoop struct {
	scheduler  *scheduler
	recorder   *recorder
	detector   *quiescenceDetector
	faults     *activeFaults
	builtIns   *builtInDriver
	supervisor *supervisor
	// isFinal is true while the run waits for its end state.
	isFinal bool
}

// runTasks runs tasks until none is ready, and then returns true. It returns false if the run is terminated,
// if a fault that lasts until a later action sustains the activity, or before a task for which shouldStop,
// if not nil, is true.
func (l *eventLoop) runTasks(shouldStop func(*task) bool) bool {
	for !l.recorder.isTerminated() {
		busy := &l.detector.busy
		index := l.scheduler.selectTask(nil, busy.taskCount > starvationSteps)
		isLong := l.detector.isBusyPeriodLong()
		isFaultInduced := isLong && l.faults.isAnyActive()
		switch {
		case index < 0 && l.faults.endNext(l.scheduler.isClockStalled()), isFaultInduced && l.faults.endNext(true):
		case index < 0:
			return true
		case isFaultInduced, shouldStop != nil && shouldStop(l.scheduler.tasks[index]):
			return false
		case isLong && l.isAwaitingReconnect():
			l.scheduler.runTask(index)
			if busy.taskCount++; busy.taskCount%reconnectTickSteps == 0 {
				l.scheduler.advanceClock(reconnectTick)
			}
		case l.detector.isHotLoop():
			l.recorder.history.Quiescence.HotLoopStart = new(busy.firstStep)
		default:
			l.scheduler.runTask(index)
			if busy.taskCount++; busy.taskCount > maxFaultInducedSteps && busy.taskCount%busyTickSteps == 0 && l.scheduler.clock != RealClock {
				l.scheduler.advanceClock(busyTick)
			}
		}
	}
	return false
}

// isAwaitingReconnect reports whether a fault has closed a watch that may still be reopened. Until then, the stale
// cache can sustain any activity.
func (l *eventLoop) isAwaitingReconnect() bool {
	return time.Since(l.detector.lastPerturbation) < maxReconnectDelay && l.supervisor.hasBrokenWatch()
}

// runUntilQuiescent runs until quiescence, or until timers have caused so many busy periods with changes
// that they count as periodic work. It reports whether the run is quiescent with no active fault.
func (l *eventLoop) runUntilQuiescent() bool {
	h, maxBusyPeriods := l.recorder.history, l.detector.timeouts.maxBusyPeriods
	minSlowPeriods, start := slowBusyPeriods, time.Now()
	if l.isFinal {
		maxBusyPeriods, minSlowPeriods = l.detector.timeouts.finalBusyPeriods, finalSlowBusyPeriods
	}
	l.detector.recordActivity(time.Now())
	var firstSteps []int
	startupPeriodCount, wasStarting := 0, false
	for l.runTasks(nil) {
		faultEnd, awaitsFaultEnd := l.faults.getNextEndTime()
		awaitsFaultEnd = awaitsFaultEnd && (time.Until(faultEnd) <= maxFaultExtension || !l.faults.isAnyAwaitingAction())
		switch {
		case !l.detector.busy.hasChanges || awaitsFaultEnd || !l.faults.isAnyActive() && l.isAwaitingReconnect():
		case wasStarting && !l.detector.busy.hasRollout && startupPeriodCount < maxStartupBusyPeriods:
			startupPeriodCount++
		default:
			firstSteps = append(firstSteps, l.detector.busy.firstStep)
		}
		wasStarting = l.detector.isStartupAwaited(l.builtIns.controllers.NextStartupDeadline())
		l.detector.endBusyPeriod()
		deadline := l.computeDeadline()
		switch {
		case l.scheduler.isClockStalled():
			return false
		case awaitsFaultEnd:
			deadline = faultEnd
		case len(firstSteps) > maxBusyPeriods, len(firstSteps) > minSlowPeriods && time.Since(start) > slowPeriodicDuration:
			// The first half of the busy periods may still be the response to the last action.
			periodicStart := firstSteps[len(firstSteps)/2]
			for i := periodicStart; i < len(h.Steps); i++ {
				h.Steps[i].Periodic = true
			}
			if l.isFinal {
				h.Quiescence.Periodic, h.Quiescence.PeriodicStart = true, periodicStart
			}
			return false
		case !time.Now().Before(deadline) || l.detector.hasPolledEnough() && !wasStarting:
			return !l.faults.isAnyActive()
		}
		l.sleepUntil(deadline)
	}
	return false
}

// runUntilWrite runs until hasEnoughWrites is true and an operator is about to send another write, or until
// no task is ready. If awaitTimers is true, it also waits for timers while hasEnoughWrites is false.
func (l *eventLoop) runUntilWrite(hasEnoughWrites func() bool, awaitTimers bool) {
	shouldStop := func(t *task) bool {
		return t.request != nil && t.request.IsWrite() && !history.IsEventOrLease(t.request.Key) && hasEnoughWrites()
	}
	for polls := 0; l.runTasks(shouldStop) && awaitTimers && !hasEnoughWrites() && polls < l.detector.timeouts.maxPolls; polls++ {
		deadline := l.computeDeadline()
		if !time.Now().Before(deadline) {
			return
		}
		l.detector.beginBusyPeriod()
		l.sleepUntil(deadline)
	}
}

func (l *eventLoop) runForDuration(duration time.Duration) {
	for deadline := time.Now().Add(duration); l.runTasks(nil) && time.Now().Before(deadline); {
		l.detector.beginBusyPeriod()
		l.sleepUntil(deadline)
	}
}

// sleepUntil sleeps until deadline, or until the next timer of a built-in controller if that is earlier.
func (l *eventLoop) sleepUntil(deadline time.Time) {
	if due, ok := l.builtIns.controllers.NextDeadline(); ok && due.Before(deadline) {
		deadline = due
	}
	l.scheduler.sleepUntil(deadline)
	l.builtIns.mayHaveWork = true
}

func (l *eventLoop) computeDeadline() time.Time {
	work := pendingWork{hasActiveFaults: l.faults.isAnyActive(), isFinal: l.isFinal, startupTimer: l.builtIns.controllers.NextStartupDeadline()}
	if due, ok := l.builtIns.controllers.NextDeadline(); ok {
		work.builtInTimer = due
	}
	for _, op := range l.supervisor.operators {
		work.needsRetryTimeout = work.needsRetryTimeout || op.hasUnobservedReconciles || op.leaseHolder != nil && op.leaseHolder.isKilled
	}
	for p := range l.supervisor.iterateRunning() {
		work.needsRetryTimeout = work.needsRetryTimeout || len(p.runningReconciles) > 0 || len(p.brokenWatches) > 0
		work.requeues = slices.AppendSeq(work.requeues, maps.Values(p.requeues))
	}
	return l.detector.computeDeadline(work)
}
