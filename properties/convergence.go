package properties

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/levelcheck/levelcheck/harness/history"
)

// Convergence holds if, after the faults have ended, self-sustaining changes and errors stop, deleted
// objects are removed, and the goal holds. Periodic work is permitted if it is bounded and fault-free runs
// have it too.
var Convergence = newProperty(Property{
	Name:     "convergence",
	Compares: true,
	Fix:      "Compute the desired state from the stored state, not from the event or from memory, and write only when something differs.",
}, func(e *Evidence) (findings []Finding) {
	run := e.getRun()
	switch {
	case run.Quiescence.HotLoopStart != nil:
		return []Finding{describeHotLoop(run, *run.Quiescence.HotLoopStart)}
	case run.IsTerminated():
		return nil
	}
	for _, reconcile := range run.Quiescence.Blocked {
		finding := newFinding(noProgress, run.getSubjectOrPlaceholder(reconcile), "", "no progress: the reconcile of %s never returns", formatSubject(reconcile))
		finding.About, finding.Source = "blocked/"+finding.object.key.Kind, run.Quiescence.BlockedSource
		findings = append(findings, finding)
	}
	findings = slices.Concat(findings, findUnreconciledSuccessors(run), findStuckFinalizers(run), findEndlessErrors(e), findEndlessActivity(e))
	if err := run.Quiescence.GoalError; err != nil {
		finding := Finding{About: "goal", Message: "no progress: the goal does not hold at quiescence: " + err.Error(), class: unmetGoal}
		// With its own ID, accepting a bug that needs a fault leaves the goal checked in fault-free runs.
		if sequential := e.References[0]; sequential.Quiescence.GoalError == nil && !sequential.IsTerminated() {
			finding.About = "goal/perturbed"
		}
		findings = append(findings, finding)
	}
	return append(findings, findSlowConvergence(e)...)
})

func formatSubject(reconcile *history.Reconcile) string {
	return strings.TrimSpace(reconcile.Subject.String())
}

// getSubjectOrPlaceholder returns reconcile's subject, or a record that stands for it if it does not exist.
func (h *historyIndex) getSubjectOrPlaceholder(reconcile *history.Reconcile) *objectRecord {
	if record := cmp.Or(h.findSubject(reconcile), h.findRecordAt(reconcile.Subject, reconcile.StartStep)); record != nil {
		return record
	}
	key := reconcile.Subject
	key.Kind = cmp.Or(key.Kind, reconcile.Controller)
	return &objectRecord{key: key, role: history.User, latest: &unstructured.Unstructured{}, deleteStep: never, removeStep: never}
}

// findSlowConvergence reports the first change, other than periodic work, that is later than e.Within allows.
func findSlowConvergence(e *Evidence) []Finding {
	if e.Within == 0 {
		return nil
	}
	run := e.getRun()
	for i, change := range run.iterateChanges(0) {
		step := &run.Steps[i]
		delay := step.Time - run.Quiescence.LastPerturbation
		// A truncated history has no LastPerturbation.
		if step.Phase != history.Chaos || delay <= e.Within || run.Quiescence.LastPerturbation == 0 ||
			!slices.ContainsFunc(run.listPeriodicFields(change), func(field periodicField) bool { return !isPeriodicInReferences(e, field) }) {
			continue
		}
		finding := Finding{About: "slow", class: slowConvergence}
		finding.Message = fmt.Sprintf("slow: %s changed %s after the last action or fault, and Within is %s", change.Key, delay.Round(e.Within/100), e.Within)
		if finding.object = run.getRecord(change); step.Call != nil {
			finding.reconcile = step.Call.Reconcile
		}
		return []Finding{finding}
	}
	return nil
}

// controller-runtime's default rate limiter doubles its delay from baseRetryDelay up to maxRetryDelay.
const baseRetryDelay, maxRetryDelay = 5 * time.Millisecond, 1000 * time.Second

// isDefaultBackoff reports whether the late change follows a retry that was no later than the default
// rate limiter makes it. Faults can accumulate minutes of back-off in any controller.
func isDefaultBackoff(e *Evidence, d *discrepancy) bool {
	if d.reconcile == nil {
		return false
	}
	next := d.reconcile
	for _, previous := range slices.Backward(e.Run.Reconciles[:max(0, slices.Index(e.Run.Reconciles, d.reconcile))]) {
		if previous.Subject != next.Subject || previous.Controller != next.Controller {
			continue
		}
		if previous.RetryCount > 0 {
			return next.StartTime-previous.EndTime <= min(baseRetryDelay<<min(previous.RetryCount, 20), maxRetryDelay)+time.Second &&
				d.reconcile.StartTime-next.StartTime <= e.Within
		}
		next = previous
	}
	return false
}
