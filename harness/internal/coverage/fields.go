package coverage

import (
	"cmp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
)

// Field is a field of a kind that actions created. Path is, for example, "Widget.spec.ports.name".
type Field struct {
	Path  string
	State FieldState
}

// FieldState says whether a field was edited, or why not.
type FieldState int

const (
	// Edited is a field in which an action changed something.
	Edited FieldState = iota
	// Unedited is a field that no action edited, although one may.
	Unedited
	// Unswept is Unedited because of the sweep's budget.
	Unswept
	// Unset is a field that no action can edit, and that no sample sets. It stands for its nested fields too.
	Unset
	// Constant is a field that a sample sets, and that no action can edit.
	Constant
)

// listFields returns the fields, with the least nested first.
func listFields(scope Scope, totals *Totals) []Field {
	edited, stateByPath := sets.New[string](), map[string]FieldState{}
	for _, fact := range totals.listFacts(fieldEdited) {
		insertWithParents(edited, fact.Kind+"."+fact.Name)
	}
	reachable, unswept := edited.Clone(), sets.New(scope.UnsweptFields...)
	for _, path := range scope.EditableFields {
		insertWithParents(reachable, path)
		switch {
		case edited.Has(path):
			stateByPath[path] = Edited
		case unswept.Has(path):
			stateByPath[path] = Unswept
		default:
			stateByPath[path] = Unedited
		}
	}

	// visitSchema adds the fields that are not among EditableFields. values holds the samples' values at path.
	var visitSchema func(path string, schema apiextensionsv1.JSONSchemaProps, values []any)
	visitSchema = func(path string, schema apiextensionsv1.JSONSchemaProps, values []any) {
		isSet := len(values) > 0
		for schema.Items != nil && schema.Items.Schema != nil {
			var items []any
			for _, value := range values {
				items = append(items, jsonvalue.Get[[]any](value)...)
			}
			schema, values = *schema.Items.Schema, items
		}
		switch _, isEditable := stateByPath[path]; {
		case len(schema.Properties) > 0 && (isSet || reachable.Has(path)):
			for name, child := range schema.Properties {
				visitSchema(path+"."+name, child, listChildValues(values, name))
			}
		case isEditable || reachable.Has(path) && len(scope.EditableFields) > 0:
		case edited.Has(path):
			stateByPath[path] = Edited
		case len(scope.EditableFields) == 0:
			stateByPath[path] = Unedited // What a custom workload can edit is unknown.
		case isSet:
			stateByPath[path] = Constant
		default:
			stateByPath[path] = Unset
		}
	}
	for _, crd := range scope.CRDs {
		if kind := crd.Spec.Names.Kind; totals.wasCreatedByUser(crd) {
			if schema, samples := findSchema(crd, scope); len(schema.Properties["spec"].Properties) > 0 {
				reachable.Insert(kind + ".spec")
				visitSchema(kind+".spec", schema.Properties["spec"], listChildValues(samples, "spec"))
			}
		}
	}

	var fields []Field
	for path, state := range stateByPath {
		fields = append(fields, Field{path, state})
	}
	slices.SortFunc(fields, func(a, b Field) int {
		return cmp.Or(strings.Count(a.Path, ".")-strings.Count(b.Path, "."), cmp.Compare(a.Path, b.Path))
	})
	return fields
}

// findSchema returns the schema of the first version of crd that has samples, with these samples, or else that of
// its storage version.
func findSchema(crd *apiextensionsv1.CustomResourceDefinition, scope Scope) (schema apiextensionsv1.JSONSchemaProps, samples []any) {
	for _, version := range crd.Spec.Versions {
		for _, sample := range scope.Samples {
			if sample.GetAPIVersion() == crd.Spec.Group+"/"+version.Name && sample.GetKind() == crd.Spec.Names.Kind {
				samples = append(samples, sample.Object)
			}
		}
		if (len(samples) > 0 || version.Storage) && version.Schema != nil && version.Schema.OpenAPIV3Schema != nil {
			schema = *version.Schema.OpenAPIV3Schema
		}
		if len(samples) > 0 {
			break
		}
	}
	return schema, samples
}

func listChildValues(objects []any, name string) (values []any) {
	for _, object := range objects {
		if value := jsonvalue.Lookup(object, name); value != nil {
			values = append(values, value)
		}
	}
	return values
}

func insertWithParents(paths sets.Set[string], path string) {
	for isNested := true; isNested; path, _, isNested = strings.CutLast(path, ".") {
		paths.Insert(path)
	}
}
