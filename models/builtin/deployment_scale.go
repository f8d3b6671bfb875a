package builtin

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
)

func hasReplicas(set *object) bool { return getDesiredReplicas(set) > 0 }

func sumReplicas(sets []*object) (n int32) {
	for _, set := range sets {
		n += getDesiredReplicas(set)
	}
	return n
}

// countAvailableReplicas excludes the Pods that the ReplicaSet is about to delete.
func countAvailableReplicas(set *object) int32 {
	return min(decodeAs[appsv1.ReplicaSet](set).Status.AvailableReplicas, getDesiredReplicas(set))
}

func (d *deploymentSync) scaleReplicaSet(set *object, replicas int32) error {
	actual, desired := decodeAs[appsv1.ReplicaSet](set).Annotations, d.buildReplicaAnnotations()
	if replicas == getDesiredReplicas(set) && actual[desiredReplicasAnnotation] == desired[desiredReplicasAnnotation] && actual[maxReplicasAnnotation] == desired[maxReplicasAnnotation] {
		return nil
	}
	return d.patchObject(set, jsonObject{"annotations": desired}, jsonObject{"spec": jsonObject{"replicas": replicas}})
}

// rolloutRecreate scales up the new ReplicaSet only after all old Pods have terminated.
func (d *deploymentSync) rolloutRecreate() error {
	if active := filterObjects(d.oldReplicaSets, hasReplicas); len(active) > 0 {
		return d.scaleReplicaSet(active[0], 0)
	}
	for _, set := range d.oldReplicaSets {
		if slices.ContainsFunc(d.listDependents(set), func(o *object) bool { return o.key.GroupKind() == podKind && !isFinished(o) }) {
			return nil
		}
	}
	if d.newReplicaSet == nil {
		return d.createNewReplicaSet(d.replicas)
	}
	return d.scaleReplicaSet(d.newReplicaSet, d.replicas)
}

// rolloutRolling scales up the new ReplicaSet within maxSurge, or else an old one down within maxUnavailable.
func (d *deploymentSync) rolloutRolling() error {
	surgeCapacity := d.replicas + d.maxSurge
	for _, set := range d.allReplicaSets {
		// Pods count against maxSurge until their ReplicaSet has deleted them.
		surgeCapacity = max(surgeCapacity-max(getDesiredReplicas(set), decodeAs[appsv1.ReplicaSet](set).Status.Replicas), 0)
	}
	if d.newReplicaSet == nil {
		return d.createNewReplicaSet(min(surgeCapacity, d.replicas))
	}
	if replicas := min(getDesiredReplicas(d.newReplicaSet)+surgeCapacity, d.replicas); replicas != getDesiredReplicas(d.newReplicaSet) {
		return d.scaleReplicaSet(d.newReplicaSet, replicas)
	}
	minAvailable, active := d.replicas-d.maxUnavailable, filterObjects(d.oldReplicaSets, hasReplicas)
	maxScaleDown := sumReplicas(active) + countAvailableReplicas(d.newReplicaSet) - minAvailable
	if maxScaleDown <= 0 {
		return nil
	}
	// Scale down unavailable Pods first, which does not reduce availability.
	for _, set := range active {
		if unavailableCount := getDesiredReplicas(set) - countAvailableReplicas(set); unavailableCount > 0 {
			return d.scaleReplicaSet(set, getDesiredReplicas(set)-min(unavailableCount, maxScaleDown))
		}
	}
	if len(active) == 0 {
		return nil
	}
	return d.scaleReplicaSet(active[0], max(getDesiredReplicas(active[0])-maxScaleDown, 0))
}

// wasScaled reports whether spec.replicas has changed since the ReplicaSets were last scaled.
func (d *deploymentSync) wasScaled() bool {
	return slices.ContainsFunc(d.allReplicaSets, func(set *object) bool {
		desired, ok := decodeAs[appsv1.ReplicaSet](set).Annotations[desiredReplicasAnnotation]
		return ok && hasReplicas(set) && desired != strconv.Itoa(int(d.replicas))
	})
}

func (d *deploymentSync) scaleWithoutRollout() error {
	switch active := filterObjects(d.allReplicaSets, hasReplicas); {
	case len(d.allReplicaSets) == 0:
		return nil
	case len(active) == 0:
		return d.scaleReplicaSet(cmp.Or(d.newReplicaSet, d.allReplicaSets[len(d.allReplicaSets)-1]), d.replicas)
	case len(active) == 1:
		return d.scaleReplicaSet(active[0], d.replicas)
	case d.isSaturated() || d.usesRecreateStrategy():
		return d.scaleReplicaSet(filterObjects(d.oldReplicaSets, hasReplicas)[0], 0)
	default:
		return d.scaleProportionally(active)
	}
}

func (d *deploymentSync) isSaturated() bool {
	return d.newReplicaSet != nil && getDesiredReplicas(d.newReplicaSet) == d.replicas && countAvailableReplicas(d.newReplicaSet) == d.replicas &&
		parseIntAnnotation(decodeAs[appsv1.ReplicaSet](d.newReplicaSet).Annotations, desiredReplicasAnnotation) == int(d.replicas)
}

// scaleProportionally distributes a change of spec.replicas over sets. The largest gets the rounding
// remainder.
func (d *deploymentSync) scaleProportionally(sets []*object) error {
	var allowed int32
	if d.replicas > 0 {
		allowed = d.replicas + d.maxSurge
	}
	total := sumReplicas(sets)
	remaining := allowed - total
	if remaining > 0 {
		slices.Reverse(sets)
	}
	slices.SortStableFunc(sets, func(a, b *object) int { return cmp.Compare(getDesiredReplicas(b), getDesiredReplicas(a)) })
	sizes := make([]int32, len(sets))
	for i, set := range sets {
		before := cmp.Or(parseIntAnnotation(decodeAs[appsv1.ReplicaSet](set).Annotations, maxReplicasAnnotation), int(total))
		change := int32(math.Round(float64(getDesiredReplicas(set))*float64(allowed)/float64(before))) - getDesiredReplicas(set)
		switch {
		case remaining == 0:
			change = 0
		case allowed > total:
			change = min(change, remaining)
		default:
			change = max(change, remaining)
		}
		sizes[i], remaining = getDesiredReplicas(set)+change, remaining-change
	}
	sizes[0] = max(sizes[0]+remaining, 0)
	for i, set := range sets {
		if err := d.scaleReplicaSet(set, sizes[i]); err != nil {
			return err
		}
	}
	return nil
}
