package builtin

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
)

const (
	deploymentPrefix          = "deployment.kubernetes.io/"
	revisionAnnotation        = deploymentPrefix + "revision"
	historyAnnotation         = deploymentPrefix + "revision-history"
	desiredReplicasAnnotation = deploymentPrefix + "desired-replicas"
	maxReplicasAnnotation     = deploymentPrefix + "max-replicas"
)

// deploymentSync is the state of one sync of a Deployment.
type deploymentSync struct {
	*Controllers
	owner      *object
	deployment *appsv1.Deployment
	// newReplicaSet has the Deployment's template, or is nil. The lists are sorted oldest first.
	newReplicaSet                  *object
	allReplicaSets, oldReplicaSets []*object

	replicas, maxSurge, maxUnavailable int32
}

func (c *Controllers) syncDeployment(o *object) error {
	deployment := decodeAs[appsv1.Deployment](o)
	sets, err := c.claimChildren(o, replicaSetKind, deployment.Spec.Selector, nil)
	if err != nil || c.currentSync.hasWritten {
		return err
	}
	d := &deploymentSync{Controllers: c, owner: o, deployment: deployment, allReplicaSets: sets, replicas: ptr.Deref(deployment.Spec.Replicas, 1)}
	d.resolveRollingUpdateLimits()
	for _, set := range sets {
		if d.newReplicaSet == nil && isSameTemplate(decodeAs[appsv1.ReplicaSet](set).Spec.Template, deployment.Spec.Template) {
			d.newReplicaSet = set
		} else {
			d.oldReplicaSets = append(d.oldReplicaSets, set)
		}
	}
	var writeErr error
	if !o.terminating {
		if writeErr = d.syncReplicaSets(); c.currentSync.hasWritten {
			return writeErr
		}
	}
	return cmp.Or(d.syncStatus(writeErr), writeErr)
}

func (d *deploymentSync) usesRecreateStrategy() bool {
	return d.deployment.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType
}

func (d *deploymentSync) resolveRollingUpdateLimits() {
	limits := d.deployment.Spec.Strategy.RollingUpdate
	if limits == nil {
		return
	}
	resolve := func(limit *intstr.IntOrString, roundUp bool) int32 {
		n, _ := intstr.GetScaledValueFromIntOrPercent(limit, int(d.replicas), roundUp) // The server has validated limit.
		return int32(n)
	}
	d.maxSurge, d.maxUnavailable = resolve(limits.MaxSurge, true), resolve(limits.MaxUnavailable, false)
	if d.maxSurge == 0 && d.maxUnavailable == 0 {
		d.maxUnavailable = 1
	}
	d.maxUnavailable = min(d.maxUnavailable, d.replicas)
}

func isSameTemplate(a, b corev1.PodTemplateSpec) bool {
	if !maps.Equal(a.Annotations, b.Annotations) {
		return false // Repeated restarts leave many ReplicaSets that differ only here.
	}
	a.Labels, b.Labels = withEntry(a.Labels, appsv1.DefaultDeploymentUniqueLabelKey, ""), withEntry(b.Labels, appsv1.DefaultDeploymentUniqueLabelKey, "")
	return equality.Semantic.DeepEqual(&a, &b)
}

// syncReplicaSets makes the next change to the ReplicaSets, if one is possible.
func (d *deploymentSync) syncReplicaSets() error {
	if d.newReplicaSet != nil {
		set, minReadySeconds := decodeAs[appsv1.ReplicaSet](d.newReplicaSet), d.deployment.Spec.MinReadySeconds
		if annotations := d.buildAnnotations(set.Annotations); !maps.Equal(annotations, set.Annotations) || set.Spec.MinReadySeconds != minReadySeconds {
			return d.patchObject(d.newReplicaSet, jsonObject{"annotations": annotations}, jsonObject{"spec": jsonObject{"minReadySeconds": minReadySeconds}})
		}
	}
	var err error
	switch {
	case d.deployment.Spec.Paused || d.wasScaled():
		err = d.scaleWithoutRollout()
	case d.usesRecreateStrategy():
		err = d.rolloutRecreate()
	default:
		err = d.rolloutRolling()
	}
	if err != nil || d.currentSync.hasWritten || !d.deployment.Spec.Paused && !d.isComplete(d.computeStatus()) {
		return err
	}
	return d.trimHistory()
}

