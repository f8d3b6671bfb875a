package properties

import (
	"cmp"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/internal/plural"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/outside"
)

// NoLeak holds if no object or outside resource that was created for a user's object outlives it, and none
// without an owner reference survives that the fault-free run removes.
var NoLeak = newProperty(Property{
	Name:     "no-leak",
	Compares: true,
	Fix:      "Set an owner reference, or store a finalizer before you create, and clean up by listing what exists, not on a delete event.",
}, func(e *Evidence) (findings []Finding) {
	run := e.getRun()
	if run.IsTerminated() {
		return nil
	}
	for record, object := range run.iterateEnd() {
		root := cmp.Or(record.adopter, record).getRoot()
		var finding Finding
		switch {
		case !run.isUncollected(record, object):
			continue
		case root != record && root.key == record.key:
			continue // The operator re-created a user's object, which Ownership reports.
		case root.role == history.User && root.removeStep != never:
			finding = newFinding(leakedObject, record, "", "%s was created for %s, and still exists after that was deleted", record.key, root.key)
		default:
			actualCount, expectedCount, isSurplus := countSurvivors(e, record)
			if !isSurplus {
				continue
			}
			finding = newFinding(leakedObject, record, "", "%s is leaked: the run ends with %s, and a fault-free run with %d", record.key, plural.FormatCount(actualCount, record.key.Kind), expectedCount)
		}
		finding.Objects = append(finding.Objects, root.key)
		findings = append(findings, finding)
	}
	return findings
})

// isUncollected reports whether an operator created object, or a StatefulSet created it as a claim, and the
// garbage collector will not remove it with a live owner.
func (h *historyIndex) isUncollected(record *objectRecord, object api.Object) bool {
	owner := h.recordByUID[history.GetOwnerUID(object)]
	return (record.role == history.Operator || record.role == history.BuiltIn && record.key.Kind == "PersistentVolumeClaim") &&
		!isTerminating(object) && (history.GetOwnerUID(object) == "" || owner != nil && owner.removeStep != never)
}

// countSurvivors counts the uncollected objects of record's kind in the run and, at most, in a reference.
// isSurplus is true if the run has more, and record is among those that the first reference lacks.
func countSurvivors(e *Evidence, record *objectRecord) (actualCount, expectedCount int, isSurplus bool) {
	// An interleaved reference can lose the same race that leaks, so it is no evidence.
	references := e.listReferences(Coalesced)
	if len(references) == 0 || references[0].End[record.key] != nil || hasUnrepairedDrift(references[0], record, existencePath) {
		return 0, 0, false
	}
	count := func(run *historyIndex) (count int) {
		for other, object := range run.iterateEnd() {
			if other.key.Kind == record.key.Kind && run.isUncollected(other, object) {
				count++
			}
		}
		return count
	}
	for _, reference := range references {
		expectedCount = max(expectedCount, count(reference))
	}
	isRemovedInReference := slices.ContainsFunc(references[0].records, func(other *objectRecord) bool {
		return other.key.Kind == record.key.Kind && other.removeStep != never && other.deletedBy != history.User
	})
	actualCount = count(e.getRun())
	return actualCount, expectedCount, actualCount > expectedCount && (record.key.Group == outside.Group || isRemovedInReference)
}

// isRetainedData reports whether d is about an object that holds data or history, or that cannot be
// updated: a volume or its claim, a revision, a finished task or its child, or an object marked immutable. A leak is
// waived only for a volume or claim that the fault-free run also retains.
func isRetainedData(e *Evidence, d *discrepancy) bool {
	kind, object := d.object.key.Kind, d.object.latest
	isVolume := kind == "PersistentVolumeClaim" || kind == "PersistentVolume" || kind == "VolumeSnapshot"
	if d.class != leakedObject && wasFinishedBeforeLastAction(e, d.object.getRoot().key) {
		return true
	}
	switch d.class {
	case leakedObject:
		_, _, isSurplus := countSurvivors(e, d.object)
		return isVolume && !isSurplus
	case staleState:
		if d.path == existencePath && d.actual == nil {
			return isFinished(object) // Retention does not explain a missing object, unless it is a completed task.
		}
		return isVolume || isFinished(object) || isStatusLogEntry(d) || kind == "ControllerRevision" || jsonvalue.Get[bool](object.Object, "immutable")
	}
	return d.class == unrepairedDrift && (isVolume || isFinished(object))
}

// isStatusLogEntry reports whether the stale field is an item of a status list to which the operator has
// appended an item that only the new spec produces.
func isStatusLogEntry(d *discrepancy) bool {
	list, _, isInList := strings.Cut(d.path, "[")
	if !isInList || !hasPathPrefix(list, "status") || isConditionPath(d.path) || d.expected != nil {
		return false
	}
	before, current := getGuardedFields(d.edit.before[0].End[d.object.key]), getGuardedFields(d.object.latest)
	for path := range getGuardedFields(d.edit.after[0].End[d.object.key]) {
		if hasPathPrefix(path, list) && before[path] == nil && current[path] != nil {
			return true
		}
	}
	return false
}

func wasFinishedBeforeLastAction(e *Evidence, key api.Key) bool {
	run := e.getRun()
	for i, change := range run.iterateChanges(0) {
		if change.Key == key && change.After != nil && isFinished(change.After) && run.getRecord(change).deleteStep == never {
			return i < run.AppliedActions[len(run.AppliedActions)-1].Step
		}
	}
	return false
}

// terminalConditionTypes lists the conditions with which Jobs, and custom resources modeled on them, report
// that they have run to completion.
var terminalConditionTypes = []string{string(batchv1.JobComplete), string(batchv1.JobFailed), "Completed", "Finished", "Succeeded"}

// isFinished reports whether object is a task that has run to completion.
func isFinished(object api.Object) bool {
	return slices.ContainsFunc(listTrueConditions(object), func(conditionType string) bool { return slices.Contains(terminalConditionTypes, conditionType) })
}

// isSharedObject reports whether the reconcile of a user's object that still exists has used d's object by name.
func isSharedObject(e *Evidence, d *discrepancy) bool {
	run, root := e.getRun(), d.object.getRoot()
	if root.removeStep == never {
		return false
	}
	isLiveSubject := func(reconcile *history.Reconcile) bool {
		subject := run.findSubject(reconcile)
		return subject != nil && subject.getRoot().removeStep == never && subject.getRoot().role == history.User
	}
	// A list also reads the objects of other owners, so an object named after its owner is shared only with
	// a successor of that owner.
	isNamedAfterOwner := strings.Contains(d.object.getRelativeName(), "{owner}") || d.object.hasGeneratedName()
	return slices.ContainsFunc(run.Reconciles, func(reconcile *history.Reconcile) bool {
		return isLiveSubject(reconcile) && (!isNamedAfterOwner || reconcile.HasSubject(root.key)) && hasRead(reconcile, d.object.uid)
	}) || slices.ContainsFunc(run.Steps, func(step history.Step) bool {
		return step.Call != nil && step.Call.Key == d.object.key && isLiveSubject(step.Call.Reconcile)
	})
}
