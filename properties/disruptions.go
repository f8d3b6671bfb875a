package properties

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/api"
)

// findUnrepairedDisruption reports a Pod that is not replaced after disruption, or else a status that does not
// report the recovery. The state before disruption and every fresh install must both have what is missing.
func findUnrepairedDisruption(e *Evidence, disruption history.AppliedAction) (findings []Finding) {
	run, target := e.getRun(), disruption.Action.Target.Key()
	pod, before := run.getDisruptedPod(disruption), run.getStateBefore(disruption.Step)
	if pod == nil {
		return nil
	}
	// A replacement that is still Pending is not the operator's failure.
	activeCount := run.countPods(run.End, target, isActivePod)
	isMissing := activeCount < run.countPods(before, target, isActivePod)
	var differences []history.Difference
	if !isMissing && run.countPods(run.End, target, isReadyPod) >= run.countPods(before, target, isReadyPod) {
		differences = slices.DeleteFunc(history.FlattenObject(before[target]).Diff(history.FlattenObject(run.End[target])), func(d history.Difference) bool { return !isLostReadiness(d) })
	}
	var install *historyIndex
	for seedIndex := 0; seedIndex < installSeedCount && (isMissing || len(differences) > 0); seedIndex++ {
		if install = e.runInstall(listInstallActions(e.Run, len(e.Run.AppliedActions)), seedIndex); install == nil {
			return nil
		}
		isMissing = isMissing && activeCount < install.countPods(install.End, target, isRunningPod)
		installed := history.FlattenObject(install.End[target])
		differences = slices.DeleteFunc(differences, func(d history.Difference) bool { return installed[d.Path] != d.Old })
	}
	cause := fmt.Sprintf("after the disruption (%s) of %s", disruption.Action.Mode, pod.key)
	if isMissing {
		finding := newFinding(unrepairedDrift, pod, existencePath, "%s, the Pod is never replaced: the number of running Pods of %s is %d; in a fresh install it is %d",
			cause, target, run.countPods(run.End, target, isRunningPod), install.countPods(install.End, target, isRunningPod))
		// A deleted Pod has the same cause as one that drift deletes.
		if finding.About = formatDriftAbout(pod); disruption.Action.Mode != schedule.DeletePod {
			finding.About = "Pod.failed/" + pod.getRelativeName()
		}
		finding.Objects = append(finding.Objects, target)
		return []Finding{finding}
	}
	for _, d := range differences {
		findings = append(findings, newFinding(unrepairedDrift, run.findRecordAt(target, never), d.Path, "%s, the Pods are ready again, but %s of %s stays %s; in a fresh install it is %s",
			cause, d.Path, target, history.FormatValue(d.New), history.FormatValue(d.Old)))
	}
	return findings
}

// readinessPathPattern matches the conventional fields for current readiness. Other fields may record past failures.
var readinessPathPattern = regexp.MustCompile(`^status\.(conditions\[(Ready|Available)\]\.status|ready|(ready|available)Replicas|phase|state)$`)

// isLostReadiness reports whether d replaces a value that reports readiness.
func isLostReadiness(d history.Difference) bool {
	count, _ := d.Old.(int64)
	return readinessPathPattern.MatchString(d.Path) && (count > 0 || slices.Contains([]any{true, "True", "Ready", "ready", "Running", "Available"}, d.Old))
}

// getDisruptedPod returns the Pod that applied changed, or nil if applied is not the disruption of a running Pod.
func (h *historyIndex) getDisruptedPod(applied history.AppliedAction) *objectRecord {
	if applied.Action.Do != schedule.Disrupt || len(h.Steps[applied.Step].Changes) == 0 {
		return nil
	}
	return h.getRecord(h.Steps[applied.Step].Changes[0])
}

func (h *historyIndex) getStateBefore(stepIndex int) history.State {
	state := history.State{}
	for _, step := range h.Steps[:stepIndex] {
		for _, change := range step.Changes {
			state.Apply(change)
		}
	}
	return state
}

