package search

import (
	"context"
	"slices"
	"time"

	"github.com/levelcheck/levelcheck/harness/internal/clusterstate"
	"github.com/levelcheck/levelcheck/harness/internal/shrink"
	"github.com/levelcheck/levelcheck/harness/internal/verdict"
	"github.com/levelcheck/levelcheck/harness/schedule"
)

// Replayer runs given schedules on one worker.
type Replayer struct {
	Worker verdict.Checker
	// KnownIDs lists the IDs of the findings that do not count.
	KnownIDs []string
	// Context ends repeated runs early when it is done.
	Context context.Context
}

const (
	// replayCount is the number of runs that measure how reliably a counterexample reproduces.
	replayCount = 10
	// replayTimeout bounds each series of repeated runs.
	replayTimeout = 30 * time.Second
)

// ReplayResult is the result of replaying a schedule.
type ReplayResult struct {
	// Counterexample is nil if the schedule passes.
	Counterexample *verdict.Counterexample
	// UnfiredFaults and SkippedActions list the entries that had no effect in any attempt.
	UnfiredFaults  []schedule.Fault
	SkippedActions []schedule.Action
	// RejectedActions maps the IDs of the actions that the server rejected to its reason.
	RejectedActions map[int]string
	// Known lists the findings that KnownIDs cover.
	Known []verdict.KnownFinding

	firstRequest verdict.Request
}

// Replay checks s until it fails, at most attemptCount times, because an operator may be nondeterministic.
// The first attempt uses long timeouts and, if useNewProcess is true, the restart in a new process.
func (r Replayer) Replay(s schedule.Schedule, attemptCount int, useNewProcess bool) (ReplayResult, error) {
	request := verdict.Request{Schedule: s, TimeoutPolicy: verdict.LongTimeouts, Detailed: true, RestartInNewProcess: useNewProcess}
	replay := ReplayResult{SkippedActions: slices.Clone(s.Actions), firstRequest: request}
	hasFired := make([]bool, len(s.Faults))
	for attempt := range attemptCount {
		result, err := r.runRequest(request)
		if err != nil {
			return replay, err
		}
		replay.RejectedActions, replay.Known = result.RejectedActions, append(replay.Known, result.Known...)
		if len(result.Violations) > 0 {
			c := newCounterexample(s, result, result.Violations[0])
			if c.IDs = r.listSameBugIDs(c, result); attemptCount > 1 && !result.Stalled {
				r.measureReproducibility(&c)
			}
			if attempt > 0 {
				c.ReproducedCount, c.ReplayCount = c.ReproducedCount+1, c.ReplayCount+attempt+1
			}
			replay.Counterexample = &c
			return replay, nil
		}
		replay.SkippedActions = slices.DeleteFunc(replay.SkippedActions, func(action schedule.Action) bool {
			return !slices.Contains(result.SkippedActionIDs, action.ID)
		})
		for i := range result.FiredFaults {
			hasFired[i] = hasFired[i] || result.FiredFaults[i]
		}
		request.TimeoutPolicy, request.RestartInNewProcess = verdict.ShortThenLongTimeouts, false
	}
	replay.UnfiredFaults = selectFaults(s.Faults, hasFired, false)
	return replay, nil
}

// ReplayUpgrade starts the operators on state. Its counterexample has no schedule.
func (r Replayer) ReplayUpgrade(state *clusterstate.State) (ReplayResult, error) {
	request := verdict.Request{State: state, TimeoutPolicy: verdict.LongTimeouts, Detailed: true}
	result, err := r.runRequest(request)
	replay := ReplayResult{Known: result.Known, firstRequest: request}
	if len(result.Violations) > 0 {
		replay.Counterexample = new(newCounterexample(schedule.Schedule{}, result, result.Violations[0]))
	}
	return replay, err
}

