package builtin

import (
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
)

// A finished Pod is counted exactly once, with the three writes of the real Job controller: add its UID to
// uncountedTerminatedPods, remove its finalizer, then move it from that list to the counter.

func hasTrackingFinalizer(pod *object) bool { return pod.hasFinalizer(batchv1.JobTrackingFinalizer) }

// isOrphanedJobPod reports whether o is a Pod with the tracking finalizer that no Job controls.
func (c *Controllers) isOrphanedJobPod(o *object) bool {
	return hasTrackingFinalizer(o) && o.key.GroupKind() == podKind && c.findController(o, jobKind) == nil
}

func (c *Controllers) removeTrackingFinalizers(pods ...*object) error {
	for _, pod := range filterObjects(pods, hasTrackingFinalizer) {
		if err := c.removeFinalizer(pod, batchv1.JobTrackingFinalizer); err != nil {
			return err
		}
	}
	return nil
}

func (j *jobSync) replacesOnlyFailedPods() bool {
	return ptr.Deref(j.spec.PodReplacementPolicy, "") == batchv1.Failed
}

func hasSucceeded(pod *object) bool { return pod.phase == corev1.PodSucceeded }

func (j *jobSync) hasFailed(pod *object) bool {
	return pod.phase == corev1.PodFailed || isTerminatingPod(pod) && !j.replacesOnlyFailedPods()
}

func (j *jobSync) listFailedPods() []*object {
	return filterObjects(slices.Concat(j.pods.failed, j.pods.terminating), j.hasFailed)
}

// isRecorded reports whether the status accounts for pod, so that its finalizer can be removed.
func (j *jobSync) isRecorded(pod *object) bool {
	uncounted := ptr.Deref(j.status.UncountedTerminatedPods, batchv1.UncountedTerminatedPods{})
	switch {
	case slices.Contains(uncounted.Succeeded, pod.uid) || slices.Contains(uncounted.Failed, pod.uid):
		return true
	case hasSucceeded(pod):
		return j.isIndexed() && !j.isIndexPending(getCompletionIndex(pod))
	}
	return j.hasFailed(pod) && j.getFailureAction(pod) == batchv1.PodFailurePolicyActionIgnore
}

// recordFinishedPods adds uncountedTerminatedPods to the counters, and refills it with the Pods that have
// finished since. It reports whether there are such Pods.
func (j *jobSync) recordFinishedPods() (hasNewResults bool) {
	status, uncounted := j.status, &batchv1.UncountedTerminatedPods{}
	if released := status.UncountedTerminatedPods; released != nil {
		status.Succeeded += int32(len(released.Succeeded))
		status.Failed += int32(len(released.Failed))
	}
	status.UncountedTerminatedPods = uncounted
	for _, pod := range j.pods.uncounted {
		switch {
		case hasSucceeded(pod) && j.isIndexed():
			j.completedIndexes.Insert(getCompletionIndex(pod))
			j.failedIndexes.Delete(getCompletionIndex(pod))
		case hasSucceeded(pod):
			uncounted.Succeeded = append(uncounted.Succeeded, pod.uid)
		case j.hasFailed(pod):
			uncounted.Failed = append(uncounted.Failed, pod.uid)
			if j.shouldFailIndex(pod) {
				j.failedIndexes.Insert(getCompletionIndex(pod))
			}
		default:
			continue
		}
		hasNewResults = true
	}
	if j.isIndexed() {
		status.Succeeded, status.CompletedIndexes = int32(len(j.completedIndexes)), formatIndexes(j.completedIndexes)
	}
	if j.spec.BackoffLimitPerIndex != nil {
		status.FailedIndexes = ptr.To(formatIndexes(j.failedIndexes))
	}
	return hasNewResults
}

func (j *jobSync) countSucceeded() int32 {
	return j.status.Succeeded + int32(len(j.status.UncountedTerminatedPods.Succeeded))
}

func (j *jobSync) countFailed() int32 {
	return j.status.Failed + int32(len(j.status.UncountedTerminatedPods.Failed))
}

func (j *jobSync) isIndexed() bool {
	return ptr.Deref(j.spec.CompletionMode, "") == batchv1.IndexedCompletion
}

func (j *jobSync) getCompletions() int { return int(ptr.Deref(j.spec.Completions, 0)) }

// isIndexPending reports whether index is in range, and has neither completed nor failed.
func (j *jobSync) isIndexPending(index int) bool {
	return 0 <= index && index < j.getCompletions() && !j.completedIndexes.Has(index) && !j.failedIndexes.Has(index)
}

// getCompletionIndex returns -1 for a Pod without an index.
func getCompletionIndex(pod *object) int {
	index, err := strconv.Atoi(decodeAs[corev1.Pod](pod).Annotations[batchv1.JobCompletionIndexAnnotation])
	if err != nil {
		return -1
	}
	return index
}

func (j *jobSync) loadIndexes() {
	j.completedIndexes = parseIndexes(j.status.CompletedIndexes, j.getCompletions())
	j.failedIndexes = parseIndexes(ptr.Deref(j.status.FailedIndexes, ""), j.getCompletions())
}

// parseIndexes parses text such as "1,3-5", and drops indexes >= end.
func parseIndexes(text string, end int) sets.Set[int] {
	indexes := sets.New[int]()
	for interval := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(interval, "-")
		if !isRange {
			to = from
		}
		first, errFirst := strconv.Atoi(from)
		last, errLast := strconv.Atoi(to)
		for i := first; errFirst == nil && errLast == nil && i <= min(last, end-1); i++ {
			indexes.Insert(i)
		}
	}
	return indexes
}

func formatIndexes(indexes sets.Set[int]) string {
	var intervals []string
	for sorted := sets.List(indexes); len(sorted) > 0; {
		n := 1
		for n < len(sorted) && sorted[n] == sorted[0]+n {
			n++
		}
		interval := strconv.Itoa(sorted[0])
		switch {
		case n == 2:
			interval += "," + strconv.Itoa(sorted[1])
		case n > 2:
			interval += "-" + strconv.Itoa(sorted[n-1])
		}
		intervals, sorted = append(intervals, interval), sorted[n:]
	}
	return strings.Join(intervals, ",")
}
