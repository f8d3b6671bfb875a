package builtin

import (
	"slices"
	"strconv"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/storage/names"
	"k8s.io/utils/ptr"
)

// syncPods deletes or creates one Pod, if the Job has too many or too few.
func (j *jobSync) syncPods() error {
	desiredCount := j.countDesiredPods()
	usedIndexes := sets.New[int]()
	if j.isIndexed() {
		for _, pod := range j.pods.active {
			if !j.isIndexPending(getCompletionIndex(pod)) || usedIndexes.Has(getCompletionIndex(pod)) {
				return j.deleteActivePod(pod)
			}
			usedIndexes.Insert(getCompletionIndex(pod))
		}
	}
	if len(j.pods.active) > desiredCount {
		return j.deleteActivePod(j.pods.selectPodToDelete())
	}
	var terminatingPods []*object
	if j.replacesOnlyFailedPods() {
		terminatingPods = j.pods.terminating
	}
	if len(j.pods.active)+len(terminatingPods) >= desiredCount || !j.isBackoffOver() {
		return nil
	}
	pod := newPod(j.owner, &j.spec.Template)
	pod.Finalizers = append(pod.Finalizers, batchv1.JobTrackingFinalizer)
	if !j.isIndexed() {
		return j.createObject(podKind, j.owner.key.Namespace, pod)
	}
	for _, pod := range terminatingPods {
		usedIndexes.Insert(getCompletionIndex(pod))
	}
	for index := range j.getCompletions() {
		if j.isIndexPending(index) && !usedIndexes.Has(index) {
			j.assignIndex(pod, index)
			return j.createObject(podKind, j.owner.key.Namespace, pod)
		}
	}
	return nil
}

func (j *jobSync) countDesiredPods() int {
	parallelism := int(ptr.Deref(j.spec.Parallelism, 1))
	switch {
	case j.findOutcomeCondition() != nil || j.isSuspended():
		return 0
	case j.spec.Completions != nil:
		return max(min(parallelism, j.getCompletions()-int(j.countSucceeded())), 0)
	case j.countSucceeded() > 0:
		// A work queue Job creates no Pod after the first success, and lets the active ones finish.
		return len(j.pods.active)
	}
	return parallelism
}

// deleteActivePod deletes pod, which counts as a failure only if the Job has the FailureTarget condition.
func (j *jobSync) deleteActivePod(pod *object) error {
	if j.findTrueCondition(batchv1.JobFailureTarget) == nil {
		if err := j.removeTrackingFinalizers(pod); err != nil {
			return err
		}
	}
	return j.deleteObject(pod, metav1.DeleteOptions{})
}

func (j *jobSync) isBackoffOver() bool {
	if j.countFailed() == 0 {
		return true
	}
	var latest time.Time
	for _, o := range j.listFailedPods() {
		var finishTime time.Time
		if pod := decodeAs[corev1.Pod](o); o.terminating {
			finishTime = getDeletionRequestTime(pod)
		} else if end := getContainerState(pod).current.Terminated; end != nil {
			finishTime = end.FinishedAt.Time
		}
		if finishTime.After(latest) {
			latest = finishTime
		}
	}
	return j.checkDeadline(latest.Add(computeBackoff(int(j.countFailed()))))
}

func (j *jobSync) assignIndex(pod *corev1.Pod, index int) {
	const key, variable = batchv1.JobCompletionIndexAnnotation, "JOB_COMPLETION_INDEX"
	job, number := j.owner.key.Name, strconv.Itoa(index)
	pod.GenerateName = job[:min(len(job), names.MaxGeneratedNameLength-len(number)-2)] + "-" + number + "-"
	pod.Spec.Hostname = job + "-" + number
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, key, number)
	metav1.SetMetaDataLabel(&pod.ObjectMeta, key, number)
	if j.spec.BackoffLimitPerIndex != nil {
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, batchv1.JobIndexFailureCountAnnotation, strconv.Itoa(int(j.countIndexFailures(index))))
	}
	source := &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.labels['" + key + "']"}}
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			if env := &containers[i].Env; !slices.ContainsFunc(*env, func(v corev1.EnvVar) bool { return v.Name == variable }) {
				*env = append(*env, corev1.EnvVar{Name: variable, ValueFrom: source})
			}
		}
	}
}
