package properties

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/models/api"
)

// findGap returns the watch gap of kind that contains the step at stepIndex.
func (h *historyIndex) findGap(kind string, stepIndex int) (history.WatchGap, bool) {
	i := slices.IndexFunc(h.WatchGaps, func(gap history.WatchGap) bool {
		return gap.Kind == kind && gap.FirstStep <= stepIndex && stepIndex < gap.EndStep
	})
	if i < 0 {
		return history.WatchGap{}, false
	}
	return h.WatchGaps[i], true
}

func (h *historyIndex) getFirstGapStep() int {
	return slices.MinFunc(h.WatchGaps, func(a, b history.WatchGap) int { return a.FirstStep - b.FirstStep }).FirstStep
}

// followsLostEvent reports whether a child of d's root was removed or unlabeled during a watch gap that also hid
// its creation, adoption or return to the watch's selector, and its owner was not reconciled after that gap. The relist then produces no event
// that names the owner, so no controller can notice the removal.
func followsLostEvent(e *Evidence, d *discrepancy) bool {
	run := e.getRun()
	if len(run.WatchGaps) == 0 {
		return false
	}
	for i, change := range run.iterateChanges(run.getFirstGapStep()) {
		gap, isInGap := run.findGap(change.Key.Kind, i)
		child := run.getRecord(change)
		if !isInGap || child.removeStep < i || child.role == history.User || !revealsChild(change, gap) || run.isListedAfter(gap, child) {
			continue
		}
		owner := cmp.Or(run.recordByUID[history.GetOwnerUID(child.latest)], child.parent)
		if owner == nil || d.object != nil && !isManagedFor(d.object, owner.getRoot()) {
			continue
		}
		// A timer may rescue the controller later, which Config.Within must not count against it.
		if last := run.findLastReconcile(owner.getRoot().key); last == nil || last.StartStep <= gap.EndStep || d.class == slowConvergence {
			return true
		}
	}
	return false
}

// isManagedFor reports whether object is root, descends from it, or is named in root's spec and has no known parent.
// The last case is an object without an owner reference that an operator creates outside an observable reconcile.
func isManagedFor(object, root *objectRecord) bool {
	return object.getRoot().key == root.key ||
		object.role == history.Operator && object.parent == nil && object.key.Namespace == root.key.Namespace && isNamedInSpec(root.latest, object.key)
}

// revealsChild reports whether change is the first that shows the watch of gap an object with its current owner.
func revealsChild(change api.Change, gap history.WatchGap) bool {
	if change.Before == nil || change.After == nil {
		return change.Before == nil && isSelected(change.After, gap)
	}
	return history.GetOwnerUID(change.Before) != history.GetOwnerUID(change.After) || !isSelected(change.Before, gap) && isSelected(change.After, gap)
}

// isListedAfter reports whether the relist that ends gap has child.
func (h *historyIndex) isListedAfter(gap history.WatchGap, child *objectRecord) bool {
	return child.removeStep >= gap.EndStep && (gap.LabelSelector == "" || isSelected(h.getStateBefore(gap.EndStep)[child.key], gap))
}

func isSelected(object api.Object, gap history.WatchGap) bool {
	selector, err := labels.Parse(gap.LabelSelector)
	return err == nil && selector.Matches(labels.Set(object.GetLabels()))
}

// findUnreconciledSuccessors reports each user's object that replaced another of the same name during a
// watch gap, and that no reconcile has read, although its predecessor was reconciled.
func findUnreconciledSuccessors(run *historyIndex) (findings []Finding) {
	for record := range run.iterateEnd() {
		_, isInGap := run.findGap(record.key.Kind, record.createStep)
		if !isInGap || record.role != history.User || record.deleteStep != never || run.findRecordAt(record.key, record.createStep-1) == nil {
			continue
		}
		if last := run.findLastReconcile(record.key); last != nil && !hasRead(last, record.uid) && last.StartStep <= run.findGapEnd(record) {
			finding := newFinding(noProgress, record, "metadata.uid", "no progress: %s was deleted and created again while its watch was down, and the new object is never reconciled. "+
				"The relist delivers that as an update, which a predicate such as GenerationChangedPredicate drops; also accept updates that change the UID", record.key)
			findings = append(findings, finding)
		}
	}
	return findings
}

func (h *historyIndex) findGapEnd(record *objectRecord) int {
	gap, _ := h.findGap(record.key.Kind, record.createStep)
	return gap.EndStep
}