// selectFaults returns the faults whose entry in hasFired equals expected.
func selectFaults(all []schedule.Fault, hasFired []bool, expected bool) (selected []schedule.Fault) {
	for i, fault := range all {
		if hasFired[i] == expected {
			selected = append(selected, fault)
		}
	}
	return selected
}

// CheckSchedule checks s once, as a campaign does.
func (r Replayer) CheckSchedule(s schedule.Schedule) (verdict.Verdict, error) {
	return r.runRequest(verdict.Request{Schedule: s, TimeoutPolicy: verdict.ShortThenLongTimeouts})
}

func (r Replayer) runRequest(request verdict.Request) (verdict.Verdict, error) {
	request.KnownIDs = r.KnownIDs
	return runRequest(r.Worker, request)
}

func newTargetRequest(s schedule.Schedule, target verdict.Finding, policy verdict.TimeoutPolicy) verdict.Request {
	return verdict.Request{Schedule: s, TimeoutPolicy: policy, TargetID: target.ID, RestartInNewProcess: target.NeedsNewProcess}
}

// reproduceFinding checks s once, and reports whether it violates target. An error counts as false, because
// a modified schedule may need a feature that the cluster model lacks.
func (r Replayer) reproduceFinding(s schedule.Schedule, target verdict.Finding, policy verdict.TimeoutPolicy) (verdict.Verdict, bool) {
	result, _ := r.runRequest(newTargetRequest(s, target, policy))
	_, isReproduced := result.FindViolation(target.ID)
	return result, isReproduced
}

// countReproductions checks s up to maxCount times within replayTimeout.
func (r Replayer) countReproductions(s schedule.Schedule, target verdict.Finding, policy verdict.TimeoutPolicy, maxCount int) (reproducedCount, runCount int) {
	for deadline := time.Now().Add(replayTimeout); runCount < maxCount && !isExpired(deadline) && r.Context.Err() == nil; runCount++ {
		if _, isReproduced := r.reproduceFinding(s, target, policy); isReproduced {
			reproducedCount++
		}
	}
	return reproducedCount, runCount
}

func (r Replayer) measureReproducibility(c *verdict.Counterexample) {
	if c.ReproducedCount, c.ReplayCount = r.countReproductions(c.Schedule, c.Finding, verdict.ShortTimeouts, replayCount); c.ReproducedCount == 0 {
		c.ReproducedCount, c.ReplayCount = r.countReproductions(c.Schedule, c.Finding, verdict.LongTimeouts, replayCount)
	}
}

// listSameBugIDs returns the IDs of the violations in result that have the same cause as c. Those are the
// violations that need every entry of the schedule that c needs. Where that test cannot separate two bugs,
// as in a schedule of one action, they must also have the same source line.
func (r Replayer) listSameBugIDs(c verdict.Counterexample, result verdict.Verdict) (ids []string) {
	deadline := time.Now().Add(replayTimeout)
	isSameCause := func(other verdict.Finding) bool {
		isSameSource := other.Source == c.Source
		for smaller := range shrink.ListRemovals(c.Schedule) {
			if c.ShrinkTimedOut || isExpired(deadline) || r.Context.Err() != nil {
				return isSameSource
			}
			if _, hasOther := r.reproduceFinding(smaller, other, verdict.ShortThenLongTimeouts); hasOther {
				_, hasBoth := r.reproduceFinding(smaller, c.Finding, verdict.ShortThenLongTimeouts)
				return hasBoth && isSameSource
			}
		}
		return isSameSource || len(c.Schedule.Actions)+len(c.Schedule.Faults) > 1
	}
	for _, violation := range result.Violations {
		if violation.ID == c.ID || isSameCause(violation) {
			ids = append(ids, violation.ID)
		}
	}
	return ids
}

func newCounterexample(s schedule.Schedule, result verdict.Verdict, finding verdict.Finding) verdict.Counterexample {
	return verdict.Counterexample{Finding: finding, Original: s, Schedule: s, SkippedActionIDs: result.SkippedActionIDs, Trace: result.Trace}
}
