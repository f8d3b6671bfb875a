package builtin

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/internal/kubeversion"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
)

// status.podIPs is accepted as a selector, and is always empty.
const podFields = "spec.nodeName spec.host=spec.nodeName spec.restartPolicy spec.schedulerName spec.serviceAccountName spec.hostNetwork|false " +
	"status.phase status.podIP status.podIPs= status.nominatedNodeName"

var podHooks = hooks[corev1.Pod]{
	generationPaths: specPaths,
	setDefaults:     defaultPod, admit: admitPod, prepare: preparePod, validate: validatePod,
	validateStatus: func(v *validator, pod, old *corev1.Pod) {
		v.validateImmutable(statusPath.Child("qosClass"), pod.Status.QOSClass, old.Status.QOSClass)
		ips := pod.Status.PodIPs
		v.rejectIf(len(ips) > 2 || len(ips) == 2 && strings.Contains(ips[0].IP, ":") == strings.Contains(ips[1].IP, ":"), statusPath.Child("podIPs"), ips, "may specify no more than one IP for each IP family")
		for i, ip := range pod.Status.PodIPs {
			v.addErrors(validation.IsValidIPForLegacyField(statusPath.Child("podIPs").Index(i), ip.IP, kubeversion.AtLeast(36), nil)...)
		}
	},
}

// admitPod implements the Priority and DefaultTolerationSeconds admission plugins.
func admitPod(w *kind.Write, pod, old *corev1.Pod) (bool, error) {
	spec := &pod.Spec
	changed := spec.Priority == nil || spec.PreemptionPolicy == nil || old == nil
	if old != nil {
		defaultIfZero(&spec.Priority, old.Spec.Priority)
		defaultIfZero(&spec.PreemptionPolicy, old.Spec.PreemptionPolicy)
	} else if err := errors.Join(checkUnsupportedAdmission(w, spec), setPriority(w, spec)); err != nil {
		if _, unsupported := errors.AsType[kind.UnsupportedError](err); !unsupported {
			err = apierrors.NewForbidden(corev1.Resource("pods"), w.New.Name(), err)
		}
		return false, err
	}
	for _, key := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		if !slices.ContainsFunc(spec.Tolerations, func(t corev1.Toleration) bool {
			return (t.Key == key || t.Key == "") && (t.Effect == corev1.TaintEffectNoExecute || t.Effect == "")
		}) {
			changed = true
			spec.Tolerations = append(spec.Tolerations, corev1.Toleration{
				Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(300)),
			})
		}
	}
	return changed, nil
}

// checkUnsupportedAdmission rejects a Pod to which an admission plugin that the model lacks would apply.
func checkUnsupportedAdmission(w *kind.Write, spec *corev1.PodSpec) error {
	namespace := w.New.Namespace()
	if slices.ContainsFunc(w.Cluster.List(corev1.Resource("limitranges")), func(o kind.Object) bool { return o.Namespace() == namespace }) {
		return kind.UnsupportedError("Pods in a namespace with a LimitRange")
	}
	level := jsonvalue.Get[string](w.Cluster.Get(corev1.Resource("namespaces"), "", namespace).Meta(), "labels", "pod-security.kubernetes.io/enforce")
	if level != "" && level != "privileged" {
		return kind.UnsupportedError("Pod Security admission at the level " + level)
	}
	if name := ptr.Deref(spec.RuntimeClassName, ""); name != "" {
		class := getTyped[nodev1.RuntimeClass](w.Cluster.Get(nodev1.Resource("runtimeclasses"), "", name))
		if class == nil {
			return fmt.Errorf("pod rejected: RuntimeClass %q not found", name)
		}
		if class.Overhead != nil || class.Scheduling != nil {
			return kind.UnsupportedError("the overhead and scheduling of a RuntimeClass")
		}
	}
	return nil
}

