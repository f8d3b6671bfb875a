package properties

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/models/api"
)

// minRejectedWrites is the number of rejections of one write that counts as endless if no reconcile reports them.
const minRejectedWrites = 2

// findEndlessErrors reports each object whose reconciles never succeed again.
func findEndlessErrors(e *Evidence) (findings []Finding) {
	run := e.getRun()
	for _, reconcile := range run.Quiescence.Failing {
		findings = append(findings, newErrorFinding(run, reconcile, "fails for ever"))
	}
	for _, reconcile := range run.Quiescence.FailingBeforeRelease {
		finding := newErrorFinding(run, reconcile, "fails for as long as another finalizer retains it")
		// A finalizer retains only a deleted object. The errors of a live one are in Failing if they persist.
		if finding.object.deleteStep != never && isRejection(finding.call) && finding.call.Key == finding.object.key {
			finding.class = noProgress
			findings = append(findings, finding)
		}
	}
	if isSampleInstall(e) {
		for record := range run.iterateEnd() {
			if reconcile := run.findLastReconcile(record.key); reconcile != nil && reconcile.IsTerminal && !run.hasFaults() {
				findings = append(findings, newErrorFinding(run, reconcile, "of the unedited sample ends in a terminal error"))
			}
		}
	}
	return append(findings, findRejectedWrites(run)...)
}

func newErrorFinding(run *historyIndex, reconcile *history.Reconcile, description string) Finding {
	finding := newFinding(endlessErrors, run.getSubjectOrPlaceholder(reconcile), "errors", "no progress: the reconcile of %s %s: %s", formatSubject(reconcile), description, reconcile.Err)
	finding.reconcile = reconcile
	for _, step := range run.Steps[min(reconcile.StartStep, len(run.Steps)):] {
		if call := step.Call; call != nil && call.Reconcile == reconcile && !call.OK() && strings.Contains(reconcile.Err, call.Message) {
			finding.call = call
		}
	}
	finding.addErrorCause()
	return finding
}

// addErrorCause extends the ID with the request that fails.
func (f *Finding) addErrorCause() {
	if f.call == nil {
		f.About += "/returned"
		return
	}
	f.Objects = append(f.Objects, f.call.Key)
	if name := f.object.key.Name; len(name) > maxOrdinaryNameLength && strings.Contains(f.call.Message, "must be no more than") {
		// Accepting this must not hide the other invalid writes of that kind.
		f.About += "/long-name"
		f.Message = fmt.Sprintf("%s; the name of the %s is valid and has %d characters, so shorten what is derived from it, or limit it in the CRD",
			strings.ReplaceAll(f.Message, name, name[:maxOrdinaryNameLength/2]+"..."), f.object.key.Kind, len(name))
		return
	}
	f.About += fmt.Sprintf("/%s-%s-%s", f.call.Verb, f.call.Key.Kind, f.call.Reason)
}

// maxOrdinaryNameLength is the length above which an object's name is the likely cause of a value that is too long.
const maxOrdinaryNameLength = 40

// isRejection reports whether the server rejected the content of a write, so that repeating it cannot succeed.
func isRejection(call *history.Call) bool {
	return call != nil && call.IsWrite() && !call.IsDryRun &&
		(call.Reason == metav1.StatusReasonInvalid || call.Reason == metav1.StatusReasonBadRequest || call.Reason == metav1.StatusReasonForbidden)
}

