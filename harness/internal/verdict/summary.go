package verdict

import (
	"math"
	"slices"
	"time"

	"github.com/levelcheck/levelcheck/harness/internal/coverage"
	"github.com/levelcheck/levelcheck/harness/internal/trace"
	"github.com/levelcheck/levelcheck/harness/schedule"
)

// Summary is the result of a campaign.
type Summary struct {
	// ScheduleCount counts the generated schedules that were checked, and FaultedCount those with faults.
	ScheduleCount, FaultedCount int
	// SweepCount counts the schedules of the sweep that were checked. ScheduleCount does not include them.
	SweepCount int
	// PlannedCount estimates the final sum of ScheduleCount and SweepCount.
	PlannedCount int
	// EditableFields lists the fields that generated actions can edit, such as "Widget.spec.ports.name", and
	// UnsweptFields those of them that the sweep's budget leaves out.
	EditableFields, UnsweptFields []string
	// GeneratedFaults and FiredFaults count faults by kind.
	GeneratedFaults, FiredFaults map[string]int
	// WaiverCounts holds the number of schedules in which each waiver applied.
	WaiverCounts map[string]int
	// Coverage is what all schedules exercised.
	Coverage coverage.Totals
	// Findings has one entry for each bug.
	Findings   []Counterexample
	Advisories []Finding
	// Accepted has an entry for each accepted ID that covered a confirmed violation.
	Accepted map[string]AcceptedMatches
	// OperatorWrote is true if an operator changed any object.
	OperatorWrote bool
	// DeadlineExceeded is true if the campaign's context ended before the last schedule.
	DeadlineExceeded bool
	// Elapsed is the wall time of the campaign.
	Elapsed time.Duration
}

// AddVerdict counts a verdict on the sample schedule, a schedule of the sweep or a generated schedule.
func (s *Summary) AddVerdict(v Verdict) {
	s.OperatorWrote = s.OperatorWrote || v.OperatorWrote
	s.Coverage.Add(v.Coverage)
	for _, name := range v.Waivers {
		s.WaiverCounts[name]++
	}
}

// AddGenerated counts a generated schedule and its faults. firedFaults is that of its verdict.
func (s *Summary) AddGenerated(generated schedule.Schedule, firedFaults []bool) {
	s.ScheduleCount++
	s.FaultedCount += min(len(generated.Faults), 1)
	for i, hasFired := range firedFaults {
		kind := generated.Faults[i].Kind
		if s.GeneratedFaults[kind]++; hasFired {
			s.FiredFaults[kind]++
		}
	}
}

// AcceptedMatches describes the findings that one entry of Config.Accept covered.
type AcceptedMatches struct {
	// ScheduleCount counts the schedules with such a finding, confirmed or not.
	ScheduleCount int
	// IDs lists the confirmed findings, in sorted order.
	IDs []string
}

// Counterexample is a violation and the schedule that reproduces it.
type Counterexample struct {
	Finding
	// IDs lists the violations of Schedule that have the same cause as Finding.
	IDs []string
	// SchedulesUntilFailure is the number of the failing schedule, counted from 1, or 0 for a replay.
	SchedulesUntilFailure int
	// IsFromSamples is true if Original is the sample schedule.
	IsFromSamples bool
	// Original is the schedule as it was found, and Schedule the result of shrinking it.
	Original, Schedule schedule.Schedule
	// Minimal is true if shrinking finished, and ShrinkTimedOut if it timed out.
	Minimal, ShrinkTimedOut bool
	// ReproducedCount of ReplayCount replays of Schedule failed again.
	ReproducedCount, ReplayCount int
	// SkippedActionIDs lists the IDs of the actions of Schedule that had no effect.
	SkippedActionIDs []int
	// Trace describes the failing run, or is nil.
	Trace *trace.Trace
}

// AllIDs returns ID, followed by the other entries of IDs.
func (c Counterexample) AllIDs() []string {
	return append([]string{c.ID}, slices.DeleteFunc(slices.Clone(c.IDs), func(id string) bool { return id == c.ID })...)
}

// ComputeAttemptCount returns the number of passing replays after which the bug is fixed with a probability
// of 99.9%, or 0 if every replay failed.
func (c Counterexample) ComputeAttemptCount() int {
	if c.ReproducedCount == c.ReplayCount {
		return 0
	}
	// A few replays give an imprecise estimate, so assume half of the observed failure rate.
	failureRate := max(float64(c.ReproducedCount), 1) / float64(2*c.ReplayCount)
	return int(math.Ceil(math.Log(0.001) / math.Log(1-failureRate)))
}
