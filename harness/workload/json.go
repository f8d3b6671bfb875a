package workload

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/levelcheck/levelcheck/harness/schedule"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
)

// jsonObject is a decoded JSON object. Versions of an object share their unchanged subtrees, so a jsonObject is
// never modified in place, and each action gets a copy.
type jsonObject = map[string]any

// fieldPath locates a value by field names (string) and list indexes (int).
type fieldPath []any

func (p fieldPath) appendStep(step any) fieldPath { return append(p[:len(p):len(p)], step) }

// listNames returns the field names of p, without its indexes.
func (p fieldPath) listNames() []string {
	var names []string
	for _, step := range p {
		if name, ok := step.(string); ok {
			names = append(names, name)
		}
	}
	return names
}

// formatNames returns the dotted field names of p, such as "spec.groups.name".
func (p fieldPath) formatNames() string { return strings.Join(p.listNames(), ".") }

// lookUpPath returns the value at p, or nil.
func lookUpPath(root any, p fieldPath) (value any) {
	updateAtPath(root, p, func(found any) any {
		value = found
		return found
	})
	return value
}

// updateAtPath returns a copy of root in which the value at p is replaced by the result of change. A nil value is an
// absent field. Missing parent objects are created.
func updateAtPath(root any, p fieldPath, change func(any) any) any {
	if len(p) == 0 {
		return change(root)
	}
	if index, ok := p[0].(int); ok {
		list, _ := root.([]any)
		if index >= len(list) {
			return root
		}
		list = slices.Clone(list)
		list[index] = updateAtPath(list[index], p[1:], change)
		return list
	}
	name := p[0].(string)
	old, _ := root.(jsonObject)
	value := updateAtPath(old[name], p[1:], change)
	if value == nil && old[name] == nil {
		return root
	}
	updated := make(jsonObject, len(old)+1)
	maps.Copy(updated, old)
	if updated[name] = value; value == nil {
		delete(updated, name)
	}
	return updated
}

// createMergePatch returns the JSON merge patch that transforms from into to.
func createMergePatch(from, to jsonObject) jsonObject {
	patch := jsonvalue.CreateMergePatch(from, to)
	expandMetadataRemovals(patch, from)
	return patch
}

// expandMetadataRemovals replaces each removal of a whole metadata, labels or annotations map in patch with
// removals of the keys in from, because other writers store keys in those maps too.
func expandMetadataRemovals(patch, from jsonObject) {
	for name, value := range patch {
		old, wasObject := from[name].(jsonObject)
		if nested, isObject := value.(jsonObject); isObject {
			expandMetadataRemovals(nested, old)
		} else if value == nil && wasObject && (name == "metadata" || name == "labels" || name == "annotations") {
			patch[name] = createMergePatch(old, jsonObject{})
		}
	}
}

// decodeJSON returns the value that data encodes, or nil if data is not valid JSON.
func decodeJSON(data []byte) (value any) {
	_ = utiljson.Unmarshal(data, &value)
	return value
}

// normalizeObject returns a deep copy of the content of o that has only JSON types and no null fields.
func normalizeObject(o *unstructured.Unstructured) jsonObject {
	return jsonvalue.Merge(nil, decodeJSON(jsonvalue.Marshal(o.Object)).(jsonObject))
}

// splitObject returns the identity of o, and its content without status and server-set metadata.
func splitObject(o *unstructured.Unstructured) (schedule.Target, jsonObject) {
	target := schedule.Target{APIVersion: o.GetAPIVersion(), Kind: o.GetKind(), Namespace: o.GetNamespace(), Name: o.GetName()}
	body := normalizeObject(o)
	metadata, _ := body["metadata"].(jsonObject)
	maps.DeleteFunc(metadata, func(name string, _ any) bool {
		return name != "labels" && name != "annotations" && name != "finalizers" && name != "ownerReferences"
	})
	if len(metadata) == 0 {
		delete(body, "metadata")
	}
	delete(body, "apiVersion")
	delete(body, "kind")
	delete(body, "status")
	return target, body
}

// joinObject is the inverse of splitObject. The result shares its values with body.
func joinObject(target schedule.Target, body jsonObject) *unstructured.Unstructured {
	identity := jsonObject{"apiVersion": target.APIVersion, "kind": target.Kind, "metadata": jsonObject{"name": target.Name}}
	o := &unstructured.Unstructured{Object: jsonvalue.Merge(body, identity)}
	o.SetNamespace(target.Namespace)
	return o
}

func listSortedKeys[V any](object map[string]V) []string {
	return slices.Sorted(maps.Keys(object))
}
