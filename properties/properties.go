// Package properties defines what must hold in a run. A property evaluates recorded evidence, and does not
// depend on how it was collected.
//
// To add a property, append a Property value to harness.Config's Properties.
package properties

import (
	"io"
	"time"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/models/api"
)

// Property is one requirement on a run.
type Property struct {
	// Name starts the IDs of its findings, and names its saved counterexamples.
	Name string
	// Check returns the findings. While it reports a violation, it is called again with more evidence, and
	// only the violations of the last call fail the test.
	Check func(*Evidence) []Finding
	// Compares is true if Check depends on the end state or on the references. Only then are further
	// references run, and intermediate quiescent states checked.
	Compares bool
	// Fix is one sentence on the usual fix.
	Fix string
}

// Default returns the properties that a test has unless it selects others. If several fail, the first is
// reported. Its "leader-only" applies only to a replica that has lost the lease; LeaderOnly applies to all.
func Default() []Property {
	return []Property{
		NoPanic, Invariants, RBAC, StatusStored, Convergence, LinearizableStatus, ObservedGeneration,
		NoLeak, NoExcess, Idempotence, SameEndState, HistoryIndependence, Ownership, formerLeaderOnly,
	}
}

// Finding is a violation, an advisory or a waived discrepancy.
type Finding struct {
	// About follows the property's name in the finding's ID. It must be equal in every run that has the
	// same cause, as "Widget.status.phase" is.
	About   string
	Message string
	// Advisory is true for a finding that fails the test only if Strict names the property.
	Advisory bool
	// Waiver is the name of the waiver that applies, if any. Advisory is then true, and nothing is printed.
	Waiver string
	// Step is the index of the step at which it occurs, or 0 if it occurs only in the end state.
	Step int
	// Objects lists the objects that it concerns.
	Objects []api.Key
	// Source is the "file:line" of the cause, if the step does not identify it.
	Source string
	// Hint, if set, is the line of configuration that declares the behavior as intended.
	Hint string
	// RenderHTML, if set, writes an HTML page that explains the finding.
	RenderHTML func(io.Writer) error

	discrepancy
}

// Evidence is a run and the runs that it is compared with.
type Evidence struct {
	Run *history.History
	// References are runs of the same user actions without faults. There is at least one, and the first is
	// Sequential.
	References []*Reference
	// Idle, if not nil, is the same run with an equal amount of idle time in place of its probes.
	Idle *history.History
	// Install, if not nil, runs actions on an empty cluster without faults. Each seedIndex selects other
	// random values. It returns nil on an error.
	Install func(actions []schedule.Action, seedIndex int) *Reference
	// Samples lists the objects that the user actions are derived from.
	Samples []api.Object
	// Permissions holds the operators' roles by operator name. An operator without an entry is not checked.
	Permissions map[string]*Permissions
	// Within, Ignore and Strict are those of harness.Config.
	Within         time.Duration
	Ignore, Strict []string

	runIndex, idleIndex historyIndex
}

// Reference is a run without faults.
type Reference struct {
	*history.History
	Interleaving Interleaving

	index historyIndex
}

// Interleaving is the timing of a reference's user actions relative to the operator's work.
type Interleaving int

const (
	// Sequential reaches quiescence after each action.
	Sequential Interleaving = iota
	// Coalesced applies some actions before any reconcile has seen their predecessor.
	Coalesced
	// Delayed reorders some actions as stale caches can, or runs with commit latency.
	Delayed
	// Interleaved applies some actions between the operator's writes.
	Interleaved
)

func (e *Evidence) getRun() *historyIndex { return e.runIndex.build(e.Run) }

func (r *Reference) getIndex() *historyIndex { return r.index.build(r.History) }

// listReferences returns the references, up to maxInterleaving, that were not terminated early.
func (e *Evidence) listReferences(maxInterleaving Interleaving) (references []*historyIndex) {
	for _, reference := range e.References {
		if reference.Interleaving <= maxInterleaving && !reference.IsTerminated() {
			references = append(references, reference.getIndex())
		}
	}
	return references
}

// newProperty completes a built-in property: its Check calls detect, and then applies the waivers.
func newProperty(property Property, detect func(*Evidence) []Finding) Property {
	property.Check = func(e *Evidence) []Finding {
		findings := detect(e)
		for i := range findings {
			finding := &findings[i]
			if finding.Waiver = findWaiver(e, property.Name, &finding.discrepancy); finding.Waiver != "" {
				finding.Advisory = true
			}
			if finding.isDeclarable() {
				finding.Hint = FormatIgnoreHint(property.Name + "/" + finding.About)
			}
		}
		return findings
	}
	return property
}
