package search

import (
	"cmp"
	"time"

	"github.com/levelcheck/levelcheck/faults"
	"github.com/levelcheck/levelcheck/harness/internal/shrink"
	"github.com/levelcheck/levelcheck/harness/internal/verdict"
	"github.com/levelcheck/levelcheck/harness/schedule"
)

// Minimizer shrinks a failing schedule and obtains its trace. The finding's ID never changes.
type Minimizer struct {
	Replayer Replayer
	Faults   []faults.Kind
	// Timeout bounds the shrinking of one finding. Zero selects defaultShrinkTimeout.
	Timeout time.Duration
}

const (
	defaultShrinkTimeout = 2 * time.Minute
	// calibrationCount is the number of runs that test whether a finding is deterministic.
	calibrationCount = 4
	// flakyAttemptCount is the number of runs of each candidate if it is not.
	flakyAttemptCount = 6
)

// Minimize returns the counterexample for the first violation in result, which is the verdict on original.
func (m Minimizer) Minimize(original schedule.Schedule, result verdict.Verdict) (verdict.Counterexample, error) {
	target := result.Violations[0]
	c := newCounterexample(original, result, target)
	if result.Stalled {
		return c, nil // Each further run would take seconds.
	}
	timeout := cmp.Or(m.Timeout, defaultShrinkTimeout)
	if deadline, ok := m.Replayer.Context.Deadline(); ok {
		timeout = min(timeout, time.Until(deadline)/2) // The other half remains for the trace.
	}
	deadline := time.Now().Add(timeout)

	// Short timeouts are faster, but may lead to a schedule that passes with long ones. The last policy
	// stands for the original schedule.
	for _, policy := range []verdict.TimeoutPolicy{verdict.ShortTimeouts, verdict.LongTimeouts, verdict.ShortThenLongTimeouts} {
		smallest, isMinimal := original, false
		if policy != verdict.ShortThenLongTimeouts {
			reproducedCount, runCount := m.Replayer.countReproductions(original, target, policy, calibrationCount)
			if reproducedCount == 0 && policy == verdict.ShortTimeouts {
				continue
			}
			smallest, isMinimal = m.shrinkSchedule(original, target, policy, reproducedCount < runCount, deadline)
		}
		detailed, err := m.traceFinding(smallest, target, deadline)
		if err != nil {
			return c, err
		}
		finding, isReproduced := detailed.FindViolation(target.ID)
		if !isReproduced {
			continue
		}
		// A replay would report a fault that never fires as obsolete.
		if !isMinimal && len(detailed.FiredFaults) == len(smallest.Faults) {
			smallest.Faults = selectFaults(smallest.Faults, detailed.FiredFaults, true)
		}
		c = newCounterexample(smallest, detailed, finding)
		c.Original, c.Minimal, c.ShrinkTimedOut = original, isMinimal, !isMinimal && policy != verdict.ShortThenLongTimeouts
		c.IDs = m.Replayer.listSameBugIDs(c, detailed)
		break
	}
	m.Replayer.measureReproducibility(&c)
	return c, nil
}

// shrinkSchedule returns the smallest schedule that violates target, and whether it finished before deadline.
func (m Minimizer) shrinkSchedule(s schedule.Schedule, target verdict.Finding, policy verdict.TimeoutPolicy, isFlaky bool, deadline time.Time) (schedule.Schedule, bool) {
	attemptCount := 1
	if isFlaky {
		attemptCount = flakyAttemptCount
	}
	previous, _ := m.Replayer.reproduceFinding(s, target, policy)
	return shrink.Shrinker{
		Faults:    m.Faults,
		IsExpired: func() bool { return isExpired(deadline) || m.Replayer.Context.Err() != nil },
		ReproducesFailure: func(candidate schedule.Schedule, hasChangedValues bool) bool {
			for range attemptCount {
				result, isReproduced := m.Replayer.reproduceFinding(candidate, target, policy)
				// A changed value may make a request invalid, which is another cause with the same symptom.
				addsInvalidRequest := result.InvalidWriteCount > previous.InvalidWriteCount || len(result.RejectedActions) > len(previous.RejectedActions)
				if isReproduced && !result.Stalled && (!hasChangedValues || !addsInvalidRequest) {
					previous = result
					return true
				}
			}
			return false
		},
	}.Shrink(s)
}

// traceFinding returns a detailed verdict in which s violates target with long timeouts, or an empty one.
func (m Minimizer) traceFinding(s schedule.Schedule, target verdict.Finding, deadline time.Time) (verdict.Verdict, error) {
	const attemptsBeforeCalibration = 3
	request := newTargetRequest(s, target, verdict.LongTimeouts)
	request.Detailed = true
	for attempt := 1; attempt <= replayCount || attempt <= 3*replayCount && !isExpired(deadline); attempt++ {
		result, err := m.Replayer.runRequest(request)
		if _, isReproduced := result.FindViolation(target.ID); isReproduced {
			return result, nil
		} else if m.Replayer.Context.Err() != nil {
			break
		} else if err != nil {
			return result, err
		}
		if attempt == attemptsBeforeCalibration {
			if reproducedCount, runCount := m.Replayer.countReproductions(s, target, verdict.ShortTimeouts, replayCount); reproducedCount == runCount {
				break // The two timeout policies differ deterministically.
			}
		}
	}
	return verdict.Verdict{}, nil //nolint:nilerr // At the deadline, the finding is reported without a trace.
}