// listPods returns the Pods in state, a state of the run, that descend from the object at owner.
func (h *historyIndex) listPods(state history.State, owner api.Key) (pods []api.Object) {
	for key, object := range state {
		if key.Group == "" && key.Kind == "Pod" && h.recordByUID[object.GetUID()].descendsFrom(owner) {
			pods = append(pods, object)
		}
	}
	return pods
}

func (h *historyIndex) countPods(state history.State, owner api.Key, matches func(api.Object) bool) int {
	return len(slices.DeleteFunc(h.listPods(state, owner), func(pod api.Object) bool { return !matches(pod) }))
}

func getPodPhase(pod api.Object) corev1.PodPhase {
	return corev1.PodPhase(jsonvalue.Get[string](pod.Object, "status", "phase"))
}

func isActivePod(pod api.Object) bool {
	return !isTerminating(pod) && getPodPhase(pod) != corev1.PodFailed && getPodPhase(pod) != corev1.PodSucceeded
}

func isRunningPod(pod api.Object) bool {
	return !isTerminating(pod) && getPodPhase(pod) == corev1.PodRunning
}

func isReadyPod(pod api.Object) bool {
	return isRunningPod(pod) && slices.Contains(listTrueConditions(pod), string(corev1.PodReady))
}

func listContainerStatuses(pod api.Object) []any {
	return jsonvalue.Get[[]any](pod.Object, "status", "containerStatuses")
}

// isWaitingPod reports whether the kubelet cannot start pod, which happens only for a missing ConfigMap or Secret.
func isWaitingPod(pod api.Object) bool {
	return getPodPhase(pod) == corev1.PodPending && len(listContainerStatuses(pod)) > 0
}

// hasUnrepairedDisruption is hasUnrepairedDrift for the disruption of a Pod that the operator created.
func hasUnrepairedDisruption(run *historyIndex, object *objectRecord, path string) bool {
	return slices.ContainsFunc(run.AppliedActions, func(applied history.AppliedAction) bool {
		pod, target := run.getDisruptedPod(applied), applied.Action.Target.Key()
		return pod != nil && pod.role == history.Operator && run.End[target] != nil && (isSameChild(pod, object) || object.key == target && hasPathPrefix(path, "status")) &&
			!slices.ContainsFunc(run.records, func(record *objectRecord) bool { return record.createStep > applied.Step && isSameChild(record, pod) }) &&
			(pod.deleteStep == applied.Step || getPodPhase(pod.latest) == corev1.PodFailed)
	})
}

// listDisruptions returns the Disrupt actions whose target is the root of d's object, or all if d has no object.
func (h *historyIndex) listDisruptions(d *discrepancy) (disruptions []history.AppliedAction) {
	for _, applied := range h.AppliedActions {
		if applied.Action.Do == schedule.Disrupt && (d.object == nil || d.object.getRoot().key == applied.Action.Target.Key()) {
			disruptions = append(disruptions, applied)
		}
	}
	return disruptions
}

// followsFailedTask reports whether a disruption failed a task of d's root: a Job, or a Pod that is not meant to
// restart and whose failure the root's status reports. An operator need not retry a task.
func followsFailedTask(e *Evidence, d *discrepancy) bool {
	run := e.getRun()
	return slices.ContainsFunc(run.listDisruptions(d), func(applied history.AppliedAction) bool {
		target := applied.Action.Target.Key()
		pod := run.getDisruptedPod(applied)
		if pod == nil {
			return slices.ContainsFunc(run.records, func(record *objectRecord) bool {
				return record.descendsFrom(target) && getJobFailureReason(record) != ""
			})
		}
		isTask := jsonvalue.Get[string](pod.latest.Object, "spec", "restartPolicy") != string(corev1.RestartPolicyAlways)
		return isTask && (pod.deleteStep == applied.Step || getPodPhase(pod.latest) == corev1.PodFailed) && reportsNewFailure(run.getStateBefore(applied.Step)[target], run.End[target])
	})
}

var failurePattern = regexp.MustCompile(`(?i)fail|error|evict`)

