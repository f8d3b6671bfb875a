package builtin

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// The reasons of the Progressing condition that later syncs read.
const (
	reasonRolledOut = "NewReplicaSetAvailable"
	reasonTimedOut  = "ProgressDeadlineExceeded"
	reasonPaused    = "DeploymentPaused"
)

// computeStatus returns a copy of the Deployment's status with current replica counts.
func (d *deploymentSync) computeStatus() *appsv1.DeploymentStatus {
	old := &d.deployment.Status
	status := &appsv1.DeploymentStatus{
		ObservedGeneration: d.deployment.Generation, CollisionCount: old.CollisionCount, Conditions: slices.Clone(old.Conditions),
		TerminatingReplicas: new(int32),
	}
	for _, o := range d.allReplicaSets {
		set := &decodeAs[appsv1.ReplicaSet](o).Status
		status.Replicas += set.Replicas
		status.ReadyReplicas += set.ReadyReplicas
		status.AvailableReplicas += set.AvailableReplicas
		*status.TerminatingReplicas += ptr.Deref(set.TerminatingReplicas, 0)
		if o == d.newReplicaSet {
			status.UpdatedReplicas = set.Replicas
		}
	}
	status.UnavailableReplicas = max(sumReplicas(d.allReplicaSets)-status.AvailableReplicas, 0)
	return status
}

func (d *deploymentSync) isComplete(status *appsv1.DeploymentStatus) bool {
	return d.newReplicaSet != nil && status.Replicas == d.replicas && status.UpdatedReplicas == d.replicas && status.AvailableReplicas == d.replicas
}

func (d *deploymentSync) syncStatus(writeErr error) error {
	updated, status := *d.deployment, d.computeStatus()
	if status.AvailableReplicas >= d.replicas-d.maxUnavailable {
		setDeploymentCondition(status, appsv1.DeploymentAvailable, corev1.ConditionTrue, "MinimumReplicasAvailable", "Deployment has minimum availability.")
	} else {
		setDeploymentCondition(status, appsv1.DeploymentAvailable, corev1.ConditionFalse, "MinimumReplicasUnavailable", "Deployment does not have minimum availability.")
	}
	hasNewRevision := d.newReplicaSet != nil && parseIntAnnotation(updated.Annotations, revisionAnnotation) != getReplicaSetRevision(d.newReplicaSet)
	if !d.owner.terminating {
		d.setProgressingCondition(status, hasNewRevision, writeErr)
		d.setReplicaFailureCondition(status)
	}
	updated.Status = *status
	if hasNewRevision {
		// Write through the status subresource, because an annotation change otherwise increments the generation.
		updated.Annotations = withEntry(updated.Annotations, revisionAnnotation, strconv.Itoa(getReplicaSetRevision(d.newReplicaSet)))
		return d.updateStatus(d.owner, &updated)
	}
	return updateStatusIfChanged(d.Controllers, d.owner, &updated, &d.deployment.Status, status)
}

func (d *deploymentSync) setProgressingCondition(status *appsv1.DeploymentStatus, hasNewRevision bool, writeErr error) {
	deadline := ptr.Deref(d.deployment.Spec.ProgressDeadlineSeconds, math.MaxInt32)
	if deadline == math.MaxInt32 {
		status.Conditions = slices.DeleteFunc(status.Conditions, matchConditionType(appsv1.DeploymentProgressing))
		return
	}
	subject := fmt.Sprintf("Deployment %q", d.owner.key.Name)
	if d.newReplicaSet != nil {
		subject = fmt.Sprintf("ReplicaSet %q", d.newReplicaSet.key.Name)
	}
	set := func(value corev1.ConditionStatus, reason, message string) *appsv1.DeploymentCondition {
		return setDeploymentCondition(status, appsv1.DeploymentProgressing, value, reason, message)
	}
	current := ptr.Deref(findItem(status.Conditions, matchConditionType(appsv1.DeploymentProgressing)), appsv1.DeploymentCondition{})
	switch {
	case d.deployment.Spec.Paused:
		if current.Reason != reasonTimedOut {
			set(corev1.ConditionUnknown, reasonPaused, "Deployment is paused")
		}
	case d.newReplicaSet == nil && writeErr != nil:
		set(corev1.ConditionFalse, "ReplicaSetCreateError", "Failed to create new replica set: "+writeErr.Error())
	case d.isComplete(status):
		set(corev1.ConditionTrue, reasonRolledOut, subject+" has successfully progressed.")
	case hasNewRevision || current.Type == "":
		set(corev1.ConditionTrue, "NewReplicaSetCreated", "Created "+subject)
	case current.Reason == reasonRolledOut && status.Replicas == status.UpdatedReplicas:
		// Scaling and Pod replacement do not start a rollout.
	case hasProgressed(&d.deployment.Status, status):
		set(corev1.ConditionTrue, "ReplicaSetUpdated", subject+" is progressing.").LastUpdateTime = nowInSeconds()
	case current.Reason == reasonPaused:
		set(corev1.ConditionUnknown, "DeploymentResumed", "Deployment is resumed")
	case current.Reason != reasonRolledOut && current.Reason != reasonTimedOut && d.checkDeadline(current.LastUpdateTime.Add(secondsToDuration(deadline))):
		set(corev1.ConditionFalse, reasonTimedOut, subject+" has timed out progressing.")
	}
}

func hasProgressed(old, status *appsv1.DeploymentStatus) bool {
	return status.UpdatedReplicas > old.UpdatedReplicas || status.Replicas-status.UpdatedReplicas < old.Replicas-old.UpdatedReplicas ||
		status.ReadyReplicas > old.ReadyReplicas || status.AvailableReplicas > old.AvailableReplicas
}

// setReplicaFailureCondition copies the ReplicaFailure condition of the newest ReplicaSet that has one.
func (d *deploymentSync) setReplicaFailureCondition(status *appsv1.DeploymentStatus) {
	for _, o := range slices.Backward(d.allReplicaSets) {
		if failure := findItem(decodeAs[appsv1.ReplicaSet](o).Status.Conditions, isReplicaFailure); failure != nil {
			setDeploymentCondition(status, appsv1.DeploymentReplicaFailure, failure.Status, failure.Reason, failure.Message)
			return
		}
	}
	status.Conditions = slices.DeleteFunc(status.Conditions, matchConditionType(appsv1.DeploymentReplicaFailure))
}

func matchConditionType(kind appsv1.DeploymentConditionType) func(appsv1.DeploymentCondition) bool {
	return func(c appsv1.DeploymentCondition) bool { return c.Type == kind }
}

func setDeploymentCondition(status *appsv1.DeploymentStatus, kind appsv1.DeploymentConditionType, value corev1.ConditionStatus, reason, message string) *appsv1.DeploymentCondition {
	c := findOrAppend(&status.Conditions, matchConditionType(kind))
	if c.Status != value {
		c.LastTransitionTime = nowInSeconds()
	}
	if c.Status != value || c.Reason != reason || c.Message != message {
		c.Type, c.Status, c.Reason, c.Message, c.LastUpdateTime = kind, value, reason, message, nowInSeconds()
	}
	return c
}
