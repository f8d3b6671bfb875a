package custom

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"

	"github.com/levelcheck/levelcheck/internal/fastpath"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
)

// coerceMetadata returns the metadata of content after a round trip through metav1.ObjectMeta.
func coerceMetadata(content map[string]any) (meta map[string]any, unknown []string, err error) {
	if meta, ok := content["metadata"].(map[string]any); ok && fastpath.Enabled() && isCanonicalMetadata(meta) {
		return meta, nil, nil
	}
	typed, found, unknown, err := objectmeta.GetObjectMetaWithOptions(content, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if err != nil || !found {
		return map[string]any{}, nil, err
	}
	err = objectmeta.SetObjectMeta(content, typed)
	return jsonvalue.Get[map[string]any](content, "metadata"), unknown, err
}

// isCanonicalMetadata is a fast path. It returns true only if that round trip would not change meta.
func isCanonicalMetadata(meta map[string]any) bool {
	for key, v := range meta {
		ok := false
		switch key {
		case "name", "generateName", "namespace", "uid", "resourceVersion":
			ok = jsonvalue.Get[string](v) != ""
		case "generation":
			ok = jsonvalue.Get[int64](v) != 0
		case "deletionGracePeriodSeconds":
			ok = jsonvalue.HasType[int64](v)
		case "creationTimestamp", "deletionTimestamp":
			t, err := time.Parse(time.RFC3339, jsonvalue.Get[string](v))
			ok = err == nil && !t.IsZero() && kind.FormatTimestamp(t) == v
		case "labels", "annotations":
			for _, value := range jsonvalue.Get[map[string]any](v) {
				if ok = jsonvalue.HasType[string](value); !ok {
					break
				}
			}
		case "finalizers":
			ok = isNonEmptyListOf(v, jsonvalue.HasType[string])
		case "ownerReferences":
			ok = isNonEmptyListOf(v, isCanonicalOwnerReference)
		}
		if !ok {
			return false
		}
	}
	return true
}

func isCanonicalOwnerReference(v any) bool {
	owner := jsonvalue.Get[map[string]any](v)
	knownFieldCount := 4
	for _, flag := range []string{"controller", "blockOwnerDeletion"} {
		if jsonvalue.HasType[bool](owner[flag]) {
			knownFieldCount++
		}
	}
	return len(owner) == knownFieldCount && jsonvalue.HasType[string](owner["apiVersion"]) && jsonvalue.HasType[string](owner["kind"]) && jsonvalue.HasType[string](owner["name"]) && jsonvalue.HasType[string](owner["uid"])
}

func isNonEmptyListOf(v any, valid func(any) bool) bool {
	items := jsonvalue.Get[[]any](v)
	return len(items) > 0 && !slices.ContainsFunc(items, func(item any) bool { return !valid(item) })
}

// listFinalizerWarnings returns a warning for each added finalizer that is not domain-qualified.
func listFinalizerWarnings(w *kind.Write) (warnings []string) {
	for _, name := range w.New.Unstructured().GetFinalizers() {
		if !kind.IsQualifiedFinalizer(name) && !slices.Contains(w.Old.Unstructured().GetFinalizers(), name) {
			warnings = append(warnings, fmt.Sprintf("metadata.finalizers: %q: prefer a domain-qualified finalizer name to avoid accidental conflicts with other finalizer writers", name))
		}
	}
	return warnings
}
