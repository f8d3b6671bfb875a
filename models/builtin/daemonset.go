package builtin

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// daemonSetSync is the state of one sync of a DaemonSet.
type daemonSetSync struct {
	*revisionHistory
	set *appsv1.DaemonSet
	// eligibleNodes lists the Nodes that should run a Pod.
	eligibleNodes []string
	// retainedNodes lists those and the Nodes whose taints only keep new Pods away.
	retainedNodes []string
	pods          []*object
	podsByNode    map[string][]*object
	isAvailable   func(*object) bool
}

func (c *Controllers) syncDaemonSet(o *object) error {
	set := decodeAs[appsv1.DaemonSet](o)
	d := &daemonSetSync{set: set, podsByNode: map[string][]*object{}, isAvailable: c.newAvailabilityCheck(set.Spec.MinReadySeconds)}
	d.revisionHistory = &revisionHistory{Controllers: c, owner: o, template: &set.Spec.Template, hashLabel: appsv1.DefaultDaemonSetUniqueLabelKey}
	var err error
	if d.pods, err = c.claimChildren(o, podKind, set.Spec.Selector, nil); err != nil || c.currentSync.hasWritten {
		return err
	}
	if err := d.syncRevisions(set.Spec.Selector, set.Status.CollisionCount); err != nil || c.currentSync.hasWritten || d.updateRevision == nil {
		return err
	}
	for _, pod := range d.pods {
		d.podsByNode[getTargetNode(pod)] = append(d.podsByNode[getTargetNode(pod)], pod)
	}
	template := d.newDaemonPod()
	for _, node := range c.listNodes() {
		if matchesNode(template, node) && toleratesTaints(template, node.Spec.Taints, corev1.TaintEffectNoExecute) {
			d.retainedNodes = append(d.retainedNodes, node.Name)
			if toleratesTaints(template, node.Spec.Taints, corev1.TaintEffectNoSchedule) {
				d.eligibleNodes = append(d.eligibleNodes, node.Name)
			}
		}
	}
	if o.terminating {
		return d.syncStatus()
	}
	writeErr := d.syncPods()
	if c.currentSync.hasWritten {
		return writeErr
	}
	isUsed := func(revision *object) bool {
		return revision != d.updateRevision && slices.ContainsFunc(d.pods, func(pod *object) bool { return d.getHash(pod) == d.getHash(revision) })
	}
	// Unlike in a StatefulSet, the old revisions that Pods still use count towards the limit.
	limit := max(ptr.Deref(set.Spec.RevisionHistoryLimit, 10)-countObjects(d.revisions, isUsed), 0)
	return cmp.Or(d.syncStatus(), d.trimHistory(limit, isUsed), writeErr)
}

func (d *daemonSetSync) getHash(o *object) string { return o.getLabels()[d.hashLabel] }

func (d *daemonSetSync) isUpdated(pod *object) bool {
	return d.getHash(pod) == d.getHash(d.updateRevision)
}

// syncPods makes the first write that brings the Pods closer to one current Pod on each eligible Node.
func (d *daemonSetSync) syncPods() error {
	var maxSurge, maxUnavailable int32
	if strategy := d.set.Spec.UpdateStrategy; strategy.Type == appsv1.RollingUpdateDaemonSetStrategyType && strategy.RollingUpdate != nil {
		maxSurge = resolvePercentage(strategy.RollingUpdate.MaxSurge, int32(len(d.eligibleNodes)))
		maxUnavailable = resolvePercentage(strategy.RollingUpdate.MaxUnavailable, int32(len(d.eligibleNodes)))
	}
	for _, pod := range d.pods {
		node := getTargetNode(pod)
		isDuplicate := slices.ContainsFunc(d.podsByNode[node], func(other *object) bool {
			return isActive(other) && other.creationIndex < pod.creationIndex && (maxSurge == 0 || d.isUpdated(other) == d.isUpdated(pod))
		})
		if !pod.terminating && (isFinished(pod) || isDuplicate || !slices.Contains(d.retainedNodes, node)) {
			return d.deleteObject(pod, metav1.DeleteOptions{})
		}
	}
	for _, node := range d.eligibleNodes {
		if len(d.podsByNode[node]) == 0 {
			return d.createPod(node)
		}
	}
	switch {
	case maxSurge > 0:
		return d.updateWithSurge(maxSurge)
	case maxUnavailable > 0:
		return d.updateInPlace(maxUnavailable)
	}
	return nil
}

// findActivePods returns the outdated and the updated Pod of node. Either may be nil.
func (d *daemonSetSync) findActivePods(node string) (outdated, updated *object) {
	for _, pod := range filterObjects(d.podsByNode[node], isActive) {
		if d.isUpdated(pod) {
			updated = pod
		} else {
			outdated = pod
		}
	}
	return outdated, updated
}

