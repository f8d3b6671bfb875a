// Package coverage records what each run exercised, and reports what a search never reached.
package coverage

import (
	"cmp"
	"maps"
	"slices"
)

// Record is what one run exercised.
type Record struct {
	// Facts are distinct, and in no particular order.
	Facts []Fact `json:",omitempty"`
	// Error describes one of the facts of type reconcileFailed, with the operator's error.
	Error string `json:",omitempty"`
}

// Fact is one thing that occurred in a run. Its Type determines which fields are set. Only Name and Value
// can contain users' data.
type Fact struct {
	Type                                               factType
	Operator, Verb, Group, Kind, Resource, Subresource string `json:",omitempty"`
	Name, Value                                        string `json:",omitempty"`
}

type factType int

const (
	// objectCreated is a user's create of Group and Kind.
	objectCreated factType = iota
	// fieldEdited is a user's edit at the path Name, such as "spec.ports.name", in Kind.
	fieldEdited
	// childCreated is an operator's create of Kind. childEdited and childDeleted are drift.
	childCreated
	childEdited
	childDeleted
	// conditionSet is an operator's change of the condition of type Name, with the status Value, in Kind.
	conditionSet
	// readinessSeen is a readiness condition, as "type=status" in Value, of the sample Kind and Name. Name is
	// empty for a child, and for an object of a custom workload.
	readinessSeen
	// reconcileSucceeded and reconcileFailed are the outcomes of the sample Kind and Name at quiescence.
	reconcileSucceeded
	reconcileFailed
	// verbUsed is a request of Operator that needs the RBAC verb Verb on Group, Resource and Subresource.
	verbUsed
	// siteReached is a request (Verb, Kind, Subresource) at which a fault can be injected, and siteFaulted the
	// injection of the fault Name at one.
	siteReached
	siteFaulted
	// handlerMissing is a call that no handler of Config.Network matches. Value is its error.
	handlerMissing
)

// Totals is the sum of records, which does not depend on their order. The zero value is empty.
type Totals struct {
	scheduleCounts map[Fact]int
	minError       string
}

// Add adds the record of one schedule.
func (t *Totals) Add(record Record) {
	if t.scheduleCounts == nil {
		t.scheduleCounts = map[Fact]int{}
	}
	for _, fact := range record.Facts {
		t.scheduleCounts[fact]++
	}
	t.minError = selectError(t.minError, record.Error)
}

// selectError returns the lesser of the errors a and b that is not empty.
func selectError(a, b string) string { return cmp.Or(min(a, b), max(a, b)) }

// HasSuccessfulReconcile reports whether the reconciles of any sample have succeeded.
func (t *Totals) HasSuccessfulReconcile() bool { return len(t.listFacts(reconcileSucceeded)) > 0 }

// ListMissingHandlers returns the sorted errors of the calls that no handler matched.
func (t *Totals) ListMissingHandlers() []string {
	return slices.Sorted(maps.Keys(t.groupCounts(handlerMissing, func(f Fact) (string, string) { return f.Value, "" })))
}

// GetReconcileError returns the error of a sample whose reconciles failed, or "".
func (t *Totals) GetReconcileError() string { return t.minError }

func (t *Totals) listFacts(expectedType factType) (facts []Fact) {
	for fact := range t.scheduleCounts {
		if fact.Type == expectedType {
			facts = append(facts, fact)
		}
	}
	return facts
}
