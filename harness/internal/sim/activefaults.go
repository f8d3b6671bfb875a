package sim

import (
	"slices"
	"time"

	"github.com/levelcheck/levelcheck/harness/schedule"
)

// activeFaults tracks the faults that are in effect, and ends each after its duration.
type activeFaults struct {
	recorder *recorder
	detector *quiescenceDetector
	faults   []*activeFault
	// isAfterLastAction is true once no further user action follows.
	isAfterLastAction bool
}

type activeFault struct {
	// remainingActions is the number of user actions to wait for. duration starts when it reaches 0.
	remainingActions int
	duration         time.Duration
	endTime          time.Time
	// stepIndex is the step that describes the fault, or noStep.
	stepIndex int
	onEnd     func()
}

// add calls onEnd after duration.
func (a *activeFaults) add(duration schedule.FaultDuration, stepIndex int, onEnd func()) {
	fault := &activeFault{duration: min(duration.Time.Duration, a.detector.timeouts.maxFaultDuration), stepIndex: stepIndex, onEnd: onEnd}
	if !a.isAfterLastAction {
		fault.remainingActions = duration.Actions
	}
	fault.endTime = time.Now().Add(fault.duration)
	a.faults = append(a.faults, fault)
}

// incrementCounter increments counters[name] for duration. beforeEnd, if not nil, runs before the decrement.
func (a *activeFaults) incrementCounter(counters map[string]int, name string, duration schedule.FaultDuration, stepIndex int, beforeEnd func()) {
	counters[name]++
	a.add(duration, stepIndex, func() {
		if beforeEnd != nil {
			beforeEnd()
		}
		counters[name]--
	})
}

func (a *activeFaults) decrementActionCounts() {
	for _, fault := range a.faults {
		if fault.remainingActions > 0 {
			fault.remainingActions--
			fault.endTime = time.Now().Add(fault.duration)
		}
	}
}

// expireActionCounts lets every active fault end without further user actions.
func (a *activeFaults) expireActionCounts() {
	for a.isAnyAwaitingAction() {
		a.decrementActionCounts()
	}
}

func (a *activeFaults) isAnyActive() bool { return len(a.faults) > 0 }

func (a *activeFaults) isAnyAwaitingAction() bool {
	return slices.ContainsFunc(a.faults, func(fault *activeFault) bool { return fault.remainingActions > 0 })
}

// getNextEndTime returns the earliest endTime among the faults that wait for no action.
func (a *activeFaults) getNextEndTime() (next time.Time, ok bool) {
	for _, fault := range a.faults {
		if fault.remainingActions == 0 && (!ok || fault.endTime.Before(next)) {
			next, ok = fault.endTime, true
		}
	}
	return next, ok
}

// endNext ends the first fault that waits for no action and whose endTime has passed, or any endTime if
// ignoreEndTime is true. It reports whether there was such a fault.
func (a *activeFaults) endNext(ignoreEndTime bool) bool {
	i := slices.IndexFunc(a.faults, func(fault *activeFault) bool {
		return fault.remainingActions == 0 && (ignoreEndTime || !time.Now().Before(fault.endTime))
	})
	if i < 0 {
		return false
	}
	fault := a.faults[i]
	a.faults = slices.Delete(a.faults, i, i+1)
	if fault.stepIndex != noStep {
		a.recorder.history.Steps[fault.stepIndex].FaultEndStep = a.recorder.countSteps()
	}
	fault.onEnd()
	a.detector.recordPerturbation(time.Now())
	return true
}
