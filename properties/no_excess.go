package properties

import (
	"cmp"
	"maps"
	"slices"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/plural"
)

// NoExcess holds if a live owner never has more children of a kind at once, or more of them deleted, than
// in any reference.
var NoExcess = newProperty(Property{
	Name:     "no-excess",
	Compares: true,
	Fix:      "Derive the children's names from their owner, or wait until the cache shows your own writes; delete with a UID precondition.",
}, func(e *Evidence) (findings []Finding) {
	references := e.listReferences(Interleaved)
	if len(references) == 0 || e.Run.IsTerminated() {
		return nil
	}
	groups := e.getRun().getChildGroups()
	for _, key := range slices.SortedFunc(maps.Keys(groups), childGroupKey.compare) {
		maxPeak, maxDeleted := 0, 0
		for _, reference := range references {
			if counts := reference.getChildGroups()[key]; counts != nil {
				maxPeak, maxDeleted = max(maxPeak, len(counts.peak)), max(maxDeleted, len(counts.deleted))
			}
		}
		counts := groups[key]
		report := func(class class, children []*objectRecord, expectedCount, stepIndex int, format string, args ...any) {
			finding := newFinding(class, selectExcessChild(class, children, references[0].getChildGroups()[key]), "", format, args...)
			finding.Step, finding.excess = stepIndex, &excess{key, counts, children, expectedCount, stepIndex}
			if class == excessChildren {
				finding.Objects = nil
				for _, child := range children {
					finding.Objects = append(finding.Objects, child.key)
				}
			}
			finding.Objects = append(finding.Objects, counts.owner.key)
			findings = append(findings, finding)
		}
		if len(counts.peak) > maxPeak {
			report(excessChildren, counts.peak, maxPeak, counts.peakStep,
				"%s had %s at once; no fault-free run has more than %d", counts.owner.key, plural.FormatCount(len(counts.peak), key.kind), maxPeak)
		}
		if count := len(counts.deleted); count > maxDeleted {
			report(excessDeletes, counts.deleted, maxDeleted, counts.deleted[count-1].deleteStep,
				"the operator deleted %s of the live %s; no fault-free run deletes more than %d", plural.FormatCount(count, key.kind), counts.owner.key, maxDeleted)
		}
	}
	return findings
})

// selectExcessChild returns the child that identifies a finding: the last of children whose relative name
// is not among the corresponding ones of expected, or else the last. expected may be nil.
func selectExcessChild(class class, children []*objectRecord, expected *childCounts) *objectRecord {
	expected = cmp.Or(expected, &childCounts{})
	expectedChildren := expected.peak
	if class == excessDeletes {
		expectedChildren = expected.deleted
	}
	for _, child := range slices.Backward(children) {
		if !slices.ContainsFunc(expectedChildren, func(other *objectRecord) bool { return other.getRelativeName() == child.getRelativeName() }) {
			return child
		}
	}
	return children[len(children)-1]
}

// childGroupKey identifies, across runs, the children of one kind that the operator creates for one owner.
type childGroupKey struct {
	owner objectGroup
	kind  string
}

func (k childGroupKey) compare(other childGroupKey) int {
	return cmp.Or(k.owner.compare(other.owner), cmp.Compare(k.kind, other.kind))
}

// childCounts summarizes a child group over a run, while its owner is live.
type childCounts struct {
	// owner is the owner at peakStep.
	owner *objectRecord
	// peak lists the children at the first step at which one owner had the most.
	peak     []*objectRecord
	peakStep int
	// deleted lists the children that the operator deleted.
	deleted []*objectRecord
	// toleratedExtraCount counts the creates with an unknown outcome, and the children that a user deleted.
	toleratedExtraCount int
}

// excess is the data of a no-excess discrepancy.
type excess struct {
	key    childGroupKey
	counts *childCounts
	// children is counts.peak or counts.deleted, and expectedCount its greatest length in a reference.
	children            []*objectRecord
	expectedCount, step int
}

