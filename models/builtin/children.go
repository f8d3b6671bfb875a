package builtin

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/utils/ptr"
)

// findController returns the controller of o if it exists and has the given kind. o may be nil.
func (c *Controllers) findController(o *object, kind schema.GroupKind) *object {
	if ref, ok := o.getControllerRef(); ok && ref.kind == kind {
		return c.store.findOwner(o.key.Namespace, ref)
	}
	return nil
}

func newControllerRef(o *object) metav1.OwnerReference {
	return *metav1.NewControllerRef(o.raw, o.raw.GroupVersionKind())
}

// claimChildren returns the objects of kind that o controls, oldest first. It adopts orphans that match
// selector and isMember, which may be nil, and releases children that do not. After such a write the result is
// incomplete.
func (c *Controllers) claimChildren(o *object, kind schema.GroupKind, selector *metav1.LabelSelector, isMember func(*object) bool) ([]*object, error) {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return nil, fmt.Errorf("reading the selector of %s: %w", o.key, err)
	}
	var children []*object
	for _, candidate := range c.store.listObjects(kind, o.key.Namespace) {
		ref, controlled := candidate.getControllerRef()
		if controlled && ref.uid != o.uid {
			continue
		}
		switch matches := parsed.Matches(candidate.getLabels()) && (isMember == nil || isMember(candidate)); {
		case controlled && matches:
			children = append(children, candidate)
		case o.terminating:
		case controlled:
			return nil, c.removeOwners(candidate, o.uid)
		case matches && !candidate.terminating:
			references := candidate.raw.GetOwnerReferences()
			*findOrAppend(&references, func(r metav1.OwnerReference) bool { return r.UID == o.uid }) = newControllerRef(o)
			return nil, c.setOwners(candidate, references)
		}
	}
	return children, nil
}

// isNameHeldByOrphan reports whether name, in the current namespace, belongs to a child of a deleted
// controller. The caller then waits for the garbage collector instead of counting a collision, so that child
// names do not depend on that race.
func (c *Controllers) isNameHeldByOrphan(kind schema.GroupKind, name string) bool {
	namespace := c.currentSync.key.Namespace
	ref, controlled := c.store.objects[newKey(kind, namespace, name)].getControllerRef()
	return controlled && c.store.findOwner(namespace, ref) == nil
}

// computeTemplateHash returns a hash in the format of kube-controller-manager's, but with a different value.
func computeTemplateHash(template *corev1.PodTemplateSpec, collisionCount *int32) string {
	hash := fnv.New32a()
	_ = json.NewEncoder(hash).Encode([]any{template, ptr.Deref(collisionCount, 0)}) // Encoding an API type cannot fail.
	return rand.SafeEncodeString(strconv.FormatUint(uint64(hash.Sum32()), 10))
}

// withEntry returns a copy of entries with key set to value.
func withEntry(entries map[string]string, key, value string) map[string]string {
	return labels.Merge(entries, labels.Set{key: value})
}

func countObjects(objects []*object, match func(*object) bool) int32 {
	return int32(len(filterObjects(objects, match)))
}
