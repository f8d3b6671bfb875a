package harness

import (
	"maps"
	"slices"
	"time"

	"github.com/levelcheck/levelcheck/harness/internal/coverage"
	"github.com/levelcheck/levelcheck/harness/internal/report"
	"github.com/levelcheck/levelcheck/harness/internal/verdict"
	"github.com/levelcheck/levelcheck/harness/schedule"
)

// Result is the outcome of a search.
type Result struct {
	// ScheduleCount is the number of generated schedules that ran, and FaultedCount the number with faults.
	ScheduleCount, FaultedCount int
	// SweepCount is the number of schedules of the sweep that ran. ScheduleCount does not include them.
	SweepCount int
	// GeneratedFaults and FiredFaults count faults by kind.
	GeneratedFaults, FiredFaults map[string]int
	// Findings lists the violations. Advisories do not fail a test, and have no schedule.
	Findings, Advisories []Finding
	// AcceptedCounts maps the IDs in Config.Accept to the number of schedules that violated each, and
	// AcceptedIDs to the findings that each covered. Both omit an ID that covered no confirmed violation.
	AcceptedCounts map[string]int
	AcceptedIDs    map[string][]string
	// WaiverCounts maps the name of each waiver to the number of schedules in which it applied.
	WaiverCounts map[string]int
	// OperatorWrote is true if an operator changed any object.
	OperatorWrote bool
	// Elapsed is the wall time of the search.
	Elapsed time.Duration
	// Coverage is what the search exercised, up to its first finding.
	Coverage Coverage
}

// Coverage is what a search exercised, and what it did not. Its texts are redacted.
type Coverage struct {
	// EditedFields and UneditedFields divide the fields that actions can edit, such as "Widget.spec.ports.name".
	// UnsetFields lists the spec fields that they cannot edit and that no sample sets.
	EditedFields, UneditedFields, UnsetFields []string
	// DriftedChildKinds and UndriftedChildKinds divide the kinds that an operator created.
	DriftedChildKinds, UndriftedChildKinds []string
	// Conditions maps each kind and condition type, such as "Widget Ready", to the sorted statuses that an operator set.
	Conditions map[string][]string
	// UnreadyObjects describes the samples and the kinds of child that never became ready.
	UnreadyObjects []string
	// SiteFaults maps each request site, such as "update Widget/status", to the sorted faults that it met.
	SiteFaults map[string][]string
	// UnusedVerbs maps resources, such as "deployments.apps", to the verbs that the roles allow and no request needed.
	UnusedVerbs map[string][]string
	// UnsampledKinds lists the kinds that have a CRD and never had an object.
	UnsampledKinds []string
	// Suggestions lists changes to the samples that would reach more.
	Suggestions []string
	// ReconcileError is the operator's error if no sample reconciled successfully. [Check] then fails as vacuous.
	ReconcileError string
}

// Finding is a violation and the schedule that reproduces it. Its texts are redacted; its schedules are not.
type Finding struct {
	// ID is the key for Config.Accept. Source is the operator's file and line, if known.
	Property, ID, Message, Source string
	// SchedulesUntilFailure is the number of generated schedules up to and including the failing one. It is 1
	// if the sample schedule fails, and 0 for a replay.
	SchedulesUntilFailure int
	// Original is the generated schedule, and Schedule the result of shrinking it.
	Original, Schedule schedule.Schedule
	// Minimal is true if shrinking finished before its timeout.
	Minimal bool
	// ReproducedCount of ReplayCount replays of Schedule failed again.
	ReproducedCount, ReplayCount int
	// SkippedActionIDs lists the actions of Schedule that had no effect.
	SkippedActionIDs []int
	// Steps describes each step of the trace, such as "operator: create ConfigMap a".
	Steps []string

	text string
}

// String returns the text report: the message, the trace, the operator's log and the hints.
func (f Finding) String() string { return f.text }

func newFinding(c verdict.Counterexample) Finding {
	finding := Finding{
		Property: c.Property, ID: c.ID, Message: c.Message, Source: c.Source, SchedulesUntilFailure: c.SchedulesUntilFailure,
		Original: c.Original, Schedule: c.Schedule, Minimal: c.Minimal, ReproducedCount: c.ReproducedCount, ReplayCount: c.ReplayCount,
		SkippedActionIDs: c.SkippedActionIDs, text: report.FormatText(report.Failure{Counterexample: c}),
	}
	if c.Trace != nil {
		for _, line := range c.Trace.Lines {
			finding.Steps = append(finding.Steps, line.Actor+": "+line.Text)
		}
	}
	return finding
}

func newCoverage(r coverage.Report) Coverage {
	c := Coverage{
		EditedFields: r.ListFieldPaths(coverage.Edited), UneditedFields: r.ListFieldPaths(coverage.Unedited, coverage.Unswept), UnsetFields: r.ListFieldPaths(coverage.Unset),
		DriftedChildKinds: r.ListChildKinds(true), UndriftedChildKinds: r.ListChildKinds(false), UnreadyObjects: r.UnreadyObjects,
		UnsampledKinds: r.UnsampledKinds, Suggestions: r.Suggestions,
		Conditions: map[string][]string{}, SiteFaults: map[string][]string{}, UnusedVerbs: map[string][]string{},
	}
	for _, condition := range r.Conditions {
		c.Conditions[condition.Name] = slices.Sorted(maps.Keys(condition.StatusCounts))
	}
	for _, site := range r.Sites {
		c.SiteFaults[site.Name] = slices.Sorted(maps.Keys(site.FaultCounts))
	}
	for _, grant := range r.UnusedGrants {
		c.UnusedVerbs[grant.Resource] = grant.Verbs
	}
	return c
}

func (h *Harness) newResult(s verdict.Summary) Result {
	result := Result{
		ScheduleCount: s.ScheduleCount, FaultedCount: s.FaultedCount, GeneratedFaults: s.GeneratedFaults, FiredFaults: s.FiredFaults,
		AcceptedCounts: map[string]int{}, AcceptedIDs: map[string][]string{}, WaiverCounts: s.WaiverCounts, OperatorWrote: s.OperatorWrote, Elapsed: s.Elapsed,
		SweepCount: s.SweepCount, Coverage: newCoverage(h.buildCoverageReport(s)),
	}
	if !s.Coverage.HasSuccessfulReconcile() {
		result.Coverage.ReconcileError = s.Coverage.GetReconcileError()
	}
	for pattern, matches := range s.Accepted {
		result.AcceptedCounts[pattern], result.AcceptedIDs[pattern] = matches.ScheduleCount, matches.IDs
	}
	for _, counterexample := range s.Findings {
		result.Findings = append(result.Findings, newFinding(counterexample))
	}
	for _, advisory := range s.Advisories {
		result.Advisories = append(result.Advisories, newFinding(verdict.Counterexample{Finding: advisory}))
	}
	return result
}
