package kind

import (
	"maps"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
)

// Object is the server's representation of an object. A write may modify its top-level map and its metadata
// map. All deeper values are shared with other versions, and are immutable.
type Object struct {
	Content map[string]any
	// Typed mirrors Content for a kind with a Go type, except in metadata.
	Typed runtime.Object
	// NeedsNormalization is set if a read from storage might prune or default the object.
	NeedsNormalization bool
}

// Exists reports whether o is not the zero Object.
func (o Object) Exists() bool { return o.Content != nil }

// Meta returns the metadata map.
func (o Object) Meta() map[string]any { return jsonvalue.Get[map[string]any](o.Content, "metadata") }

// MetaString returns a field of metadata, or "".
func (o Object) MetaString(name string) string { return jsonvalue.Get[string](o.Meta(), name) }

// Name returns metadata.name.
func (o Object) Name() string { return o.MetaString("name") }

// Namespace returns metadata.namespace.
func (o Object) Namespace() string { return o.MetaString("namespace") }

// Generation returns metadata.generation.
func (o Object) Generation() int64 { return jsonvalue.Get[int64](o.Meta(), "generation") }

// IsTerminating reports whether the object has a deletionTimestamp.
func (o Object) IsTerminating() bool { return o.Meta()["deletionTimestamp"] != nil }

// SetMeta sets a field of metadata, or removes it if v is nil.
func (o Object) SetMeta(name string, v any) { jsonvalue.Set(o.Meta(), v, name) }

// Unstructured wraps o.Content without copying it.
func (o Object) Unstructured() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: o.Content}
}

// Accessor returns o's metadata without managedFields, which are slow to convert and validated separately.
func (o Object) Accessor() metav1.Object { return metadataAccessor{o.Unstructured()} }

type metadataAccessor struct{ *unstructured.Unstructured }

func (metadataAccessor) GetManagedFields() []metav1.ManagedFieldsEntry { return nil }

// ShallowCopy returns a copy whose top level and metadata may be modified.
func (o Object) ShallowCopy() Object {
	meta := maps.Clone(o.Meta())
	if meta == nil {
		meta = map[string]any{}
	}
	o.Content = maps.Clone(o.Content)
	o.Content["metadata"] = meta
	return o
}

// DeepCopy returns a deep copy of o.Content that shares only managedFields, which are immutable.
func (o Object) DeepCopy() map[string]any {
	copied, _ := o.WithoutManagedFields(func(content map[string]any) (Object, error) {
		return Object{Content: runtime.DeepCopyJSON(content)}, nil
	})
	return copied.Content
}

// FormatTimestamp formats t as in metadata.creationTimestamp.
func FormatTimestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// WithoutManagedFields calls transform with a shallow copy of o's content that has no managedFields, which
// are slow to copy and convert. It adds them to the result.
func (o Object) WithoutManagedFields(transform func(content map[string]any) (Object, error)) (Object, error) {
	stripped := o.ShallowCopy()
	stripped.SetMeta("managedFields", nil)
	result, err := transform(stripped.Content)
	if err == nil {
		result.SetMeta("managedFields", o.Meta()["managedFields"])
	}
	return result, err
}

// IsQualifiedFinalizer reports whether name has a domain prefix, or is one of Kubernetes' own finalizers.
func IsQualifiedFinalizer(name string) bool {
	return strings.Contains(name, "/") || name == "kubernetes" || name == metav1.FinalizerOrphanDependents || name == metav1.FinalizerDeleteDependents
}
