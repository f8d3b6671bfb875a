package builtin

import (
	"cmp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
)

// podGroup indexes the Pods of one ReplicaSet or Job, so that the cost of a sync does not grow with their number.
// Each list is sorted oldest first, and changes with the next commit.
type podGroup struct {
	// Each Pod is in one of these lists, unless it has succeeded.
	active, terminating, failed []*object
	// Each active Pod is in one of these lists.
	unbound, pending, unready, ready []*object
	// restarted and withDeletionCost hold active Pods.
	restarted, withDeletionCost []*object
	// tracked holds the Pods with a Job's tracking finalizer, and uncounted those of them that are not active.
	tracked, uncounted []*object
	// labelSets is keyed by the text of the labels.
	labelSets map[string]labelSetCount
}

// labelSetCount counts the Pods that have exactly the same labels.
type labelSetCount struct {
	labels        labels.Set
	total, active int32
}

type podGroupKey struct {
	namespace     string
	controllerUID types.UID
}

// listIndexes returns the lists in which pod belongs.
func (g *podGroup) listIndexes(pod *object) (indexes []*[]*object) {
	addIf := func(isMember bool, index *[]*object) {
		if isMember {
			indexes = append(indexes, index)
		}
	}
	addIf(isTerminatingPod(pod), &g.terminating)
	addIf(pod.phase == corev1.PodFailed, &g.failed)
	addIf(hasTrackingFinalizer(pod), &g.tracked)
	addIf(hasTrackingFinalizer(pod) && !isActive(pod), &g.uncounted)
	if !isActive(pod) {
		return indexes
	}
	addIf(jsonvalue.Lookup(pod.raw.Object, "metadata", "annotations", corev1.PodDeletionCost) != nil, &g.withDeletionCost)
	addIf(pod.phase == corev1.PodRunning && countRestarts(pod) > 0, &g.restarted)
	switch {
	case !isBound(pod):
		return append(indexes, &g.active, &g.unbound)
	case pod.phase != corev1.PodRunning:
		return append(indexes, &g.active, &g.pending)
	case !isReady(pod):
		return append(indexes, &g.active, &g.unready)
	}
	return append(indexes, &g.active, &g.ready)
}

// indexPod adds pod to its indexes if delta is 1, and removes it if delta is -1. pod may be nil.
func (s *store) indexPod(pod *object, delta int32) {
	update := func(index *[]*object) {
		if i, _ := slices.BinarySearchFunc(*index, pod, compareCreationOrder); delta > 0 {
			*index = slices.Insert(*index, i, pod)
		} else {
			*index = slices.Delete(*index, i, i+1)
		}
	}
	ref, isControlled := pod.getControllerRef()
	if pod != nil && !isControlled {
		update(&s.uncontrolledPods)
	}
	if ref.kind != replicaSetKind && ref.kind != jobKind {
		return
	}
	key := podGroupKey{pod.key.Namespace, ref.uid}
	if s.podGroups[key] == nil {
		s.podGroups[key] = &podGroup{labelSets: map[string]labelSetCount{}}
	}
	group, text := s.podGroups[key], pod.getLabels().String()
	for _, index := range group.listIndexes(pod) {
		update(index)
	}
	count := group.labelSets[text]
	if count.labels, count.total = pod.getLabels(), count.total+delta; isActive(pod) {
		count.active += delta
	}
	if group.labelSets[text] = count; count.total == 0 {
		delete(group.labelSets, text)
	}
}

// claimPods is claimChildren for the Pods of a ReplicaSet or a Job.
func (c *Controllers) claimPods(o *object, selector *metav1.LabelSelector) (*podGroup, error) {
	group := c.store.podGroups[podGroupKey{o.key.Namespace, o.uid}]
	if group == nil {
		group = &podGroup{}
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	needsClaim := err != nil || slices.ContainsFunc(c.store.uncontrolledPods, func(pod *object) bool {
		return pod.key.Namespace == o.key.Namespace && parsed.Matches(pod.getLabels())
	})
	for _, count := range group.labelSets {
		needsClaim = needsClaim || !parsed.Matches(count.labels)
	}
	if needsClaim {
		_, err = c.claimChildren(o, podKind, selector, nil)
	}
	return group, err
}

// countActiveWithLabels counts the active Pods that have all of required.
func (g *podGroup) countActiveWithLabels(required labels.Set) (sum int32) {
	selector := labels.SelectorFromValidatedSet(required)
	for _, count := range g.labelSets {
		if selector.Matches(count.labels) {
			sum += count.active
		}
	}
	return sum
}

// selectPodToDelete prefers unscheduled, then pending, then unready Pods, then lower deletion cost, then newer
// Pods. The group must have an active Pod.
func (g *podGroup) selectPodToDelete() *object {
	candidates := *findItem([][]*object{g.unbound, g.pending, g.unready, g.ready}, func(pods []*object) bool { return len(pods) > 0 })
	if len(g.withDeletionCost) == 0 {
		return candidates[len(candidates)-1]
	}
	getCost := func(pod *object) int {
		cost, _ := strconv.Atoi(decodeAs[corev1.Pod](pod).Annotations[corev1.PodDeletionCost]) // A missing annotation is 0.
		return cost
	}
	return slices.MinFunc(candidates, func(a, b *object) int { return cmp.Or(cmp.Compare(getCost(a), getCost(b)), compareCreationOrder(b, a)) })
}
