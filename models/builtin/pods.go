package builtin

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
)

// isBound is called for every version of every Pod, so it avoids decodeAs.
func isBound(pod *object) bool {
	return jsonvalue.Get[string](pod.raw.Object, "spec", "nodeName") != ""
}

func getPodIP(pod *object) string { return jsonvalue.Get[string](pod.raw.Object, "status", "podIP") }

func isFinished(pod *object) bool {
	return pod.phase == corev1.PodSucceeded || pod.phase == corev1.PodFailed
}

func isActive(pod *object) bool { return !pod.terminating && !isFinished(pod) }

func isReady(pod *object) bool {
	return pod.phase == corev1.PodRunning && getPodCondition(&decodeAs[corev1.Pod](pod).Status, corev1.PodReady).Status == corev1.ConditionTrue
}

// newAvailabilityCheck returns a predicate for Pods that have been ready for minReadySeconds.
func (c *Controllers) newAvailabilityCheck(minReadySeconds int32) func(*object) bool {
	return func(pod *object) bool {
		return isReady(pod) && (minReadySeconds == 0 ||
			c.checkDeadline(getPodCondition(&decodeAs[corev1.Pod](pod).Status, corev1.PodReady).LastTransitionTime.Add(secondsToDuration(minReadySeconds))))
	}
}

// getDeletionRequestTime subtracts the grace period from the deletionTimestamp of a terminating Pod.
func getDeletionRequestTime(pod *corev1.Pod) time.Time {
	return pod.DeletionTimestamp.Add(-secondsToDuration(ptr.Deref(pod.DeletionGracePeriodSeconds, 0)))
}

// getPodCondition returns the zero value for a missing condition.
func getPodCondition(status *corev1.PodStatus, kind corev1.PodConditionType) corev1.PodCondition {
	return ptr.Deref(findItem(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind }), corev1.PodCondition{})
}

func setPodCondition(status *corev1.PodStatus, desired corev1.PodCondition) {
	actual := findOrAppend(&status.Conditions, func(c corev1.PodCondition) bool { return c.Type == desired.Type })
	if desired.LastTransitionTime = actual.LastTransitionTime; actual.Status != desired.Status {
		desired.LastTransitionTime = nowInSeconds()
	}
	*actual = desired
}

func (c *Controllers) getConfiguredOutcome(o *object) PodFate {
	if c.options.Pod == nil {
		return Default
	}
	return c.options.Pod(decodeAs[corev1.Pod](o))
}

func (c *Controllers) getPodOutcome(o *object) PodFate {
	if outcome := c.getConfiguredOutcome(o); outcome != Default {
		return outcome
	}
	if belongsToJob(o) {
		return Succeed
	}
	return Ready
}

func belongsToJob(pod *object) bool {
	ref, _ := pod.getControllerRef()
	return ref.kind == jobKind
}

// newPod returns a Pod that controller owns, built from a deep copy of template.
func newPod(controller *object, template *corev1.PodTemplateSpec) *corev1.Pod {
	template = template.DeepCopy()
	return &corev1.Pod{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		GenerateName: controller.key.Name + "-", OwnerReferences: []metav1.OwnerReference{newControllerRef(controller)},
		Labels: template.Labels, Annotations: template.Annotations, Finalizers: template.Finalizers,
	}}
}

func countRestarts(pod *object) (count int32) {
	for _, container := range decodeAs[corev1.Pod](pod).Status.ContainerStatuses {
		count += container.RestartCount
	}
	return count
}