func parseIntAnnotation(annotations map[string]string, key string) int {
	n, _ := strconv.Atoi(annotations[key]) // A missing annotation is 0.
	return n
}

func getReplicaSetRevision(set *object) int {
	return parseIntAnnotation(decodeAs[appsv1.ReplicaSet](set).Annotations, revisionAnnotation)
}

// buildAnnotations returns current, plus the Deployment's annotations and the highest revision.
func (d *deploymentSync) buildAnnotations(current map[string]string) map[string]string {
	revision := 1
	for _, set := range d.oldReplicaSets {
		revision = max(revision, getReplicaSetRevision(set)+1)
	}
	currentRevision := parseIntAnnotation(current, revisionAnnotation)
	annotations := withEntry(current, revisionAnnotation, strconv.Itoa(max(revision, currentRevision)))
	if 0 < currentRevision && currentRevision < revision {
		annotations[historyAnnotation] = strings.TrimPrefix(current[historyAnnotation]+","+strconv.Itoa(currentRevision), ",")
	}
	for key, value := range d.deployment.Annotations {
		if key != corev1.LastAppliedConfigAnnotation && !strings.HasPrefix(key, deploymentPrefix) {
			annotations[key] = value
		}
	}
	return annotations
}

// buildReplicaAnnotations returns the annotations that record spec.replicas when a ReplicaSet is scaled.
func (d *deploymentSync) buildReplicaAnnotations() map[string]string {
	return map[string]string{desiredReplicasAnnotation: strconv.Itoa(int(d.replicas)), maxReplicasAnnotation: strconv.Itoa(int(d.replicas + d.maxSurge))}
}

func (d *deploymentSync) createNewReplicaSet(size int32) error {
	spec := d.deployment.Spec.DeepCopy()
	hash := computeTemplateHash(&spec.Template, d.deployment.Status.CollisionCount)
	spec.Template.Labels = withEntry(spec.Template.Labels, appsv1.DefaultDeploymentUniqueLabelKey, hash)
	spec.Selector.MatchLabels = withEntry(spec.Selector.MatchLabels, appsv1.DefaultDeploymentUniqueLabelKey, hash)
	name := d.owner.key.Name[:min(len(d.owner.key.Name), validation.DNS1123SubdomainMaxLength-1-len(hash))] + "-" + hash
	if d.isNameHeldByOrphan(replicaSetKind, name) {
		return nil
	}
	err := d.createObject(replicaSetKind, d.owner.key.Namespace, &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{
			Name: name, Labels: spec.Template.Labels, Annotations: d.buildAnnotations(d.buildReplicaAnnotations()),
			OwnerReferences: []metav1.OwnerReference{newControllerRef(d.owner)},
		},
		Spec: appsv1.ReplicaSetSpec{Replicas: &size, MinReadySeconds: spec.MinReadySeconds, Selector: spec.Selector, Template: spec.Template},
	})
	if !apierrors.IsAlreadyExists(err) {
		return err
	}
	updated := *d.deployment
	updated.Status.CollisionCount = ptr.To(ptr.Deref(updated.Status.CollisionCount, 0) + 1)
	return d.updateStatus(d.owner, &updated)
}

// trimHistory deletes the oldest empty ReplicaSet in excess of revisionHistoryLimit.
func (d *deploymentSync) trimHistory() error {
	history := filterObjects(d.oldReplicaSets, func(set *object) bool { return !set.terminating })
	slices.SortStableFunc(history, func(a, b *object) int { return cmp.Compare(getReplicaSetRevision(a), getReplicaSetRevision(b)) })
	excess := len(history) - int(ptr.Deref(d.deployment.Spec.RevisionHistoryLimit, 10))
	for _, o := range history[:max(excess, 0)] {
		if set := decodeAs[appsv1.ReplicaSet](o); getDesiredReplicas(o) == 0 && set.Status.Replicas == 0 && set.Status.ObservedGeneration >= set.Generation {
			return d.deleteObject(o, metav1.DeleteOptions{})
		}
	}
	return nil
}
