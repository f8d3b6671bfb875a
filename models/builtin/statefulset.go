package builtin

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/levelcheck/levelcheck/internal/kubeversion"
)

// statefulSetSync is the state of one sync of a StatefulSet.
type statefulSetSync struct {
	*revisionHistory
	set *appsv1.StatefulSet
	// pods is keyed by ordinal. The desired ordinals are [startOrdinal, endOrdinal).
	pods                     map[int]*object
	startOrdinal, endOrdinal int
	// A rollout goes from currentRevision to updateRevision.
	currentRevision *object
	isAvailable     func(*object) bool
}

func (c *Controllers) syncStatefulSet(o *object) error {
	set := decodeAs[appsv1.StatefulSet](o)
	s := &statefulSetSync{set: set, pods: map[int]*object{}, isAvailable: c.newAvailabilityCheck(set.Spec.MinReadySeconds)}
	s.revisionHistory = &revisionHistory{Controllers: c, owner: o, template: &set.Spec.Template, hashLabel: "controller.kubernetes.io/hash"}
	s.startOrdinal = int(ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start)
	s.endOrdinal = s.startOrdinal + int(ptr.Deref(set.Spec.Replicas, 1))
	pods, err := c.claimChildren(o, podKind, set.Spec.Selector, func(pod *object) bool { return s.getOrdinal(pod) >= 0 })
	if err != nil || c.currentSync.hasWritten {
		return err
	}
	for _, pod := range pods {
		s.pods[s.getOrdinal(pod)] = pod
	}
	if err := s.syncRevisions(set.Spec.Selector, set.Status.CollisionCount); err != nil || c.currentSync.hasWritten || s.updateRevision == nil {
		return err
	}
	s.currentRevision = ptr.Deref(findItem(s.revisions, func(o *object) bool { return o.key.Name == set.Status.CurrentRevision }), s.updateRevision)
	if o.terminating {
		return s.syncStatus(pods)
	}
	writeErr := s.syncPods()
	if c.currentSync.hasWritten {
		if writeErr == nil {
			// The write may have been to a claim, which does not enqueue the StatefulSet.
			c.enqueue(statefulSetID, o.key)
		}
		return writeErr
	}
	isUsed := func(revision *object) bool {
		return revision == s.currentRevision || slices.ContainsFunc(pods, func(pod *object) bool { return getPodRevisionName(pod) == revision.key.Name })
	}
	return cmp.Or(s.syncStatus(pods), s.syncClaimOwners(pods...), s.trimHistory(ptr.Deref(set.Spec.RevisionHistoryLimit, 10), isUsed), writeErr)
}

func (s *statefulSetSync) formatPodName(ordinal int) string {
	return s.set.Name + "-" + strconv.Itoa(ordinal)
}

// getOrdinal returns a negative number if pod's name is not "<set>-<ordinal>".
func (s *statefulSetSync) getOrdinal(pod *object) int {
	ordinal, err := strconv.Atoi(strings.TrimPrefix(pod.key.Name, s.set.Name+"-"))
	if err != nil || s.formatPodName(ordinal) != pod.key.Name {
		return -1
	}
	return ordinal
}

func (s *statefulSetSync) isDesiredOrdinal(ordinal int) bool {
	return s.startOrdinal <= ordinal && ordinal < s.endOrdinal
}

func (s *statefulSetSync) isHealthy(pod *object) bool {
	return pod != nil && !pod.terminating && s.isAvailable(pod)
}

func (s *statefulSetSync) isOrdered() bool {
	return s.set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
}

// getPartitionOrdinal returns the lowest ordinal that a rolling update replaces.
func (s *statefulSetSync) getPartitionOrdinal() int {
	update := ptr.Deref(s.set.Spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
	return s.startOrdinal + int(ptr.Deref(update.Partition, 0))
}

func getPodRevisionName(pod *object) string {
	return decodeAs[corev1.Pod](pod).Labels[appsv1.StatefulSetRevisionLabel]
}

// syncPods creates missing Pods in ascending order, then deletes excess Pods and updates, in descending order.
func (s *statefulSetSync) syncPods() error {
	for ordinal := s.startOrdinal; ordinal < s.endOrdinal; ordinal++ {
		if err := s.syncOrdinal(ordinal); err != nil || s.currentSync.hasWritten || s.isOrdered() && !s.isHealthy(s.pods[ordinal]) {
			return err
		}
	}
	for _, ordinal := range slices.Backward(slices.Sorted(maps.Keys(s.pods))) {
		switch pod := s.pods[ordinal]; {
		case s.isDesiredOrdinal(ordinal):
		case !pod.terminating:
			if err := s.syncClaimOwners(pod); err != nil {
				return err
			}
			return s.deleteObject(pod, metav1.DeleteOptions{})
		case s.isOrdered():
			return nil
		}
	}
	if s.set.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
		return nil
	}
	if kubeversion.AtLeast(37) {
		return s.updateWithinMaxUnavailable()
	}
	for ordinal := s.endOrdinal - 1; ordinal >= s.getPartitionOrdinal(); ordinal-- {
		switch pod := s.pods[ordinal]; {
		case s.isOutdated(pod):
			return s.deleteObject(pod, metav1.DeleteOptions{})
		case !s.isHealthy(pod):
			return nil
		}
	}
	return nil
}

