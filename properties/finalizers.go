package properties

import (
	"bytes"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/models/api"
)

// findStuckFinalizers reports the terminating objects that an operator's own finalizer retains.
func findStuckFinalizers(run *historyIndex) (findings []Finding) {
	for record, object := range run.iterateEnd() {
		for _, finalizer := range object.GetFinalizers() {
			if isTerminating(object) && isOperatorFinalizer(run, finalizer) {
				findings = append(findings, newFinding(stuckFinalizer, record, "metadata.finalizers", "no progress: %s was deleted, but the finalizer %s is never removed", record.key, finalizer))
			}
		}
	}
	return findings
}

// isOperatorFinalizer reports whether an operator's request or its webhook added finalizer to any object.
func isOperatorFinalizer(run *historyIndex, finalizer string) bool {
	// The garbage collector removes these two, whoever added them.
	if finalizer == metav1.FinalizerDeleteDependents || finalizer == metav1.FinalizerOrphanDependents {
		return false
	}
	hasFinalizer := func(object api.Object) bool {
		return object != nil && slices.Contains(object.GetFinalizers(), finalizer)
	}
	for i, change := range run.iterateChanges(0) {
		step := &run.Steps[i]
		if step.Call == nil || !hasFinalizer(change.After) || hasFinalizer(change.Before) {
			continue
		}
		// If the request does not name it, admission added it: a webhook, or for a built-in kind also a plugin.
		isRequested := bytes.Contains(step.Call.Body, []byte(finalizer))
		if isRequested && step.Actor.Role == history.Operator && finalizer != history.ThirdPartyFinalizer || !isRequested && isCustomGroup(change.Key.Group) {
			return true
		}
	}
	return false
}

// isReferencedByLiveObject reports whether the last reconcile of a terminating object read another live
// object whose spec names it. The finalizer is then waiting for that reference to end.
func isReferencedByLiveObject(e *Evidence, d *discrepancy) bool {
	run, key := e.getRun(), d.object.key
	reconcile := run.findLastReconcile(key)
	if d.object.deleteStep == never || reconcile == nil {
		return false
	}
	for record, object := range run.iterateEnd() {
		if record.deleteStep == never && !record.descendsFrom(key) && hasRead(reconcile, record.uid) && isNamedInSpec(object, key) {
			return true
		}
	}
	return false
}
