package builtin

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

func getDesiredReplicas(replicaSet *object) int32 {
	return ptr.Deref(decodeAs[appsv1.ReplicaSet](replicaSet).Spec.Replicas, 1)
}

func (c *Controllers) syncReplicaSet(o *object) error {
	set := decodeAs[appsv1.ReplicaSet](o)
	pods, err := c.claimPods(o, set.Spec.Selector)
	if err != nil || c.currentSync.hasWritten {
		return err
	}
	var writeErr error
	var reason string
	switch missing := int(getDesiredReplicas(o)) - len(pods.active); {
	case o.terminating:
	case missing > 0:
		writeErr, reason = c.createObject(podKind, o.key.Namespace, newPod(o, &set.Spec.Template)), "FailedCreate"
	case missing < 0:
		writeErr, reason = c.deleteObject(pods.selectPodToDelete(), metav1.DeleteOptions{}), "FailedDelete"
	}
	if c.currentSync.hasWritten {
		return writeErr
	}

	updated := *set
	status := &updated.Status
	status.ObservedGeneration, status.Replicas = set.Generation, int32(len(pods.active))
	status.FullyLabeledReplicas, status.TerminatingReplicas = pods.countActiveWithLabels(set.Spec.Template.Labels), new(int32(len(pods.terminating)))
	status.ReadyReplicas, status.AvailableReplicas = int32(len(pods.ready)), c.countAvailable(pods.ready, set.Spec.MinReadySeconds)
	status.Conditions = slices.Clone(status.Conditions)
	if writeErr == nil {
		status.Conditions = slices.DeleteFunc(status.Conditions, isReplicaFailure)
	} else if failure := findOrAppend(&status.Conditions, isReplicaFailure); failure.Type == "" {
		// Keep the first message: each contains a different generated Pod name, and would cause a write.
		*failure = appsv1.ReplicaSetCondition{
			Type: appsv1.ReplicaSetReplicaFailure, Status: corev1.ConditionTrue, Reason: reason, Message: writeErr.Error(), LastTransitionTime: nowInSeconds(),
		}
	}
	return cmp.Or(updateStatusIfChanged(c, o, &updated, &set.Status, status), writeErr)
}

func (c *Controllers) countAvailable(readyPods []*object, minReadySeconds int32) int32 {
	if minReadySeconds == 0 {
		return int32(len(readyPods))
	}
	return countObjects(readyPods, c.newAvailabilityCheck(minReadySeconds))
}

func isReplicaFailure(c appsv1.ReplicaSetCondition) bool {
	return c.Type == appsv1.ReplicaSetReplicaFailure
}
