package builtin

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/levelcheck/levelcheck/models/api"
)

const (
	// disruptionTime is how long a crashed or unready Pod takes to recover. It is the kubelet's initial back-off.
	disruptionTime = 10 * time.Second
	// maxJobFailures exceeds the default backoffLimit of 6. It lets a Job without an effective limit finish.
	maxJobFailures = 10
)

// jobFailure makes failureCount container exits fail in the next Job that descends from owner.
type jobFailure struct {
	owner        api.Key
	failureCount int
}

// ListRunningPods returns the Pods that have the outcome Ready, are running, and descend from a child of owner
// whose kind is childKind, or any kind if that is empty. The order does not depend on generated names.
func (c *Controllers) ListRunningPods(owner api.Key, childKind string) (keys []api.Key) {
	var paths [][]*object
	for _, pod := range c.store.objectsByKind[podKind] {
		path := c.findOwnerPath(owner, pod)
		if path != nil && (childKind == "" || path[0].key.Kind == childKind) && !pod.terminating && pod.phase == corev1.PodRunning && c.getPodOutcome(pod) == Ready {
			paths = append(paths, path)
		}
	}
	slices.SortFunc(paths, func(a, b []*object) int {
		return slices.CompareFunc(a, b, func(a, b *object) int {
			return cmp.Or(cmp.Compare(getStableName(a), getStableName(b)), compareCreationOrder(a, b))
		})
	})
	for _, path := range paths {
		keys = append(keys, path[len(path)-1].key)
	}
	return keys
}

// getStableName returns the part of o's name that is equal in every run.
func getStableName(o *object) string {
	if ref, _ := o.getControllerRef(); ref.kind == statefulSetKind {
		return o.key.Name // Its generateName is set but unused.
	}
	return cmp.Or(o.raw.GetGenerateName(), o.key.Name)
}

// findOwnerPath returns the chain of objects from a child of owner down to o, or nil if o does not descend from owner.
// It follows each object's controller, or else its first owner.
func (c *Controllers) findOwnerPath(owner api.Key, o *object) (path []*object) {
	for o != nil && len(o.owners) > 0 && !slices.Contains(path, o) {
		path = slices.Insert(path, 0, o)
		ref, isControlled := o.getControllerRef()
		if !isControlled {
			ref = o.owners[0]
		}
		if o = c.store.findOwner(o.key.Namespace, ref); o != nil && o.key == owner {
			return path
		}
	}
	return nil
}

// EvictPod fails a Pod from ListRunningPods as node pressure does. The Pod object remains.
func (c *Controllers) EvictPod(key api.Key) error {
	o := c.startKubeletSync(key)
	updated := *decodeAs[corev1.Pod](o)
	const message = "The node was low on resource: memory."
	updated.Status = corev1.PodStatus{Phase: corev1.PodFailed, Reason: "Evicted", Message: message, StartTime: updated.Status.StartTime, QOSClass: updated.Status.QOSClass}
	setPodCondition(&updated.Status, corev1.PodCondition{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: corev1.PodReasonTerminationByKubelet, Message: message})
	setPodCondition(&updated.Status, corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse, Reason: "PodFailed"})
	return c.updateStatus(o, &updated)
}

// CrashPod makes the containers of a Pod from ListRunningPods exit with code 1. They restart after 10 seconds,
// unless the restartPolicy is Never.
func (c *Controllers) CrashPod(key api.Key) error {
	o := c.startKubeletSync(key)
	pod := decodeAs[corev1.Pod](o)
	state := getContainerState(pod)
	if pod.Spec.RestartPolicy == corev1.RestartPolicyNever {
		state.current = state.newTerminatedState(1)
	} else {
		state, o.runtime.startTime = state.newCrashLoopState(1), c.extendDisruption(disruptionTime)
	}
	return c.syncPodStatus(o, state, false)
}

// FailReadiness makes a Pod from ListRunningPods unready for 10 seconds.
func (c *Controllers) FailReadiness(key api.Key) error {
	o := c.startKubeletSync(key)
	o.runtime.unreadyUntil = c.extendDisruption(disruptionTime)
	return c.syncPodStatus(o, getContainerState(decodeAs[corev1.Pod](o)), false)
}

// GetDisruptionEnd returns the time at which the latest crash, readiness failure or Job failure ends, or the zero time.
func (c *Controllers) GetDisruptionEnd() time.Time { return c.disruptionEnd }

// extendDisruption records a disruption that lasts for duration, and returns its end.
func (c *Controllers) extendDisruption(duration time.Duration) time.Time {
	end := time.Now().Add(duration)
	if end.After(c.disruptionEnd) {
		c.disruptionEnd = end
	}
	return end
}

func (c *Controllers) startKubeletSync(key api.Key) *object {
	c.startSync(queueKey{kubeletID, key})
	c.enqueue(kubeletID, key) // startSync has canceled the Pod's timers.
	return c.store.objects[key]
}

// FailJobPod makes one Pod exit with code 1, in the running or next Job that descends from owner. owner need not exist yet.
func (c *Controllers) FailJobPod(owner api.Key) { c.addJobFailure(jobFailure{owner, 1}) }

// FailJob is FailJobPod for up to 10 exits, so that the Job reaches its backoff limit. Later Jobs are unaffected.
func (c *Controllers) FailJob(owner api.Key) { c.addJobFailure(jobFailure{owner, maxJobFailures}) }

func (c *Controllers) addJobFailure(failure jobFailure) {
	c.jobFailures = append(c.jobFailures, failure)
	for _, pod := range filterObjects(c.store.objectsByKind[podKind], belongsToJob) {
		c.enqueue(kubeletID, pod.key)
	}
}

// findFailingJob returns the Job of pod if pod must fail, and otherwise nil. It first assigns a pending
// jobFailure to that Job.
func (c *Controllers) findFailingJob(pod *object) *object {
	job := c.findController(pod, jobKind)
	if job == nil {
		return nil
	}
	if job.runtime.remainingFailures == 0 {
		i := slices.IndexFunc(c.jobFailures, func(failure jobFailure) bool { return c.findOwnerPath(failure.owner, pod) != nil })
		if i < 0 {
			return nil
		}
		job.runtime.remainingFailures = c.jobFailures[i].failureCount
		c.jobFailures = slices.Delete(c.jobFailures, i, i+1)
	}
	return job
}