func setPriority(w *kind.Write, spec *corev1.PodSpec) error {
	priority, policy, found := int32(0), corev1.PreemptLowerPriority, false
	for _, o := range w.Cluster.List(schedulingv1.Resource("priorityclasses")) {
		if class := getTyped[schedulingv1.PriorityClass](o); o.Name() == spec.PriorityClassName || spec.PriorityClassName == "" && class.GlobalDefault {
			spec.PriorityClassName, priority, policy, found = o.Name(), class.Value, ptr.Deref(class.PreemptionPolicy, policy), true
		}
	}
	switch {
	case !found && spec.PriorityClassName != "":
		return fmt.Errorf("no PriorityClass with name %s was found", spec.PriorityClassName)
	case ptr.Deref(spec.Priority, priority) != priority || ptr.Deref(spec.PreemptionPolicy, policy) != policy:
		return errors.New("priority and preemptionPolicy must not be provided in pod spec; the priority admission controller computes them")
	}
	spec.Priority, spec.PreemptionPolicy = &priority, &policy
	return nil
}

func preparePod(w *kind.Write, pod, old *corev1.Pod) (bool, error) {
	switch {
	case old == nil:
		pod.Status = corev1.PodStatus{Phase: corev1.PodPending, QOSClass: cmp.Or(pod.Status.QOSClass, computeQOSClass(&pod.Spec))}
		if len(pod.Spec.SchedulingGates) > 0 {
			setPodCondition(pod, corev1.PodCondition{
				Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonSchedulingGated,
				Message: "Scheduling is blocked due to non-empty scheduling gates",
			})
		}
		return true, nil
	case w.Subresource == "status" && (pod.Status.QOSClass == "" || pod.Status.ObservedGeneration < old.Status.ObservedGeneration):
		defaultIfZero(&pod.Status.QOSClass, old.Status.QOSClass)
		defaultIfZero(&pod.Status.ObservedGeneration, old.Status.ObservedGeneration)
		return true, nil
	}
	return false, nil
}

func computeQOSClass(spec *corev1.PodSpec) corev1.PodQOSClass {
	hasResources, all := false, true
	for c := range iterateContainers(spec) {
		for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			request, limit := c.Resources.Requests[name], c.Resources.Limits[name]
			hasResources = hasResources || request.Sign() > 0 || limit.Sign() > 0
			all = all && limit.Sign() > 0 && limit.Equal(request)
		}
	}
	switch {
	case !hasResources:
		return corev1.PodQOSBestEffort
	case all:
		return corev1.PodQOSGuaranteed
	}
	return corev1.PodQOSBurstable
}

func validatePod(v *validator, pod, old *corev1.Pod) {
	v.validatePodSpec(specPath, &pod.Spec)
	if old == nil {
		v.forbidIf(pod.Spec.NodeName != "" && len(pod.Spec.SchedulingGates) > 0, specPath.Child("nodeName"), "cannot be set until all schedulingGates have been cleared")
		v.forbidIf(len(pod.Spec.EphemeralContainers) > 0, specPath.Child("ephemeralContainers"), "cannot be set on create; use the ephemeralcontainers updates subresource instead")
		return
	}
	spec, oldValue := pod.Spec.DeepCopy(), &old.Spec
	if len(spec.Containers) != len(oldValue.Containers) || len(spec.InitContainers) != len(oldValue.InitContainers) {
		path := specPath.Child("containers")
		if len(spec.Containers) == len(oldValue.Containers) {
			path = specPath.Child("initContainers")
		}
		v.addErrors(field.Forbidden(path, "pod updates may not add or remove containers"))
		return
	}
	if d := oldValue.ActiveDeadlineSeconds; d != nil && ptr.Deref(spec.ActiveDeadlineSeconds, *d+1) > *d {
		v.addErrors(field.Invalid(specPath.Child("activeDeadlineSeconds"), spec.ActiveDeadlineSeconds, "must be less than or equal to previous value"))
		return
	}
	v.forbidIf(slices.ContainsFunc(oldValue.Tolerations, func(t corev1.Toleration) bool {
		return !slices.ContainsFunc(spec.Tolerations, func(kept corev1.Toleration) bool { return kept.MatchToleration(&t) })
	}), specPath.Child("tolerations"), "existing toleration can not be modified except its tolerationSeconds")
	for i, gate := range spec.SchedulingGates {
		v.forbidIf(!slices.Contains(oldValue.SchedulingGates, gate), specPath.Child("schedulingGates").Index(i).Child("name"), "only deletion is allowed")
	}
	previous := slices.Collect(iterateContainers(oldValue))
	for i, c := range slices.Collect(iterateContainers(spec)) {
		c.Image = previous[i].Image
	}
	spec.ActiveDeadlineSeconds, spec.Tolerations, spec.SchedulingGates = oldValue.ActiveDeadlineSeconds, oldValue.Tolerations, oldValue.SchedulingGates
	if len(oldValue.SchedulingGates) > 0 {
		for key, value := range oldValue.NodeSelector {
			v.rejectIf(spec.NodeSelector[key] != value, specPath.Child("nodeSelector"), spec.NodeSelector, "only additions to spec.nodeSelector are allowed (no mutations or deletions)")
		}
		spec.NodeSelector, spec.Affinity = oldValue.NodeSelector, withNodeAffinity(spec.Affinity, oldValue.Affinity)
	}
	v.forbidIf(!isEqual(spec, oldValue), specPath, "pod updates may not change fields other than "+strings.Join([]string{
		"`spec.containers[*].image`", "`spec.initContainers[*].image`", "`spec.activeDeadlineSeconds`", "`spec.tolerations` (only additions to existing tolerations)",
	}, ","))
}