func (h *historyIndex) getChildGroups() map[childGroupKey]*childCounts {
	if h.childGroups != nil {
		return h.childGroups
	}
	h.childGroups = map[childGroupKey]*childCounts{}
	type ownerAndKind struct {
		owner *objectRecord
		kind  string
	}
	currentOwners, childrenByOwner := map[*objectRecord]*objectRecord{}, map[ownerAndKind][]*objectRecord{}
	for i, change := range h.iterateChanges(0) {
		step, child := &h.Steps[i], h.getRecord(change)
		if step.Phase != history.Chaos || child.role != history.Operator {
			continue
		}
		getCounts := func(owner *objectRecord) *childCounts {
			if owner == nil || owner.deleteStep <= i {
				return &childCounts{}
			}
			key := childGroupKey{owner.getGroup(), child.key.Kind}
			if h.childGroups[key] == nil {
				h.childGroups[key] = &childCounts{owner: owner}
			}
			return h.childGroups[key]
		}
		previous, current := ownerAndKind{currentOwners[child], child.key.Kind}, ownerAndKind{nil, child.key.Kind}
		isDeleted := child.deleteStep <= i
		if !isDeleted {
			if current.owner = h.recordByUID[history.GetOwnerUID(change.After)]; current.owner == nil && !child.hasOwnerReference {
				current.owner = child.parent
			}
		}
		if currentOwners[child] = current.owner; previous == current {
			continue
		}
		childrenByOwner[previous] = slices.DeleteFunc(childrenByOwner[previous], func(other *objectRecord) bool { return other == child })
		switch counts := getCounts(previous.owner); {
		case !isDeleted:
		case step.Actor.Role == history.User:
			counts.toleratedExtraCount++
		// A reconcile that deletes what it has just created destroys nothing.
		case step.Actor.Role == history.Operator && (step.Call.Reconcile == nil || step.Call.Reconcile != h.Steps[child.createStep].Call.Reconcile):
			counts.deleted = append(counts.deleted, child)
		}
		if current.owner == nil {
			continue
		}
		childrenByOwner[current] = append(childrenByOwner[current], child)
		children, counts := childrenByOwner[current], getCounts(current.owner)
		if len(children) > len(counts.peak) {
			counts.owner, counts.peakStep, counts.peak = current.owner, i, slices.Clone(children)
		}
		if change.Before == nil && step.Call.OutcomeUnknown {
			counts.toleratedExtraCount++
		}
	}
	return h.childGroups
}

func isWithinToleratedCount(_ *Evidence, d *discrepancy) bool {
	return len(d.excess.children) <= d.excess.expectedCount+d.excess.counts.toleratedExtraCount
}

// hasOnlyExpectedNames reports whether the first reference also creates every child of the peak. There is
// then no duplicate: an old child has existed beside its replacement.
func hasOnlyExpectedNames(e *Evidence, d *discrepancy) bool {
	reference := e.References[0].getIndex()
	return !slices.ContainsFunc(d.excess.children, func(child *objectRecord) bool { return reference.recordsByKey[child.key] == nil })
}

// deletesOnlyTasks reports whether the excess deletes are those of tasks that ran again: children with a
// name like one that the first reference creates and deletes between two user actions.
func deletesOnlyTasks(e *Evidence, d *discrepancy) bool {
	reference := e.References[0].getIndex()
	expected := cmp.Or(reference.getChildGroups()[d.excess.key], &childCounts{})
	var taskNames []string
	for _, child := range expected.deleted {
		if reference.Steps[child.createStep].Action == reference.Steps[child.deleteStep].Action {
			taskNames = append(taskNames, child.getRelativeName())
		}
	}
	countOthers := func(children []*objectRecord) int {
		return len(slices.DeleteFunc(slices.Clone(children), func(child *objectRecord) bool { return slices.Contains(taskNames, child.getRelativeName()) }))
	}
	return len(taskNames) > 0 && countOthers(d.excess.children) <= countOthers(expected.deleted)
}

// hasNoComparableReference reports whether no reference has the owner and applies every action on it that
// the run applied. An object that expires, for example, is gone before a sequential reference edits it.
func hasNoComparableReference(e *Evidence, d *discrepancy) bool {
	owner := d.excess.counts.owner
	return !slices.ContainsFunc(e.listReferences(Interleaved), func(reference *historyIndex) bool {
		lacksAction := func(applied history.AppliedAction) bool {
			return applied.Action.Target.Key() == owner.getRoot().key && applied.Action.Do == schedule.Edit &&
				!slices.ContainsFunc(reference.AppliedActions, func(other history.AppliedAction) bool { return other.Action.ID == applied.Action.ID })
		}
		return !slices.ContainsFunc(e.Run.AppliedActions, lacksAction) &&
			slices.ContainsFunc(reference.records, func(record *objectRecord) bool { return record.getGroup() == d.excess.key.owner })
	})
}
