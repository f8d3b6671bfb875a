package workload

import (
	"regexp"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// field is a location in a sample. Its value is nil if the sample does not set it.
type field struct {
	path  fieldPath
	value any
	// schema is nil for a built-in kind, and where a CRD preserves unknown fields.
	schema *apiextensionsv1.JSONSchemaProps
	// peerValues holds the values that the other samples of the kind have at path.
	peerValues          []any
	optional, immutable bool
	// isOnlyItemField is true for the only field of a list item, and isItemKey for the field that identifies the
	// item.
	isOnlyItemField, isItemKey bool
	// maxUnsetDepth is the maximum depth of a field that edits add although no sample sets it.
	maxUnsetDepth int
}

// A schema with more than maxSmallSchemaSize fields embeds other APIs, so edits add its unset fields only down to
// shallowDepth (spec.a.b).
const shallowDepth, maxDepth, maxSmallSchemaSize = 3, 8, 200

func computeMaxUnsetDepth(schema *apiextensionsv1.JSONSchemaProps) int {
	if schema != nil && countSchemaFields(new(schema.Properties["spec"])) <= maxSmallSchemaSize {
		return maxDepth
	}
	return shallowDepth
}

// countSchemaFields counts the fields below schema. An embedded Kubernetes type counts as one.
func countSchemaFields(schema *apiextensionsv1.JSONSchemaProps) (count int) {
	if schema.Items != nil && schema.Items.Schema != nil {
		return countSchemaFields(schema.Items.Schema)
	}
	for name, child := range schema.Properties {
		if count++; !embeddedTypePattern.MatchString(name) {
			count += countSchemaFields(&child)
		}
	}
	return count
}

func (f field) isScalar() bool { return !slices.Contains([]string{"object", "array", ""}, f.getType()) }

func (f field) getName() string {
	names := f.path.listNames()
	if len(names) == 0 {
		return ""
	}
	return names[len(names)-1]
}

func (f field) getType() string {
	if f.schema != nil && f.schema.Type != "" {
		return f.schema.Type
	}
	value := f.value
	if value == nil && len(f.peerValues) > 0 {
		value = f.peerValues[0]
	}
	switch value.(type) {
	case jsonObject:
		return "object"
	case []any:
		return "array"
	case string:
		return "string"
	case int64:
		return "integer"
	case float64:
		return "number"
	case bool:
		return "boolean"
	}
	if f.schema != nil && f.schema.XIntOrString {
		return "string"
	}
	return ""
}

var immutableRulePattern = regexp.MustCompile(`^\s*(self\s*==\s*oldSelf|oldSelf\s*==\s*self)\s*$`)

// withSchema returns f with schema. A field with the rule self == oldSelf is treated as immutable, although the
// server does not evaluate that rule when the field is added or removed.
func (f field) withSchema(schema *apiextensionsv1.JSONSchemaProps) field {
	f.schema = schema
	f.immutable = f.immutable || schema != nil && slices.ContainsFunc(schema.XValidations,
		func(r apiextensionsv1.ValidationRule) bool { return immutableRulePattern.MatchString(r.Rule) })
	return f
}

func (f field) getChild(name string) field {
	object, _ := f.value.(jsonObject)
	child := field{path: f.path.appendStep(name), value: object[name], immutable: f.immutable, maxUnsetDepth: f.maxUnsetDepth}
	if f.isItem() {
		child.isOnlyItemField = len(object) == 1
		child.isItemKey = name == findNameField(object) && !referenceNamePattern.MatchString(f.getName())
	}
	for _, peer := range f.peerValues {
		if peer, _ := peer.(jsonObject); peer[name] != nil {
			child.peerValues = append(child.peerValues, peer[name])
		}
	}
	if f.schema == nil {
		return child
	}
	child.optional = !slices.Contains(f.schema.Required, name)
	if schema, ok := f.schema.Properties[name]; ok {
		return child.withSchema(&schema)
	}
	if f.isMap() {
		return child.withSchema(f.schema.AdditionalProperties.Schema)
	}
	return child
}

func (f field) isItem() bool {
	if len(f.path) == 0 {
		return false
	}
	_, isIndex := f.path[len(f.path)-1].(int)
	return isIndex
}

func (f field) isMap() bool { return f.schema != nil && f.schema.AdditionalProperties != nil }

func (f field) getItem(index int) field {
	item := field{path: f.path.appendStep(index), immutable: f.immutable, maxUnsetDepth: f.maxUnsetDepth}
	if list, _ := f.value.([]any); index < len(list) {
		item.value = list[index]
	}
	for _, peer := range f.peerValues {
		list, _ := peer.([]any)
		item.peerValues = append(item.peerValues, list...)
	}
	if f.schema != nil && f.schema.Items != nil {
		return item.withSchema(f.schema.Items.Schema)
	}
	return item
}

// listChildNames returns the sorted names of the child fields that a sample sets or that edits may add.
func (f field) listChildNames() []string {
	names := map[string]bool{}
	for _, value := range append([]any{f.value}, f.peerValues...) {
		object, _ := value.(jsonObject)
		for name := range object {
			names[name] = true
		}
	}
	if f.schema != nil && len(f.path.listNames()) < f.maxUnsetDepth {
		for name := range f.schema.Properties {
			names[name] = true
		}
		if f.isMap() {
			names["extra"] = true
		}
	}
	return listSortedKeys(names)
}