// findRejectedWrites reports the writes that keep being rejected although no reconcile is seen to fail: the
// operator has no observable reconciles, or discards the error.
func findRejectedWrites(run *historyIndex) (findings []Finding) {
	lastAction := len(run.AppliedActions) - 1
	if lastAction < 0 {
		return nil
	}
	rejectionCounts, lastCalls := map[api.Key]int{}, map[api.Key]*history.Call{}
	for _, step := range run.Steps[run.AppliedActions[lastAction].Step:] {
		switch call := step.Call; {
		case step.Actor.Role != history.Operator || step.Phase != history.Chaos || !call.IsWrite() || step.IsBookkeeping(call.Key):
		case isRejection(call) && (call.Reconcile == nil || call.Reconcile.Err == ""):
			rejectionCounts[call.Key], lastCalls[call.Key] = rejectionCounts[call.Key]+1, call
		case call.OK():
			delete(rejectionCounts, call.Key)
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(rejectionCounts), api.Key.Compare) {
		call := lastCalls[key]
		var body map[string]any
		_ = json.Unmarshal(call.Body, &body) // Another body names no owner.
		owner := cmp.Or(run.findSubject(call.Reconcile), run.recordByUID[history.GetOwnerUID(&unstructured.Unstructured{Object: body})])
		if rejectionCounts[key] < minRejectedWrites || owner == nil || owner.deleteStep != never {
			continue
		}
		finding := newFinding(endlessErrors, owner, "errors", "no progress: the server rejects every %s of %s: %s", call.Verb, call.Key, call.Message)
		finding.call = call
		finding.addErrorCause()
		findings = append(findings, finding)
	}
	return findings
}

// hasFailures reports whether the run ends with a failing reconcile or a rejected write.
func (h *historyIndex) hasFailures() bool {
	for record := range h.iterateEnd() {
		if reconcile := h.findLastReconcile(record.key); reconcile != nil && reconcile.Err != "" {
			return true
		}
	}
	return len(h.Quiescence.Failing)+len(h.Quiescence.Blocked)+len(findRejectedWrites(h)) > 0
}

// isCausedBySpec reports whether the spec can be the cause of the errors in d: a reference fails too, and
// the operator is not failing on its own earlier work. A reference may succeed only because no reconcile followed the
// change of an unwatched dependency, so a fresh install then replaces it.
func isCausedBySpec(e *Evidence, d *discrepancy) bool {
	run := e.getRun()
	if call := d.call; call != nil && (call.Reason == metav1.StatusReasonConflict || call.Reason == metav1.StatusReasonAlreadyExists && isOwnChild(run, d.object, call.Stored)) {
		return false
	}
	if isSampleInstall(e) {
		return false
	}
	failsToo := func(other *historyIndex) bool {
		failsOnSubject := func(reconcile *history.Reconcile) bool {
			// A subject with a generated name has another name in a reference.
			return d.reconcile != nil && (reconcile.Subject == d.reconcile.Subject || reconcile.Controller == d.reconcile.Controller && other.recordsByKey[d.object.key] == nil)
		}
		return slices.ContainsFunc(other.Quiescence.Failing, failsOnSubject) || d.reconcile == nil && len(findRejectedWrites(other)) > 0
	}
	references := e.listReferences(Interleaved)
	if slices.ContainsFunc(references, failsToo) {
		return true
	}
	if !slices.ContainsFunc(references, func(reference *historyIndex) bool { return reference.hasUnreconciledAction(d.object.key) }) {
		return false
	}
	install := e.runFinalInstall()
	return install != nil && failsToo(install)
}

// hasUnreconciledAction reports whether a user changed another object after the last reconcile of key.
func (h *historyIndex) hasUnreconciledAction(key api.Key) bool {
	last := h.findLastReconcile(key)
	return last != nil && slices.ContainsFunc(h.AppliedActions, func(applied history.AppliedAction) bool {
		return applied.Step >= last.StartStep && applied.Action.Target.Key() != key
	})
}

// isOwnChild reports whether the operator created the live object child for owner.
func isOwnChild(run *historyIndex, owner *objectRecord, child api.Object) bool {
	if child == nil || isTerminating(child) {
		return false
	}
	record := run.recordByUID[child.GetUID()]
	return record != nil && record.role == history.Operator && record.parent == owner
}

// hasUnsatisfiableErrors is hasUnsatisfiableSpec for endless errors.
func hasUnsatisfiableErrors(e *Evidence, d *discrepancy) bool {
	if !isCausedBySpec(e, d) {
		return false
	}
	root := d.object.getRoot()
	isInvalidWrite := d.call != nil && d.call.Reason == metav1.StatusReasonInvalid
	switch {
	case isInvalidWrite && hasSampleSpec(e, root):
		return false // Only the object's name differs from the sample, and the operator derived the invalid value.
	case !isInvalidWrite && wasEdited(e.Run, root):
		return true // Returning an error is one way to reject an edit.
	}
	install := e.runFinalInstall()
	return install == nil || install.hasFailures()
}
