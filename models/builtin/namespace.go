package builtin

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/levelcheck/levelcheck/models/api"
)

func (c *Controllers) enqueueNamespace(key api.Key, after *object) {
	namespace := after
	if key.GroupKind() != namespaceKind {
		namespace = c.store.objects[newKey(namespaceKind, "", key.Namespace)]
	}
	if namespace != nil && namespace.terminating {
		c.enqueue(namespaceID, namespace.key)
	}
}

// syncNamespace deletes the contents of a terminating namespace, one kind per sync, then finalizes it.
func (c *Controllers) syncNamespace(o *object) error {
	namespace := decodeAs[corev1.Namespace](o).DeepCopy()
	if !o.terminating || !slices.Contains(namespace.Spec.Finalizers, corev1.FinalizerKubernetes) {
		return nil
	}
	content := c.store.listNamespace(o.key.Name)
	var writeErr error
	for _, batch := range groupDeletableByKind(content) {
		deleted := false
		for _, candidate := range batch {
			if err := c.deleteObject(candidate, newDeleteOptions(metav1.DeletePropagationBackground)); err != nil {
				writeErr = err
			} else {
				deleted = deleted || c.store.objects[candidate.key] != candidate
			}
		}
		if deleted {
			return writeErr
		}
	}
	if len(content) == 0 {
		namespace.Spec.Finalizers = slices.DeleteFunc(namespace.Spec.Finalizers, func(f corev1.FinalizerName) bool {
			return f == corev1.FinalizerKubernetes
		})
	}
	if setNamespaceConditions(namespace, c.describeDeletionBlockers(content, writeErr)) {
		if err := c.updateStatus(o, namespace); err != nil {
			return err
		}
	} else if len(content) == 0 {
		return c.sendWrite(http.MethodPut, o.key, "finalize", namespace)
	}
	return writeErr
}

// groupDeletableByKind groups the objects that can be deleted now. Pods are deleted before all other kinds, so
// that none runs without its network policy or configuration.
func groupDeletableByKind(content []*object) (batches [][]*object) {
	hasPods := slices.ContainsFunc(content, func(o *object) bool { return o.key.GroupKind() == podKind })
	for _, o := range content {
		if kind := o.key.GroupKind(); !o.terminating && (!hasPods || kind == podKind) {
			batch := findOrAppend(&batches, func(batch []*object) bool { return batch[0].key.GroupKind() == kind })
			*batch = append(*batch, o)
		}
	}
	return batches
}

// describeDeletionBlockers returns a message for each condition that blocks the namespace's removal.
func (c *Controllers) describeDeletionBlockers(content []*object, writeErr error) map[corev1.NamespaceConditionType]string {
	resources, finalizers := map[string]int{}, map[string]int{}
	for _, candidate := range content {
		resource, _ := c.server.ByKind(candidate.key.GroupKind())
		resources[resource.Plural+"."+resource.Group]++
		for _, finalizer := range candidate.finalizers {
			finalizers[finalizer]++
		}
	}
	blockers := map[corev1.NamespaceConditionType]string{}
	if writeErr != nil {
		blockers[corev1.NamespaceDeletionContentFailure] = "Failed to delete all resource types: " + writeErr.Error()
	}
	if len(resources) > 0 {
		blockers[corev1.NamespaceContentRemaining] = "Some resources are remaining: " + formatCounts(resources, "has")
	}
	if len(finalizers) > 0 {
		blockers[corev1.NamespaceFinalizersRemaining] = "Some content in the namespace has finalizers remaining: " + formatCounts(finalizers, "in")
	}
	return blockers
}

func formatCounts(counts map[string]int, verb string) string {
	var parts []string
	for name, n := range counts {
		parts = append(parts, fmt.Sprintf("%s %s %d resource instances", name, verb, n))
	}
	slices.Sort(parts)
	return strings.Join(parts, ", ")
}

var namespaceConditions = []struct {
	kind                        corev1.NamespaceConditionType
	reasonIfTrue, reasonIfFalse string
}{
	{corev1.NamespaceDeletionDiscoveryFailure, "DiscoveryFailed", "ResourcesDiscovered"},
	{corev1.NamespaceDeletionGVParsingFailure, "GroupVersionParsingFailed", "ParsedGroupVersions"},
	{corev1.NamespaceDeletionContentFailure, "ContentDeletionFailed", "ContentDeleted"},
	{corev1.NamespaceContentRemaining, "SomeResourcesRemain", "ContentRemoved"},
	{corev1.NamespaceFinalizersRemaining, "SomeFinalizersRemain", "ContentHasNoFinalizers"},
}

// setNamespaceConditions reports whether it changed a condition.
func setNamespaceConditions(namespace *corev1.Namespace, blockers map[corev1.NamespaceConditionType]string) bool {
	changed := false
	for _, definition := range namespaceConditions {
		desired := corev1.NamespaceCondition{Type: definition.kind, Status: corev1.ConditionFalse, Reason: definition.reasonIfFalse, LastTransitionTime: nowInSeconds()}
		if message, ok := blockers[definition.kind]; ok {
			desired.Status, desired.Reason, desired.Message = corev1.ConditionTrue, definition.reasonIfTrue, message
		}
		actual := findOrAppend(&namespace.Status.Conditions, func(c corev1.NamespaceCondition) bool { return c.Type == definition.kind })
		if actual.Status == desired.Status {
			desired.LastTransitionTime = actual.LastTransitionTime
		}
		changed = changed || *actual != desired
		*actual = desired
	}
	return changed
}
