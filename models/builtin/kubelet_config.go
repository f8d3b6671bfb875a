package builtin

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
)

// configReference is a Pod's reference to a ConfigMap or a Secret.
type configReference struct {
	kind       schema.GroupKind
	name       string
	isOptional *bool
	// items lists the keys that must exist.
	items []corev1.KeyToPath
}

// findMissingConfig returns the state in which pod's containers wait for a ConfigMap, a Secret or a key, or nil.
func (c *Controllers) findMissingConfig(pod *corev1.Pod) *corev1.ContainerStateWaiting {
	for _, reference := range listVolumeReferences(pod) {
		// The kubelet reports a failed mount only in an Event.
		if c.describeMissing(pod.Namespace, reference) != "" {
			return &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}
		}
	}
	for _, reference := range listEnvironmentReferences(pod) {
		if message := c.describeMissing(pod.Namespace, reference); message != "" {
			return &corev1.ContainerStateWaiting{Reason: "CreateContainerConfigError", Message: message}
		}
	}
	return nil
}

// describeMissing returns the kubelet's error for reference, or "" if it is satisfied.
func (c *Controllers) describeMissing(namespace string, reference configReference) string {
	if ptr.Deref(reference.isOptional, false) || reference.kind == configMapKind && reference.name == rootCAConfigMap {
		return ""
	}
	source := c.store.objects[newKey(reference.kind, namespace, reference.name)]
	if source == nil {
		return fmt.Sprintf("%s %q not found", strings.ToLower(reference.kind.Kind), reference.name)
	}
	for _, item := range reference.items {
		if jsonvalue.Lookup(source.raw.Object, "data", item.Key) == nil && jsonvalue.Lookup(source.raw.Object, "binaryData", item.Key) == nil {
			return fmt.Sprintf("couldn't find key %s in %s %s/%s", item.Key, reference.kind.Kind, namespace, reference.name)
		}
	}
	return ""
}

// listVolumeReferences omits the volumes that no container mounts, as the kubelet does.
func listVolumeReferences(pod *corev1.Pod) (references []configReference) {
	for _, volume := range pod.Spec.Volumes {
		if !slices.ContainsFunc(listContainers(pod), func(container corev1.Container) bool {
			return slices.ContainsFunc(container.VolumeMounts, func(mount corev1.VolumeMount) bool { return mount.Name == volume.Name })
		}) {
			continue
		}
		if source := volume.ConfigMap; source != nil {
			references = append(references, configReference{configMapKind, source.Name, source.Optional, source.Items})
		}
		if source := volume.Secret; source != nil {
			references = append(references, configReference{secretKind, source.SecretName, source.Optional, source.Items})
		}
		for _, projection := range ptr.Deref(volume.Projected, corev1.ProjectedVolumeSource{}).Sources {
			if source := projection.ConfigMap; source != nil {
				references = append(references, configReference{configMapKind, source.Name, source.Optional, source.Items})
			}
			if source := projection.Secret; source != nil {
				references = append(references, configReference{secretKind, source.Name, source.Optional, source.Items})
			}
		}
	}
	return references
}

func listEnvironmentReferences(pod *corev1.Pod) (references []configReference) {
	for _, container := range listContainers(pod) {
		for _, from := range container.EnvFrom {
			if source := from.ConfigMapRef; source != nil {
				references = append(references, configReference{configMapKind, source.Name, source.Optional, nil})
			}
			if source := from.SecretRef; source != nil {
				references = append(references, configReference{secretKind, source.Name, source.Optional, nil})
			}
		}
		for _, variable := range container.Env {
			from := ptr.Deref(variable.ValueFrom, corev1.EnvVarSource{})
			if source := from.ConfigMapKeyRef; source != nil {
				references = append(references, configReference{configMapKind, source.Name, source.Optional, []corev1.KeyToPath{{Key: source.Key}}})
			}
			if source := from.SecretKeyRef; source != nil {
				references = append(references, configReference{secretKind, source.Name, source.Optional, []corev1.KeyToPath{{Key: source.Key}}})
			}
		}
	}
	return references
}

func listContainers(pod *corev1.Pod) []corev1.Container {
	return slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)
}
