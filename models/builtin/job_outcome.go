package builtin

import (
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// decideOutcome adds the FailureTarget or SuccessCriteriaMet condition if due, and reports whether it did.
func (j *jobSync) decideOutcome() bool {
	if j.findOutcomeCondition() != nil {
		return false
	}
	if reason, message := j.getFailureReason(); reason != "" {
		j.setCondition(batchv1.JobFailureTarget, corev1.ConditionTrue, reason, message)
	} else if reason, message := j.getSuccessReason(); reason != "" {
		j.setCondition(batchv1.JobSuccessCriteriaMet, corev1.ConditionTrue, reason, message)
	}
	return j.findOutcomeCondition() != nil
}

func (j *jobSync) getFailureReason() (reason, message string) {
	for _, pod := range j.pods.uncounted {
		if j.hasFailed(pod) && j.getFailureAction(pod) == batchv1.PodFailurePolicyActionFailJob {
			return batchv1.JobReasonPodFailurePolicy,
				fmt.Sprintf("Pod %s/%s failed matching FailJob rule at index %d", pod.key.Namespace, pod.key.Name, j.findFailureRule(pod))
		}
	}
	var restarts int32
	for _, pod := range j.pods.restarted {
		restarts += countRestarts(pod)
	}
	limit, deadline, start := ptr.Deref(j.spec.BackoffLimit, 6), j.spec.ActiveDeadlineSeconds, j.status.StartTime
	switch {
	case j.countFailed() > limit || restarts >= max(limit, 1):
		return batchv1.JobReasonBackoffLimitExceeded, "Job has reached the specified backoff limit"
	case deadline != nil && start != nil && !j.isSuspended() && j.checkDeadline(start.Add(secondsToDuration(*deadline))):
		return batchv1.JobReasonDeadlineExceeded, "Job was active longer than specified deadline"
	case j.spec.MaxFailedIndexes != nil && len(j.failedIndexes) > int(*j.spec.MaxFailedIndexes):
		return batchv1.JobReasonMaxFailedIndexesExceeded, "Job has exceeded the specified maximal number of failed indexes"
	case len(j.failedIndexes) > 0 && len(j.failedIndexes)+len(j.completedIndexes) >= j.getCompletions():
		return batchv1.JobReasonFailedIndexes, "Job has failed indexes"
	}
	return "", ""
}

func (j *jobSync) getSuccessReason() (reason, message string) {
	for i, rule := range ptr.Deref(j.spec.SuccessPolicy, batchv1.SuccessPolicy{}).Rules {
		actual, required := len(j.completedIndexes), j.getCompletions()
		if rule.SucceededIndexes != nil {
			named := parseIndexes(*rule.SucceededIndexes, j.getCompletions())
			actual, required = len(named.Intersection(j.completedIndexes)), len(named)
		}
		if actual > 0 && actual >= int(ptr.Deref(rule.SucceededCount, int32(required))) {
			return batchv1.JobReasonSuccessPolicy, fmt.Sprintf("Matched rules at index %d", i)
		}
	}
	if len(j.pods.active) == 0 && j.countSucceeded() >= ptr.Deref(j.spec.Completions, 1) {
		return batchv1.JobReasonCompletionsReached, "Reached expected number of succeeded pods"
	}
	return "", ""
}

// shouldFailIndex reports whether the failure of pod marks its index as failed.
func (j *jobSync) shouldFailIndex(pod *object) bool {
	limit, index := j.spec.BackoffLimitPerIndex, getCompletionIndex(pod)
	return limit != nil && j.isIndexPending(index) && (j.getFailureAction(pod) == batchv1.PodFailurePolicyActionFailIndex || j.countIndexFailures(index) > *limit)
}

// countIndexFailures counts the failed Pods of an index that still exist.
func (j *jobSync) countIndexFailures(index int) int32 {
	return countObjects(j.listFailedPods(), func(pod *object) bool {
		return getCompletionIndex(pod) == index && j.getFailureAction(pod) != batchv1.PodFailurePolicyActionIgnore
	})
}

// getFailureAction returns the podFailurePolicy action for a failed Pod.
func (j *jobSync) getFailureAction(pod *object) batchv1.PodFailurePolicyAction {
	if i := j.findFailureRule(pod); i >= 0 {
		return j.spec.PodFailurePolicy.Rules[i].Action
	}
	return batchv1.PodFailurePolicyActionCount
}

func (j *jobSync) findFailureRule(pod *object) int {
	status := &decodeAs[corev1.Pod](pod).Status
	return slices.IndexFunc(ptr.Deref(j.spec.PodFailurePolicy, batchv1.PodFailurePolicy{}).Rules, func(rule batchv1.PodFailurePolicyRule) bool {
		if codes := rule.OnExitCodes; codes != nil {
			return slices.ContainsFunc(status.ContainerStatuses, func(container corev1.ContainerStatus) bool {
				end := container.State.Terminated
				return end != nil && end.ExitCode != 0 && ptr.Deref(codes.ContainerName, container.Name) == container.Name &&
					slices.Contains(codes.Values, end.ExitCode) == (codes.Operator == batchv1.PodFailurePolicyOnExitCodesOpIn)
			})
		}
		return slices.ContainsFunc(rule.OnPodConditions, func(pattern batchv1.PodFailurePolicyOnPodConditionsPattern) bool {
			return getPodCondition(status, pattern.Type).Status == pattern.Status
		})
	})
}
