// Package verdict defines the request and result types that the oracle, the workers and the search exchange.
package verdict

import (
	"slices"

	"github.com/levelcheck/levelcheck/faults"
	"github.com/levelcheck/levelcheck/harness/internal/clusterstate"
	"github.com/levelcheck/levelcheck/harness/internal/coverage"
	"github.com/levelcheck/levelcheck/harness/internal/trace"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/harness/workload"
)

// TimeoutPolicy selects the quiescence timeouts of a check.
type TimeoutPolicy int

const (
	// ShortTimeouts is fast, but may declare quiescence too early. Its violations are unconfirmed.
	ShortTimeouts TimeoutPolicy = iota
	// ShortThenLongTimeouts uses ShortTimeouts, and then LongTimeouts if that finds a violation.
	ShortThenLongTimeouts
	// LongTimeouts outlasts controller-runtime's maximum back-off. Its violations are confirmed.
	LongTimeouts
)

// Request asks for the verdict on one schedule.
type Request struct {
	Schedule      schedule.Schedule
	TimeoutPolicy TimeoutPolicy `json:",omitempty"`
	// TargetID, if set, is the ID of the one finding to look for. If it occurs, it is the first violation.
	// Other violations are then unconfirmed, unless the request is Detailed.
	TargetID string `json:",omitempty"`
	// IsTargetAccepted is true if TargetID cannot fail the test. References that differ only in their seed are then omitted.
	IsTargetAccepted bool `json:",omitempty"`
	// KnownIDs lists the IDs, or prefixes of IDs, of the findings that do not count.
	KnownIDs []string `json:",omitempty"`
	// CollectSites requests the injection points, and Detailed a trace.
	CollectSites, Detailed bool `json:",omitempty"`
	// TakeInventory requests Verdict.Inventory.
	TakeInventory bool `json:",omitempty"`
	// ListCRDs requests Verdict.CRDs.
	ListCRDs bool `json:",omitempty"`
	// RestartInNewProcess adds a restart probe in a new process, if the schedule passes. Only a worker
	// process on the simulated backend supports it, and any other checker ignores it.
	RestartInNewProcess bool `json:",omitempty"`
	// State, if not nil, replaces Schedule with an upgrade from it. If it has no objects, it requests Verdict.State.
	State *clusterstate.State `json:",omitempty"`
}

// Verdict is the result of checking one schedule.
type Verdict struct {
	// Violations starts with the one to report. Its IDs are distinct.
	Violations []Finding `json:",omitempty"`
	Advisories []Finding `json:",omitempty"`
	// Known lists the findings that the request's KnownIDs cover. They have not been confirmed.
	Known []KnownFinding `json:",omitempty"`
	// Waivers lists the names of the waivers that applied.
	Waivers []string `json:",omitempty"`
	// FiredFaults reports, for each fault, whether its trigger occurred.
	FiredFaults []bool `json:",omitempty"`
	// OperatorWrote is true if an operator changed any object.
	OperatorWrote bool `json:",omitempty"`
	// RejectedActions maps the IDs of the user actions that the server rejected to its reason.
	RejectedActions map[int]string `json:",omitempty"`
	// SkippedActionIDs lists the actions that changed nothing. Only a detailed run has it.
	SkippedActionIDs []int `json:",omitempty"`
	// InvalidWriteCount counts the operators' writes that the server rejected as invalid.
	InvalidWriteCount int                 `json:",omitempty"`
	Sites             []faults.Site       `json:",omitempty"`
	Trace             *trace.Trace        `json:",omitempty"`
	Inventory         *workload.Inventory `json:",omitempty"`
	// State is the JSON of Request.State after an install. It is already redacted, with reversible placeholders.
	State []byte `json:",omitempty"`
	// CRDs holds the CustomResourceDefinitions that were created during the run, as YAML documents.
	CRDs []byte `json:",omitempty"`
	// Coverage is what the run exercised. It is empty if the request has a TargetID.
	Coverage coverage.Record `json:",omitzero"`
	// Stalled is true if the watchdog terminated the run, which takes seconds.
	Stalled bool `json:",omitempty"`
	// Secrets lists the Secret values that the worker saw for the first time. Redaction removes it.
	Secrets []SecretValue `json:"-"`
}

// FindViolation returns the violation with this ID.
func (v Verdict) FindViolation(id string) (Finding, bool) {
	if i := slices.IndexFunc(v.Violations, func(violation Finding) bool { return violation.ID == id }); i >= 0 {
		return v.Violations[i], true
	}
	return Finding{}, false
}

// KnownFinding is the ID of a finding, with the entry of Request.KnownIDs that covers it.
type KnownFinding struct {
	Pattern, ID string
}

// SecretValue is one value of a Secret. Name has the form namespace/name/key.
type SecretValue struct {
	Name string
	Data []byte
}

// Finding is a violation or an advisory.
type Finding struct {
	Property string
	// ID is equal in every run that has the same cause, such as "idempotence/Widget.status.count".
	ID      string
	Message string
	// Source is the operator's "file:line", if known.
	Source string `json:",omitempty"`
	// Fix is one sentence on the usual fix, and Hint the line of configuration that declares it as intended.
	Fix  string `json:",omitempty"`
	Hint string `json:",omitempty"`
	// NeedsNewProcess is true if it occurs only with Request.RestartInNewProcess.
	NeedsNewProcess bool `json:",omitempty"`
}

// Inconclusive replaces the property name in the finding about a run that could not finish.
const Inconclusive = "inconclusive"

// FormatID returns the ID of a finding from its property's name and its Finding.About, which may be empty.
func FormatID(property, about string) string {
	if about == "" {
		return property
	}
	return property + "/" + about
}

// Checker computes verdicts. An error is an error in the test's configuration, or a feature that levelcheck lacks.
type Checker interface {
	Check(Request) (Verdict, error)
}
