package openapi

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
)

type object = map[string]any

// BuildDocument returns the OpenAPI document of kinds, which have one group and version.
func BuildDocument(kinds []*kind.Kind, serverVersion string) ([]byte, error) {
	paths, models := object{}, map[string]*spec.Schema{}
	for _, k := range kinds {
		if err := k.Strategy.Compile(); err != nil {
			return nil, err
		}
		name, kindModels := k.Strategy.DescribeModels()
		for other, model := range kindModels {
			// One kind can contain another, whose model must keep its kind.
			if models[other] == nil {
				models[other] = model
			}
		}
		models[name] = withKind(kindModels[name], k.GroupVersionKind)
		if k.IsReview {
			paths[k.Path("{namespace}", "")] = object{"post": newOperation(k, "post", name, runtime.ContentTypeJSON)}
			continue
		}
		listName := strings.TrimSuffix(name, k.Kind) + k.ListKind
		models[listName] = withKind(newListModel(name), k.GroupVersion().WithKind(k.ListKind))
		addPaths(paths, k, name, listName)
	}
	addSharedModels(models, NewReference(metav1.Status{}.OpenAPIModelName()))
	for _, model := range slices.Collect(maps.Values(models)) {
		addSharedModels(models, model)
	}
	return json.Marshal(object{"openapi": "3.0.0", "info": object{"title": "Kubernetes", "version": serverVersion}, "paths": paths, "components": object{"schemas": models}})
}

func newListModel(itemName string) *spec.Schema {
	return new(spec.Schema).Typed("object", "").WithRequired("items").WithProperties(map[string]spec.Schema{
		"apiVersion": *spec.StringProperty(), "kind": *spec.StringProperty(),
		"metadata": *NewReference(metav1.ListMeta{}.OpenAPIModelName()), "items": *spec.ArrayProperty(NewReference(itemName)),
	})
}

// addSharedModels adds to models the shared models that s refers to, transitively.
func addSharedModels(models map[string]*spec.Schema, s *spec.Schema) {
	if s == nil {
		return
	}
	if name, ok := strings.CutPrefix(s.Ref.String(), referencePrefix); ok && models[name] == nil {
		models[name] = getSharedModels()[name]
		addSharedModels(models, models[name])
	}
	for _, child := range slices.AppendSeq(slices.Clone(s.AllOf), maps.Values(s.Properties)) {
		addSharedModels(models, &child)
	}
	if s.Items != nil {
		addSharedModels(models, s.Items.Schema)
	}
	if s.AdditionalProperties != nil {
		addSharedModels(models, s.AdditionalProperties.Schema)
	}
}

// addPaths describes the operations on the main resource of k, whose models are name and listName.
func addPaths(paths object, k *kind.Kind, name, listName string) {
	patchTypes := []string{string(types.JSONPatchType), string(types.MergePatchType), string(types.ApplyYAMLPatchType)}
	if !k.IsCustom {
		patchTypes = append(patchTypes, string(types.StrategicMergePatchType))
	}
	paths[k.Path("{namespace}", "")] = object{"get": newOperation(k, "list", listName), "post": newOperation(k, "post", name, runtime.ContentTypeJSON)}
	paths[k.Path("{namespace}", "{name}")] = object{
		"get": newOperation(k, "get", name), "put": newOperation(k, "put", name, runtime.ContentTypeJSON),
		"patch": newOperation(k, "patch", name, patchTypes...), "delete": newOperation(k, "delete", metav1.Status{}.OpenAPIModelName()),
	}
}

// newOperation describes an operation that returns the model responseName, and accepts a body in one of mediaTypes.
func newOperation(k *kind.Kind, action, responseName string, mediaTypes ...string) object {
	operation := object{
		"x-kubernetes-action": action, kindExtension: describeKind(k.GroupVersionKind),
		"responses": object{"200": object{"description": "OK", "content": object{runtime.ContentTypeJSON: object{"schema": NewReference(responseName)}}}},
	}
	if len(mediaTypes) == 0 {
		return operation
	}
	content := object{}
	for _, mediaType := range mediaTypes {
		content[mediaType] = object{}
	}
	var parameters []object
	for _, name := range []string{"dryRun", "fieldManager", "fieldValidation"} {
		parameters = append(parameters, object{"name": name, "in": "query", "schema": spec.StringProperty()})
	}
	operation["requestBody"], operation["parameters"] = object{"content": content}, parameters
	return operation
}
