package sim

import (
	"time"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/internal/operator"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/api"
)

// quiescenceDetector decides when a run has become quiescent or entered a hot loop. It is pure: callers
// pass the time.
type quiescenceDetector struct {
	timeouts timeouts
	// lastPerturbation is the time of the latest user action or fault. lastActivity is the latest of that, of a
	// commit, of a process start and of a new watch.
	lastPerturbation, lastActivity time.Time
	// pollCount is the number of busy periods with a reconcile since lastActivity, and pollRequestCount the number of
	// their requests.
	pollCount, pollRequestCount int
	// sawReconcile is true if a reconcile has started since the last endBusyPeriod.
	sawReconcile bool
	// historyLength is the number of steps recorded.
	historyLength int
	busy          busyPeriod
}

// busyPeriod counts the work since the scheduler was last idle.
type busyPeriod struct {
	// firstStep is an index into the history.
	firstStep int
	taskCount int
	// hasChanges is true if an operator changed an object, and hasRollout if it changed a Pod template.
	hasChanges, hasRollout bool
	// writeCounts is keyed by the changed object. changeCounts and requestCounts are keyed by the reconciled
	// object, so that finite work for many objects does not add up to a hot loop.
	writeCounts, changeCounts, requestCounts keyCounter
}

// keyCounter counts by key, and tracks the highest count.
type keyCounter struct {
	counts   map[api.Key]int
	maxCount int
}

func (c *keyCounter) increment(key api.Key) int {
	if c.counts == nil {
		c.counts = map[api.Key]int{}
	}
	c.counts[key]++
	c.maxCount = max(c.maxCount, c.counts[key])
	return c.counts[key]
}

func (c *keyCounter) reset() {
	clear(c.counts)
	c.maxCount = 0
}

// getSubject returns the object whose reconcile made call, or the zero key.
func getSubject(call *history.Call) api.Key {
	if call == nil || call.Reconcile == nil {
		return api.Key{}
	}
	return call.Reconcile.Subject
}

func (d *quiescenceDetector) recordRequest(call *history.Call) {
	if d.busy.requestCounts.increment(getSubject(call)); d.pollCount > 0 && call.Reconcile != nil {
		d.pollRequestCount++
	}
}

func (d *quiescenceDetector) recordActivity(now time.Time) {
	d.lastActivity, d.pollCount, d.pollRequestCount = now, 0, 0
}

// hasPolledEnough reports whether reconciles without changes have gone on for long enough to count as quiescence.
func (d *quiescenceDetector) hasPolledEnough() bool {
	return d.pollCount > d.timeouts.maxPolls || d.pollRequestCount > d.timeouts.maxPollRequests
}

func (d *quiescenceDetector) recordPerturbation(now time.Time) {
	d.recordActivity(now)
	d.lastPerturbation = now
	d.beginBusyPeriod()
}

func (d *quiescenceDetector) beginBusyPeriod() {
	d.busy.firstStep, d.busy.taskCount, d.busy.hasChanges = d.historyLength, 0, false
	d.busy.writeCounts.reset()
	d.busy.changeCounts.reset()
	d.busy.requestCounts.reset()
}

// endBusyPeriod is called when the scheduler has become idle.
func (d *quiescenceDetector) endBusyPeriod() {
	if d.sawReconcile {
		d.pollCount++
	}
	d.sawReconcile = false
	d.beginBusyPeriod()
}

func (d *quiescenceDetector) recordStep(now time.Time, step *history.Step) {
	d.historyLength++
	for _, change := range step.Changes {
		if step.IsBookkeeping(change.Key) {
			continue
		}
		d.recordActivity(now)
		if step.Actor.Role != history.Operator {
			continue
		}
		d.busy.hasRollout = d.busy.hasRollout || change.Before != nil && change.After != nil &&
			!jsonvalue.Equal(jsonvalue.Lookup(change.Before.Object, "spec", "template"), jsonvalue.Lookup(change.After.Object, "spec", "template"))
		// The second write to an object does not count, because creating and then updating it is finite work.
		if d.busy.hasChanges = true; d.busy.writeCounts.increment(change.Key) != 2 {
			d.busy.changeCounts.increment(getSubject(step.Call))
		}
	}
}

// isBusyPeriodLong reports whether an active fault should be suspected of sustaining the busy period.
func (d *quiescenceDetector) isBusyPeriodLong() bool {
	return d.busy.taskCount > maxFaultInducedSteps || d.busy.writeCounts.maxCount > maxFaultInducedWrites
}

func (d *quiescenceDetector) isHotLoop() bool {
	return d.busy.requestCounts.maxCount > d.timeouts.maxRequests || d.busy.changeCounts.maxCount > d.timeouts.maxChanges ||
		d.busy.writeCounts.maxCount > d.timeouts.maxConsecutiveWrites
}

// pendingWork describes everything that may still cause activity.
type pendingWork struct {
	hasActiveFaults bool
	// isFinal is true while the run waits for its end state.
	isFinal bool
	// needsRetryTimeout is true if work is in progress whose end no timer announces.
	needsRetryTimeout bool
	// builtInTimer is the next timer of a built-in controller, or zero.
	builtInTimer time.Time
	// startupTimer is the next time at which a Pod starts or becomes ready, or zero.
	startupTimer time.Time
	requeues     []requeue
}

// requeue is a request that a controller will reconcile again.
type requeue struct {
	reconcile *operator.Reconcile
	endTime   time.Time
}

// isStartupAwaited reports whether the run waits for pendingWork.startupTimer.
func (d *quiescenceDetector) isStartupAwaited(startupTimer time.Time) bool {
	return !startupTimer.IsZero() && startupTimer.Sub(d.lastActivity) <= d.timeouts.maxStartup
}

// computeDeadline returns the time at which the run is quiescent, unless there is activity before.
func (d *quiescenceDetector) computeDeadline(work pendingWork) time.Time {
	t := d.timeouts
	if work.hasActiveFaults {
		// These faults end with later actions, and must not last much longer than the schedule says.
		return d.lastActivity.Add(t.quietDuringFault)
	}
	quietDeadline := d.lastActivity.Add(t.quiet)
	deadline := quietDeadline
	if work.isFinal {
		deadline = d.lastActivity.Add(t.finalQuiet)
	}
	extendTo := func(candidate time.Time) {
		if candidate.After(deadline) {
			deadline = candidate
		}
	}
	if !work.builtInTimer.IsZero() && work.builtInTimer.Sub(d.lastActivity) <= t.maxRequeue {
		extendTo(work.builtInTimer.Add(time.Millisecond))
	}
	if d.isStartupAwaited(work.startupTimer) {
		extendTo(work.startupTimer.Add(time.Millisecond))
	}
	if work.needsRetryTimeout {
		extendTo(d.lastActivity.Add(t.retry))
	}
	for _, r := range work.requeues {
		switch {
		case r.reconcile.Retry && r.endTime.Before(d.lastActivity):
			extendTo(d.lastActivity.Add(t.firstRetry))
		case r.reconcile.Retry:
			extendTo(d.lastActivity.Add(t.retry))
		case r.reconcile.RequeueAfter <= t.maxRequeue && !r.endTime.After(quietDeadline):
			extendTo(r.endTime.Add(r.reconcile.RequeueAfter + time.Millisecond))
		}
	}
	return deadline
}
