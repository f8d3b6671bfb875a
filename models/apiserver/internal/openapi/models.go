// Package openapi builds the OpenAPI v3 schemas and documents of the served kinds.
package openapi

import (
	"maps"
	"strings"
	"sync"

	generated "k8s.io/apiextensions-apiserver/pkg/generated/openapi"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

const (
	referencePrefix = "#/components/schemas/"
	kindExtension   = "x-kubernetes-group-version-kind"
)

// getSharedModels returns the OpenAPI models of ObjectMeta, Scale and CustomResourceDefinition, by name.
var getSharedModels = sync.OnceValue(func() map[string]*spec.Schema {
	models := map[string]*spec.Schema{}
	for name, definition := range generated.GetOpenAPIDefinitions(func(name string) spec.Ref { return NewReference(name).Ref }) {
		if !strings.Contains(name, "v1beta1") {
			models[name] = &definition.Schema
		}
	}
	return models
})

// NewReference returns a schema that refers to the model name.
func NewReference(name string) *spec.Schema { return spec.RefSchema(referencePrefix + name) }

// NewTypeConverter returns the type converter for gvk. root may refer only to the models that apiextensions-apiserver
// publishes.
func NewTypeConverter(gvk schema.GroupVersionKind, root *spec.Schema) (managedfields.TypeConverter, error) {
	models := maps.Clone(getSharedModels())
	models[gvk.Kind] = withKind(root, gvk)
	return managedfields.NewTypeConverter(models, false)
}

// withKind returns a copy of s that declares itself the schema of gvk.
func withKind(s *spec.Schema, gvk schema.GroupVersionKind) *spec.Schema {
	declared := *s
	declared.Extensions = maps.Clone(s.Extensions)
	declared.AddExtension(kindExtension, []any{describeKind(gvk)})
	return &declared
}

func describeKind(gvk schema.GroupVersionKind) map[string]any {
	return map[string]any{"group": gvk.Group, "version": gvk.Version, "kind": gvk.Kind}
}
