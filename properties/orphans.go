package properties

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/levelcheck/levelcheck/harness/history"
)

// findOrphaningStep returns the step of the first orphaning delete that concerns object, or never: that of
// an ancestor, or of an earlier object with an ancestor's name.
func (h *historyIndex) findOrphaningStep(object *objectRecord) int {
	for ancestor := object; ancestor != nil; ancestor = ancestor.parent {
		if adopter := ancestor.adopter; adopter != nil && adopter.isOrphaning {
			return adopter.deleteStep
		}
		// An object of a reference has no position among the run's objects, so any of them counts.
		isInRun := h.recordByUID[ancestor.uid] == ancestor
		for _, record := range h.recordsByKey[ancestor.key] {
			if record.isOrphaning && (!isInRun || record.createStep <= ancestor.createStep) {
				return record.deleteStep
			}
		}
	}
	return never
}

// followsOrphaning reports whether an orphaning delete explains d. Which children are orphaned depends on
// how far the operator had progressed, and removing them is the user's task.
func followsOrphaning(e *Evidence, d *discrepancy) bool {
	run := e.getRun()
	if !run.hasOrphaning {
		return false
	}
	switch d.class {
	case excessChildren, excessDeletes:
		return d.excess.step > run.findOrphaningStep(d.object)
	case endlessErrors:
		// The error must be about an orphan.
		return slices.ContainsFunc(run.listOrphans(), func(orphan *objectRecord) bool {
			return d.call != nil && d.call.Key == orphan.key || d.reconcile != nil && d.call == nil && hasRead(d.reconcile, orphan.uid)
		})
	case unmetGoal:
		return slices.ContainsFunc(run.listOrphans(), run.isBlockedBy)
	}
	return run.findOrphaningStep(d.object) != never
}

// listOrphans returns the objects of the end state whose last owner was deleted with the Orphan policy.
func (h *historyIndex) listOrphans() (orphans []*objectRecord) {
	for record := range h.iterateEnd() {
		if owner := cmp.Or(record.adopter, record.parent); owner != nil && owner.isOrphaning {
			orphans = append(orphans, record)
		}
	}
	return orphans
}

// isBlockedBy reports whether the operator's last write of orphan's name is a create that got AlreadyExists, or a
// reconcile that has read orphan fails for ever. If reconciles are not observable, a successor of its owner suffices.
func (h *historyIndex) isBlockedBy(orphan *objectRecord) bool {
	owner := cmp.Or(orphan.adopter, orphan.parent)
	if successor := h.End[owner.key]; len(h.Reconciles) == 0 && successor != nil && successor.GetUID() != owner.uid {
		return true
	}
	if slices.ContainsFunc(h.Quiescence.Failing, func(reconcile *history.Reconcile) bool { return hasRead(reconcile, orphan.uid) }) {
		return true
	}
	for _, step := range slices.Backward(h.Steps[owner.deleteStep:]) {
		if call := step.Call; step.Actor.Role == history.Operator && step.Phase == history.Chaos && call.IsWrite() && call.Key == orphan.key {
			return call.Reason == metav1.StatusReasonAlreadyExists
		}
	}
	return false
}

// findReadoptedOrphans reports each child that the garbage collector orphaned, the operator returned to the
// terminating owner, and the garbage collector therefore deleted.
func findReadoptedOrphans(run *historyIndex) (findings []Finding) {
	if !run.hasOrphaning {
		return nil
	}
	formerOwners, isReadopted := map[*objectRecord]*objectRecord{}, map[*objectRecord]bool{}
	for i, change := range run.iterateChanges(0) {
		if change.Before == nil {
			continue
		}
		switch child, role, owner := run.getRecord(change), run.Steps[i].Actor.Role, run.recordByUID[history.GetOwnerUID(change.Before)]; {
		case change.After == nil && role == history.BuiltIn && isReadopted[child]:
			finding := newFinding(readoptedOrphan, child, "metadata.ownerReferences", "%s was to outlive %s, but the operator adopted it again, so it was deleted", child.key, formerOwners[child].key)
			finding.About, finding.Step, finding.Objects = "readopted/"+formatAbout(child, ""), i, append(finding.Objects, formerOwners[child].key)
			findings = append(findings, finding)
		case change.After == nil, history.GetOwnerUID(change.After) == history.GetOwnerUID(change.Before):
		case role == history.BuiltIn && owner != nil && owner.isOrphaning:
			formerOwners[child], isReadopted[child] = owner, false
		case role == history.Operator:
			isReadopted[child] = formerOwners[child] != nil && history.GetOwnerUID(change.After) == formerOwners[child].uid
		}
	}
	return findings
}

// concernsInheritedChild reports whether d is about a child that a later owner with the same name adopted
// before the garbage collector deleted it, or about that owner's status. Such a child may keep the content
// that it was created with, or be deleted because of that content.
func concernsInheritedChild(e *Evidence, d *discrepancy) bool {
	if d.class == excessDeletes {
		return len(slices.DeleteFunc(slices.Clone(d.excess.children), func(child *objectRecord) bool {
			return child.adopter != nil && child.parent != nil && child.adopter.key == child.parent.key
		})) <= d.excess.expectedCount
	}
	run := e.getRun()
	for _, record := range run.records {
		owner := record.adopter
		if owner == nil || record.parent == nil || record.removeStep != never || history.GetOwnerUID(record.latest) != owner.uid || owner.key != record.parent.key || d.path == existencePath {
			continue
		}
		if d.object.getGroup() == record.getGroup() || d.object.descendsFrom(record.key) || d.object.key == owner.key && hasPathPrefix(d.path, "status") {
			return true
		}
	}
	return false
}