func (s *statefulSetSync) isOutdated(pod *object) bool {
	return pod != nil && !pod.terminating && getPodRevisionName(pod) != s.updateRevision.key.Name
}

// updateWithinMaxUnavailable deletes the outdated Pods that are unavailable, and as many others as maxUnavailable allows.
// It deletes them in one sync, because an ordered StatefulSet waits as soon as one Pod is terminating.
func (s *statefulSetSync) updateWithinMaxUnavailable() error {
	update := ptr.Deref(s.set.Spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
	budget, _ := intstr.GetScaledValueFromIntOrPercent(update.MaxUnavailable, s.endOrdinal-s.startOrdinal, false) // A nil value gives 0.
	budget = max(budget, 1)
	for ordinal := s.startOrdinal; ordinal < s.endOrdinal; ordinal++ {
		if !s.isHealthy(s.pods[ordinal]) {
			budget--
		}
	}
	for ordinal := s.endOrdinal - 1; ordinal >= s.getPartitionOrdinal(); ordinal-- {
		pod := s.pods[ordinal]
		if !s.isOutdated(pod) || s.isHealthy(pod) && budget <= 0 {
			continue
		}
		if s.isHealthy(pod) {
			budget--
		}
		if err := s.deleteObject(pod, metav1.DeleteOptions{}); err != nil {
			return err
		}
	}
	return nil
}

// syncOrdinal creates the claims and the Pod of ordinal, and deletes a finished Pod.
func (s *statefulSetSync) syncOrdinal(ordinal int) error {
	pod := s.pods[ordinal]
	switch {
	case pod == nil && s.store.objects[newKey(podKind, s.owner.key.Namespace, s.formatPodName(ordinal))] != nil:
		// The name is in use, usually by a terminating Pod of a deleted StatefulSet.
	case pod == nil:
		if usable, err := s.createClaims(ordinal); !usable {
			return err
		}
		return s.createPod(ordinal)
	case pod.terminating:
	case isFinished(pod):
		return s.deleteObject(pod, metav1.DeleteOptions{})
	case !isBound(pod):
		_, err := s.createClaims(ordinal)
		return err
	}
	return nil
}

func (s *statefulSetSync) createPod(ordinal int) error {
	revision := s.updateRevision
	if ordinal < s.getPartitionOrdinal() {
		revision = s.currentRevision
	}
	pod := newPod(s.owner, getRevisionTemplate(revision))
	pod.Name = s.formatPodName(ordinal)
	pod.Spec.Hostname, pod.Spec.Subdomain = pod.Name, s.set.Spec.ServiceName
	metav1.SetMetaDataLabel(&pod.ObjectMeta, appsv1.StatefulSetPodNameLabel, pod.Name)
	metav1.SetMetaDataLabel(&pod.ObjectMeta, appsv1.PodIndexLabel, strconv.Itoa(ordinal))
	metav1.SetMetaDataLabel(&pod.ObjectMeta, appsv1.StatefulSetRevisionLabel, revision.key.Name)
	s.mountClaims(pod)
	return s.createObject(podKind, s.owner.key.Namespace, pod)
}

func (s *statefulSetSync) syncStatus(pods []*object) error {
	countAtRevision := func(revision *object) int32 {
		return countObjects(pods, func(pod *object) bool { return !pod.terminating && getPodRevisionName(pod) == revision.key.Name })
	}
	updated := *s.set
	status := &updated.Status
	status.ObservedGeneration, status.CollisionCount = s.set.Generation, ptr.To(ptr.Deref(status.CollisionCount, 0))
	status.Replicas, status.ReadyReplicas, status.AvailableReplicas = int32(len(pods)), countObjects(pods, isReady), countObjects(pods, s.isAvailable)
	status.UpdateRevision, status.UpdatedReplicas = s.updateRevision.key.Name, countAtRevision(s.updateRevision)
	current, size := s.currentRevision, int32(s.endOrdinal-s.startOrdinal)
	// Before 1.37, an update with OnDelete never completes.
	if (s.set.Spec.UpdateStrategy.Type == appsv1.RollingUpdateStatefulSetStrategyType || kubeversion.AtLeast(37)) &&
		status.Replicas == size && status.UpdatedReplicas == size && status.ReadyReplicas == size {
		current = s.updateRevision
	}
	status.CurrentRevision, status.CurrentReplicas = current.key.Name, countAtRevision(current)
	return updateStatusIfChanged(s.Controllers, s.owner, &updated, &s.set.Status, status)
}
