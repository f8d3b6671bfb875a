package builtin

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
)

func (c *Controllers) schedulePod(o *object) error {
	if isBound(o) || !isActive(o) {
		return nil
	}
	pod := decodeAs[corev1.Pod](o)
	if len(pod.Spec.SchedulingGates) > 0 {
		return nil
	}
	nodes := c.listNodes()
	candidates, reason := listCandidateNodes(pod, nodes), c.getUnschedulableReason(o)
	if len(candidates) == 0 {
		reason = cmp.Or(reason, "no ready and schedulable node matches the Pod's node selector, affinity and tolerations")
	}
	if reason == "" {
		return c.sendWrite(http.MethodPost, o.key, "binding", &corev1.Binding{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Binding"},
			ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID},
			Target:     corev1.ObjectReference{Kind: "Node", Name: candidates[getNameOrdinal(o)%len(candidates)].Name},
		})
	}
	updated := *pod
	updated.Status = *pod.Status.DeepCopy()
	setPodCondition(&updated.Status, corev1.PodCondition{
		Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable,
		Message: fmt.Sprintf("0/%d nodes are available: %s.", len(nodes), reason),
	})
	return updateStatusIfChanged(c, o, &updated, &pod.Status, &updated.Status)
}

// listCandidateNodes returns the nodes to which pod can be bound. The default Nodes stand for any cluster, so they
// accept a Pod whose selector matches no Node.
func listCandidateNodes(pod *corev1.Pod, nodes []*corev1.Node) []*corev1.Node {
	hasMatch := slices.ContainsFunc(nodes, func(node *corev1.Node) bool { return matchesNode(pod, node) })
	return slices.DeleteFunc(slices.Clone(nodes), func(node *corev1.Node) bool {
		isSelected := matchesNode(pod, node) || !hasMatch && isDefaultNode(node)
		return !isSelected || !toleratesTaints(pod, listEffectiveTaints(node), corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute)
	})
}

// listEffectiveTaints returns the taints of node, and those that stand for its spec and its Ready condition.
func listEffectiveTaints(node *corev1.Node) []corev1.Taint {
	taints := slices.Clone(node.Spec.Taints)
	if node.Spec.Unschedulable {
		taints = append(taints, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	}
	if readiness := getNodeReadiness(node); readiness != "" && readiness != corev1.ConditionTrue {
		taints = append(taints, corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule})
	}
	return taints
}

// matchesNode reports whether node satisfies the nodeName, nodeSelector and required node affinity of pod.
func matchesNode(pod *corev1.Pod, node *corev1.Node) bool {
	matches, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node) // An invalid term matches no Node.
	return matches && cmp.Or(pod.Spec.NodeName, node.Name) == node.Name
}

// toleratesTaints reports whether pod tolerates all of taints that have one of effects.
func toleratesTaints(pod *corev1.Pod, taints []corev1.Taint, effects ...corev1.TaintEffect) bool {
	return !slices.ContainsFunc(taints, func(taint corev1.Taint) bool {
		return slices.Contains(effects, taint.Effect) && !schedulinghelpers.TolerationsTolerateTaint(klog.Logger{}, pod.Spec.Tolerations, &taint, false)
	})
}

// getNameOrdinal returns the number after the last "-" of a Pod's name, or 0 if there is none or the name is generated.
// It selects the Pod's Node, which thus does not depend on the order of events.
func getNameOrdinal(pod *object) int {
	name := getStableName(pod)
	ordinal, _ := strconv.ParseUint(name[strings.LastIndex(name, "-")+1:], 10, 16)
	return int(ordinal)
}

// getUnschedulableReason returns "" if the Pod o can be scheduled.
func (c *Controllers) getUnschedulableReason(o *object) string {
	for _, name := range listClaimNames(decodeAs[corev1.Pod](o)) {
		switch claim := c.store.objects[newKey(claimKind, o.key.Namespace, name)]; {
		case claim == nil:
			return fmt.Sprintf("persistentvolumeclaim %q not found", name)
		case claim.terminating:
			return fmt.Sprintf("persistentvolumeclaim %q is being deleted", name)
		case decodeAs[corev1.PersistentVolumeClaim](claim).Status.Phase != corev1.ClaimBound:
			return "pod has unbound immediate PersistentVolumeClaims"
		}
	}
	if c.getPodOutcome(o) == Pending {
		return "1 Insufficient cpu"
	}
	usesCapacity := func(pod *object) bool { return isBound(pod) && !isFinished(pod) }
	if c.options.Capacity > 0 && int(countObjects(c.store.objectsByKind[podKind], usesCapacity)) >= c.options.Capacity {
		return "1 Too many pods"
	}
	return ""
}