// reportsNewFailure reports whether after has finished, or has a value in its status that names a failure and that
// before lacks. Both may be nil.
func reportsNewFailure(before, after api.Object) bool {
	return isFinished(after) || slices.ContainsFunc(history.FlattenObject(before).Diff(history.FlattenObject(after)), func(d history.Difference) bool {
		return hasPathPrefix(d.Path, "status") && failurePattern.MatchString(fmt.Sprint(d.New))
	})
}

// getJobFailureReason returns "" unless record is a Job that has failed.
func getJobFailureReason(record *objectRecord) string {
	if record.key.Group != batchv1.GroupName || !slices.Contains(listTrueConditions(record.latest), string(batchv1.JobFailed)) {
		return ""
	}
	reason, _ := history.FlattenObject(record.latest)["status.conditions[Failed].reason"].(string)
	return cmp.Or(reason, string(batchv1.JobFailed))
}

// dependsOnFailureTiming reports whether d results from which Pod or Job a failure hit, or from whether the operator
// observed a failure that healed. No operator controls either.
func dependsOnFailureTiming(e *Evidence, d *discrepancy) bool {
	run, reference, root := e.getRun(), e.References[0].getIndex(), d.object.getRoot().key
	disruptions := run.listDisruptions(d)
	disruptsJob := slices.ContainsFunc(disruptions, func(applied history.AppliedAction) bool { return applied.Action.Mode.AppliesToJob() })
	if !maps.Equal(run.countJobFailures(root, disruptsJob), reference.countJobFailures(root, disruptsJob)) {
		return true
	}
	if d.class&(endStateDifference|timingDifference) == 0 || !slices.ContainsFunc(disruptions, func(applied history.AppliedAction) bool { return run.getDisruptedPod(applied) != nil }) {
		return false
	}
	if hasPathPrefix(d.path, "status") && run.countRestarts(root) != reference.countRestarts(root) {
		return true
	}
	// A field in which the reference differs from a fresh install records the past.
	install := e.runFinalInstall()
	getValue := func(h *historyIndex) any { return h.getSnapshot()[d.object.getGroup()].getValue(d.path) }
	return install != nil && getValue(install) != getValue(reference)
}

// jobOrigin identifies a Job across runs.
type jobOrigin struct {
	group    objectGroup
	actionID int
}

// countJobFailures counts the failed Pods of each Job of root. Unless includeAll is true, it omits the Jobs that
// did not exceed their deadline.
func (h *historyIndex) countJobFailures(root api.Key, includeAll bool) map[jobOrigin]int64 {
	counts := map[jobOrigin]int64{}
	for _, record := range h.records {
		if record.key.Group != batchv1.GroupName || !record.descendsFrom(root) {
			continue
		}
		reason := getJobFailureReason(record)
		count := jsonvalue.Get[int64](record.latest.Object, "status", "failed")
		if reason == batchv1.JobReasonDeadlineExceeded || includeAll && (count > 0 || reason != "") {
			counts[jobOrigin{record.getGroup(), h.Steps[record.createStep].Action}] = count
		}
	}
	return counts
}

func (h *historyIndex) countRestarts(root api.Key) (count int64) {
	for _, pod := range h.listPods(h.End, root) {
		for _, status := range listContainerStatuses(pod) {
			count += jsonvalue.Get[int64](status, "restartCount")
		}
	}
	return count
}

// concernsUnstartablePod reports whether the run and its comparison both have a Pod that waits for a missing
// ConfigMap or Secret, and differ in how many Pods started earlier and are still running.
func concernsUnstartablePod(e *Evidence, d *discrepancy) bool {
	run, root := e.getRun(), d.object.getRoot().key
	if run.countPods(run.End, root, isWaitingPod) == 0 {
		return false
	}
	comparisons := e.listReferences(Interleaved)
	if d.class&(staleState|unrepairedDrift) != 0 {
		comparisons = []*historyIndex{e.runInstall(listInstallActions(e.Run, len(e.Run.AppliedActions)), 0)}
	}
	return slices.ContainsFunc(comparisons, func(other *historyIndex) bool {
		return other != nil && other.countPods(other.End, root, isWaitingPod) > 0 && other.countPods(other.End, root, isRunningPod) != run.countPods(run.End, root, isRunningPod)
	})
}