// updateInPlace deletes an outdated Pod that is unavailable, or else one that maxUnavailable allows.
func (d *daemonSetSync) updateInPlace(maxUnavailable int32) error {
	var candidate *object
	for _, node := range d.eligibleNodes {
		switch outdated, updated := d.findActivePods(node); {
		case outdated != nil && !d.isAvailable(outdated):
			return d.deleteObject(outdated, metav1.DeleteOptions{})
		case outdated != nil:
			candidate = cmp.Or(candidate, outdated)
		case updated == nil || !d.isAvailable(updated):
			maxUnavailable--
		}
	}
	if candidate == nil || maxUnavailable <= 0 {
		return nil
	}
	return d.deleteObject(candidate, metav1.DeleteOptions{})
}

// updateWithSurge starts an updated Pod beside an outdated one, and deletes the latter once the former is available.
func (d *daemonSetSync) updateWithSurge(maxSurge int32) error {
	var candidate string
	for _, node := range d.eligibleNodes {
		switch outdated, updated := d.findActivePods(node); {
		case outdated == nil:
		case updated == nil && !d.isAvailable(outdated):
			return d.createPod(node)
		case updated == nil:
			candidate = cmp.Or(candidate, node)
		case d.isAvailable(updated) || !isReady(outdated):
			return d.deleteObject(outdated, metav1.DeleteOptions{})
		default:
			maxSurge--
		}
	}
	if candidate == "" || maxSurge <= 0 {
		return nil
	}
	return d.createPod(candidate)
}

func (d *daemonSetSync) syncStatus() error {
	updated := *d.set
	updated.Status = appsv1.DaemonSetStatus{
		ObservedGeneration: d.set.Generation, CollisionCount: d.set.Status.CollisionCount, Conditions: d.set.Status.Conditions,
		DesiredNumberScheduled: int32(len(d.eligibleNodes)),
	}
	status := &updated.Status
	var oldestPods []*object
	for node, pods := range d.podsByNode {
		if slices.Contains(d.eligibleNodes, node) {
			oldestPods = append(oldestPods, pods[0])
		} else if d.findNode(node) != nil {
			status.NumberMisscheduled++
		}
	}
	status.CurrentNumberScheduled, status.UpdatedNumberScheduled = int32(len(oldestPods)), countObjects(oldestPods, d.isUpdated)
	status.NumberReady, status.NumberAvailable = countObjects(oldestPods, isReady), countObjects(oldestPods, d.isAvailable)
	status.NumberUnavailable = status.DesiredNumberScheduled - status.NumberAvailable
	return updateStatusIfChanged(d.Controllers, d.owner, &updated, &d.set.Status, status)
}

// newDaemonPod returns a Pod of the current revision, with the tolerations that every DaemonSet's Pod has.
func (d *daemonSetSync) newDaemonPod() *corev1.Pod {
	pod := newPod(d.owner, d.template)
	metav1.SetMetaDataLabel(&pod.ObjectMeta, d.hashLabel, d.getHash(d.updateRevision))
	if generation := d.set.Annotations[appsv1.DeprecatedTemplateGeneration]; generation != "" {
		metav1.SetMetaDataLabel(&pod.ObjectMeta, "pod-template-generation", generation)
	}
	tolerate := func(effect corev1.TaintEffect, keys ...string) {
		for _, key := range keys {
			toleration := corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: effect}
			*findOrAppend(&pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.MatchToleration(&toleration) }) = toleration
		}
	}
	tolerate(corev1.TaintEffectNoExecute, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable)
	tolerate(corev1.TaintEffectNoSchedule, corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure, corev1.TaintNodePIDPressure, corev1.TaintNodeUnschedulable)
	if pod.Spec.HostNetwork {
		tolerate(corev1.TaintEffectNoSchedule, corev1.TaintNodeNetworkUnavailable)
	}
	return pod
}

// createPod creates a Pod whose required node affinity selects only node.
func (d *daemonSetSync) createPod(node string) error {
	pod := d.newDaemonPod()
	pod.Spec.Affinity = cmp.Or(pod.Spec.Affinity, &corev1.Affinity{})
	pod.Spec.Affinity.NodeAffinity = cmp.Or(pod.Spec.Affinity.NodeAffinity, &corev1.NodeAffinity{})
	pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchFields: []corev1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}},
	}}}
	return d.createObject(podKind, d.owner.key.Namespace, pod)
}

// getTargetNode returns the Node to which a DaemonSet's Pod is bound or will be bound, or "".
func getTargetNode(o *object) string {
	spec := &decodeAs[corev1.Pod](o).Spec
	affinity := ptr.Deref(ptr.Deref(spec.Affinity, corev1.Affinity{}).NodeAffinity, corev1.NodeAffinity{})
	for _, term := range ptr.Deref(affinity.RequiredDuringSchedulingIgnoredDuringExecution, corev1.NodeSelector{}).NodeSelectorTerms {
		if fields := term.MatchFields; len(fields) == 1 && fields[0].Operator == corev1.NodeSelectorOpIn {
			return cmp.Or(spec.NodeName, fields[0].Values[0])
		}
	}
	return spec.NodeName
}
