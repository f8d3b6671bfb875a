package builtin

import (
	"cmp"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
)

// jobSync is the state of one sync of a Job.
type jobSync struct {
	*Controllers
	owner *object
	spec  *batchv1.JobSpec
	// status is a copy that the sync modifies.
	status *batchv1.JobStatus
	pods   *podGroup
	// completedIndexes and failedIndexes hold the indexes of an Indexed Job that need no more Pods.
	completedIndexes, failedIndexes sets.Set[int]
}

func (c *Controllers) syncJobOrPod(o *object) error {
	if o.key.GroupKind() == jobKind {
		return c.syncJob(o)
	}
	if c.isOrphanedJobPod(o) {
		return c.removeTrackingFinalizers(o)
	}
	return nil
}

func (c *Controllers) syncJob(o *object) error {
	job := decodeAs[batchv1.Job](o)
	if ptr.Deref(job.Spec.ManagedBy, batchv1.JobControllerName) != batchv1.JobControllerName {
		return nil
	}
	pods, err := c.claimPods(o, job.Spec.Selector)
	if err != nil || c.currentSync.hasWritten {
		return err
	}
	updated := *job
	updated.Status = *job.Status.DeepCopy()
	j := &jobSync{Controllers: c, owner: o, spec: &job.Spec, status: &updated.Status, pods: pods}
	if end := j.findTrueCondition(batchv1.JobComplete, batchv1.JobFailed); end != nil || o.terminating {
		if err := c.removeTrackingFinalizers(pods.tracked...); err != nil || o.terminating {
			return err
		}
		return j.deleteAfterTTL(end)
	}
	j.loadIndexes()
	if err := c.removeTrackingFinalizers(filterObjects(pods.uncounted, j.isRecorded)...); err != nil || c.currentSync.hasWritten {
		return err
	}
	// Persist finished Pods and the outcome before creating or deleting Pods.
	var writeErr error
	if recorded, decided := j.recordFinishedPods(), j.decideOutcome(); !recorded && !decided {
		if writeErr = j.syncPods(); c.currentSync.hasWritten {
			return writeErr
		}
	}
	j.computeStatus()
	return cmp.Or(updateStatusIfChanged(c, o, &updated, &job.Status, j.status), writeErr)
}

// deleteAfterTTL deletes a finished Job once ttlSecondsAfterFinished has elapsed.
func (j *jobSync) deleteAfterTTL(end *batchv1.JobCondition) error {
	if ttl := j.spec.TTLSecondsAfterFinished; ttl == nil || !j.checkDeadline(end.LastTransitionTime.Add(secondsToDuration(*ttl))) {
		return nil
	}
	return j.deleteObject(j.owner, newDeleteOptions(metav1.DeletePropagationForeground))
}

func (j *jobSync) isSuspended() bool { return ptr.Deref(j.spec.Suspend, false) }

// findOutcomeCondition returns the SuccessCriteriaMet or FailureTarget condition, or nil.
func (j *jobSync) findOutcomeCondition() *batchv1.JobCondition {
	return j.findTrueCondition(batchv1.JobSuccessCriteriaMet, batchv1.JobFailureTarget)
}

func (j *jobSync) computeStatus() {
	status, outcome := j.status, j.findOutcomeCondition()
	status.Active, status.Ready = int32(len(j.pods.active)), new(int32(len(j.pods.ready)))
	status.Terminating = new(int32(len(j.pods.terminating)))
	if outcome == nil && j.isSuspended() {
		status.StartTime = nil
		j.setCondition(batchv1.JobSuspended, corev1.ConditionTrue, "JobSuspended", "Job suspended")
		return
	}
	if status.StartTime == nil {
		status.StartTime = ptr.To(nowInSeconds())
	}
	switch {
	case outcome == nil && j.findTrueCondition(batchv1.JobSuspended) != nil:
		j.setCondition(batchv1.JobSuspended, corev1.ConditionFalse, "JobResumed", "Job resumed")
	case outcome == nil || len(j.pods.active)+len(j.pods.terminating)+len(j.pods.tracked) > 0:
	case outcome.Type == batchv1.JobFailureTarget:
		j.setCondition(batchv1.JobFailed, corev1.ConditionTrue, outcome.Reason, outcome.Message)
	default:
		j.setCondition(batchv1.JobComplete, corev1.ConditionTrue, outcome.Reason, outcome.Message)
		status.CompletionTime = ptr.To(nowInSeconds())
	}
}

func isTerminatingPod(pod *object) bool { return pod.terminating && !isFinished(pod) }

// findTrueCondition returns the first true condition whose type is in kinds, or nil.
func (j *jobSync) findTrueCondition(kinds ...batchv1.JobConditionType) *batchv1.JobCondition {
	return findTrueJobCondition(j.status, kinds...)
}

func findTrueJobCondition(status *batchv1.JobStatus, kinds ...batchv1.JobConditionType) *batchv1.JobCondition {
	return findItem(status.Conditions, func(c batchv1.JobCondition) bool {
		return c.Status == corev1.ConditionTrue && slices.Contains(kinds, c.Type)
	})
}

func (j *jobSync) setCondition(kind batchv1.JobConditionType, value corev1.ConditionStatus, reason, message string) {
	if c := findOrAppend(&j.status.Conditions, func(c batchv1.JobCondition) bool { return c.Type == kind }); c.Status != value {
		*c = batchv1.JobCondition{Type: kind, Status: value, Reason: reason, Message: message, LastProbeTime: nowInSeconds(), LastTransitionTime: nowInSeconds()}
	}
}
