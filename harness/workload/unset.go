package workload

import (
	"strings"
)

// generateFromSchema returns up to n values for a field that no sample sets. Objects get only their required fields.
func generateFromSchema(f field, n int) []any { return generateUnset(f, n, false) }

// generateCompleteObjects returns up to two values for an object that no sample sets, with its optional fields too.
// It returns nil if the object has none.
func generateCompleteObjects(f field) []any {
	if f.getType() != "object" || f.schema == nil || len(f.schema.Properties) == len(f.schema.Required) || len(f.path.listNames()) >= f.maxUnsetDepth {
		return nil
	}
	return selectDistinctValues(nil, generateUnset(f, 2, true))
}

func generateUnset(f field, n int, includeOptional bool) []any {
	if f.schema == nil || len(f.path) > maxDepth {
		return nil
	}
	var values []any
	switch {
	case embeddedTypePattern.MatchString(f.getName()) && !f.isItem() && !f.isScalar():
		values = listEmbeddedValues(f)
	case f.getType() == "array":
		for _, item := range generateUnset(f.getItem(0), n, includeOptional) {
			values = append(values, []any{item})
		}
	case f.getType() == "object":
		values = generateUnsetObjects(f, n, includeOptional)
	default:
		values = generateScalars(f)
	}
	return values[:min(n, len(values))]
}

func generateUnsetObjects(f field, n int, includeOptional bool) (objects []any) {
	names := f.schema.Required
	if includeOptional {
		names = append(f.listChildNames(), names...)
	}
	optionsByName := map[string][]any{}
	for _, name := range names {
		child := f.getChild(name)
		child.isItemKey = f.isItem() && strings.HasSuffix(strings.ToLower(name), "name") && !referenceNamePattern.MatchString(f.getName())
		options := generateUnset(child, n, includeOptional)
		if len(options) == 0 && child.getType() == "string" && referenceNamePattern.MatchString(name) {
			options = generateReferences(child)
		}
		if len(options) > 0 {
			optionsByName[name] = options
		} else if !child.optional {
			return nil
		}
	}
	for i := 0; i < n && len(optionsByName) > 0; i++ {
		object := jsonObject{}
		for name, options := range optionsByName {
			object[name] = options[i%len(options)]
		}
		objects = append(objects, object)
	}
	return objects
}