// withNodeAffinity returns a copy of a with the node affinity of b, or b itself if that is equal.
func withNodeAffinity(a, b *corev1.Affinity) *corev1.Affinity {
	result, other := ptr.Deref(a, corev1.Affinity{}), ptr.Deref(b, corev1.Affinity{})
	if result.NodeAffinity = other.NodeAffinity; isEqual(result, other) {
		return b
	}
	return &result
}

func setPodCondition(pod *corev1.Pod, c corev1.PodCondition) {
	c.LastTransitionTime = metav1.Now().Rfc3339Copy()
	conditions := slices.Clone(pod.Status.Conditions)
	if i := slices.IndexFunc(conditions, func(other corev1.PodCondition) bool { return other.Type == c.Type }); i < 0 {
		conditions = append(conditions, c)
	} else {
		if conditions[i].Status == c.Status {
			c.LastTransitionTime = conditions[i].LastTransitionTime
		}
		conditions[i] = c
	}
	pod.Status.Conditions = conditions
}

// BindPod returns a copy of the Pod o that is assigned to the target node of binding.
func BindPod(k *kind.Kind, o kind.Object, binding *corev1.Binding) (kind.Object, error) {
	switch spec := getTyped[corev1.Pod](o).Spec; {
	case o.IsTerminating():
		return o, fmt.Errorf("pod %s is being deleted, cannot be assigned to a host", o.Name())
	case spec.NodeName != "":
		return o, fmt.Errorf("pod %s is already assigned to node %q", o.Name(), spec.NodeName)
	case len(spec.SchedulingGates) > 0:
		return o, fmt.Errorf("pod %s has non-empty .spec.schedulingGates", o.Name())
	}
	o = editCopy(k, o, func(pod *corev1.Pod) {
		pod.Spec.NodeName = binding.Target.Name
		setPodCondition(pod, corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionTrue})
	})
	if len(binding.Annotations) > 0 {
		annotations := map[string]string{}
		maps.Copy(annotations, o.Unstructured().GetAnnotations())
		maps.Copy(annotations, binding.Annotations)
		o.Unstructured().SetAnnotations(annotations)
	}
	return o, nil
}

// MarkPodEvicted returns a copy of the Pod o with the DisruptionTarget condition.
func MarkPodEvicted(k *kind.Kind, o kind.Object) kind.Object {
	return editCopy(k, o, func(pod *corev1.Pod) {
		setPodCondition(pod, corev1.PodCondition{
			Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: "EvictionByEvictionAPI", Message: "Eviction API: evicting",
		})
	})
}
