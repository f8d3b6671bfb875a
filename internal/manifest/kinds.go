package manifest

import (
	"errors"
	"fmt"
	"reflect"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "sigs.k8s.io/json"
)

var (
	crdKind        = apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition")
	mutatingKind   = admissionregistrationv1.SchemeGroupVersion.WithKind("MutatingWebhookConfiguration")
	validatingKind = admissionregistrationv1.SchemeGroupVersion.WithKind("ValidatingWebhookConfiguration")
)

// ReadCRDs returns the CustomResourceDefinitions at paths. Each path must contain one. Other objects and
// kustomize patches of CRDs are skipped.
func (r *Reader) ReadCRDs(paths []string) ([]*apiextensionsv1.CustomResourceDefinition, error) {
	documents, err := r.readMatching(paths, crdKind.Kind, func(document Document) bool {
		return document.hasKind(crdKind) && (hasField(document.Object.Object, "spec", "names") || hasField(document.Object.Object, "spec", "group"))
	})
	if err != nil {
		return nil, err
	}
	values, err := convertDocuments[apiextensionsv1.CustomResourceDefinition](documents, crdKind)
	if err != nil {
		return nil, err
	}
	crds := make([]*apiextensionsv1.CustomResourceDefinition, len(values))
	for i := range values {
		crds[i] = &values[i]
	}
	return crds, nil
}

// ReadWebhooks returns the admission webhook configurations at paths. Each path must contain one. Other
// objects and kustomize patches of configurations are skipped.
func (r *Reader) ReadWebhooks(paths []string) ([]admissionregistrationv1.MutatingWebhookConfiguration, []admissionregistrationv1.ValidatingWebhookConfiguration, error) {
	documents, err := r.readMatching(paths, mutatingKind.Kind+" or "+validatingKind.Kind, func(document Document) bool {
		return (document.hasKind(mutatingKind) || document.hasKind(validatingKind)) && definesWebhook(document)
	})
	if err != nil {
		return nil, nil, err
	}
	mutating, err := convertDocuments[admissionregistrationv1.MutatingWebhookConfiguration](documents, mutatingKind)
	if err != nil {
		return nil, nil, err
	}
	validating, err := convertDocuments[admissionregistrationv1.ValidatingWebhookConfiguration](documents, validatingKind)
	if err != nil {
		return nil, nil, err
	}
	return mutating, validating, nil
}

// definesWebhook distinguishes a configuration from a patch, which lacks clientConfig or rules.
func definesWebhook(document Document) bool {
	webhooks, _ := document.Object.Object["webhooks"].([]any)
	for _, webhook := range webhooks {
		if webhook, ok := webhook.(map[string]any); ok && hasField(webhook, "clientConfig") && hasField(webhook, "rules") {
			return true
		}
	}
	return false
}

// convertDocuments returns the documents of kind as typed objects, without exact duplicates.
func convertDocuments[T any](documents []Document, kind schema.GroupVersionKind) ([]T, error) {
	var values []T
	documentByName := map[string]Document{}
	for _, document := range documents {
		if !document.hasKind(kind) {
			continue
		}
		if actual, expected := document.Object.GetAPIVersion(), kind.GroupVersion().String(); actual != expected {
			return nil, fmt.Errorf("%s is a %s of %s, which Kubernetes does not serve; convert it to %s", document.Source, kind.Kind, actual, expected)
		}
		name := document.Object.GetName()
		if first, ok := documentByName[name]; ok {
			if !reflect.DeepEqual(first.Object, document.Object) {
				return nil, fmt.Errorf("%s %s is defined differently in %s and in %s; remove one definition", kind.Kind, name, first.Source, document.Source)
			}
			continue
		}
		documentByName[name] = document
		var value T
		// Unlike the unstructured converter, the JSON decoder names the field that has the wrong type.
		data, marshalErr := document.Object.MarshalJSON()
		strictErrs, err := kjson.UnmarshalStrict(data, &value)
		if err := errors.Join(append(strictErrs, marshalErr, err)...); err != nil {
			return nil, fmt.Errorf("%s is not a valid %s: %w", document.Source, kind.Kind, err)
		}
		values = append(values, value)
	}
	return values, nil
}

// hasKind reports whether the document has the group and kind of kind, in any version.
func (d Document) hasKind(kind schema.GroupVersionKind) bool {
	return d.Object.GroupVersionKind().GroupKind() == kind.GroupKind()
}

func hasField(object map[string]any, path ...string) bool {
	value, _, _ := unstructured.NestedFieldNoCopy(object, path...)
	return value != nil
}
