// Package custom builds the served kinds of a CustomResourceDefinition.
package custom

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/utils/ptr"

	"github.com/levelcheck/levelcheck/internal/hookpath"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
)

// NewKinds returns one Kind per version of crd, the preferred version first. Schemas compile on first use.
func NewKinds(crd *apiextensionsv1.CustomResourceDefinition) ([]*kind.Kind, error) {
	if errs := validateCRD(crd); len(errs) > 0 {
		return nil, fmt.Errorf("CRD %q is invalid: %w", crd.Name, errs.ToAggregate())
	}
	var kinds []*kind.Kind
	var storage *kind.Kind
	for i, v := range crd.Spec.Versions {
		k := newKind(crd, i)
		if v.Storage && v.Served {
			storage = k
		}
		kinds = append(kinds, k)
	}
	slices.SortFunc(kinds, func(a, b *kind.Kind) int { return version.CompareKubeAwareVersionStrings(b.Version, a.Version) })
	if storage == nil {
		// api.Change objects use the storage version, so it must be a served one.
		storage = kinds[max(0, slices.IndexFunc(kinds, func(k *kind.Kind) bool { return !k.IsUnserved }))]
	}
	for _, k := range kinds {
		k.Versions, k.Storage = kinds, storage
	}
	return kinds, nil
}

// validateCRD returns the errors that can be detected without compiling a schema.
func validateCRD(crd *apiextensionsv1.CustomResourceDefinition) (errs field.ErrorList) {
	spec, fieldPath := crd.Spec, field.NewPath("spec")
	require := func(present bool, path *field.Path) {
		if !present {
			errs = append(errs, field.Required(path, ""))
		}
	}
	require(spec.Group != "", fieldPath.Child("group"))
	require(spec.Names.Kind != "", fieldPath.Child("names", "kind"))
	require(spec.Names.Plural != "", fieldPath.Child("names", "plural"))
	if expectedName := spec.Names.Plural + "." + spec.Group; len(errs) == 0 && crd.Name != expectedName {
		errs = append(errs, field.Invalid(field.NewPath("metadata", "name"), crd.Name, "must be "+expectedName))
	}
	if scopes := []apiextensionsv1.ResourceScope{apiextensionsv1.ClusterScoped, apiextensionsv1.NamespaceScoped}; !slices.Contains(scopes, spec.Scope) {
		errs = append(errs, field.NotSupported(fieldPath.Child("scope"), spec.Scope, scopes))
	}
	storageVersionCount, seen := 0, map[string]bool{}
	for i, v := range spec.Versions {
		fieldPath := fieldPath.Child("versions").Index(i)
		require(v.Name != "", fieldPath.Child("name"))
		require(v.Schema != nil && v.Schema.OpenAPIV3Schema != nil, fieldPath.Child("schema", "openAPIV3Schema"))
		if seen[v.Name] {
			errs = append(errs, field.Duplicate(fieldPath.Child("name"), v.Name))
		}
		seen[v.Name] = true
		if v.Storage {
			storageVersionCount++
		}
	}
	if storageVersionCount != 1 {
		errs = append(errs, field.Invalid(fieldPath.Child("versions"), storageVersionCount, "exactly one version must have storage: true"))
	}
	return errs
}

func newKind(crd *apiextensionsv1.CustomResourceDefinition, index int) *kind.Kind {
	names, v := crd.Spec.Names, &crd.Spec.Versions[index]
	gv := schema.GroupVersion{Group: crd.Spec.Group, Version: v.Name}
	k := &kind.Kind{
		Resource: api.Resource{
			GroupVersionKind: gv.WithKind(names.Kind),
			Plural:           names.Plural,
			Namespaced:       crd.Spec.Scope == apiextensionsv1.NamespaceScoped,
		},
		APIVersion:              gv.String(),
		Singular:                cmp.Or(names.Singular, strings.ToLower(names.Kind)),
		ListKind:                cmp.Or(names.ListKind, names.Kind+"List"),
		ShortNames:              names.ShortNames,
		Categories:              names.Categories,
		ConversionPath:          hookpath.ResolveConversion(crd.Spec.Conversion),
		ResetFields:             map[string][][]string{"": nil},
		SelectableFields:        map[string]func(map[string]any) string{},
		IsCustom:                true,
		IsUnserved:              !v.Served,
		RequiresResourceVersion: true,
	}
	subresources := ptr.Deref(v.Subresources, apiextensionsv1.CustomResourceSubresources{})
	if subresources.Status != nil {
		k.ResetFields = map[string][][]string{"": {{"status"}}, "status": {{"spec"}}}
	}
	if s := subresources.Scale; s != nil {
		k.Scale = &kind.Scale{SpecReplicasPath: splitJSONPath(s.SpecReplicasPath), StatusReplicasPath: splitJSONPath(s.StatusReplicasPath), GetSelector: newFieldGetter(ptr.Deref(s.LabelSelectorPath, ""))}
	}
	for _, f := range v.SelectableFields {
		k.SelectableFields[strings.TrimPrefix(f.JSONPath, ".")] = newFieldGetter(f.JSONPath)
	}
	if v.Deprecated {
		k.DeprecationWarning = ptr.Deref(v.DeprecationWarning, fmt.Sprintf("%s %s is deprecated", gv, names.Kind))
	}
	k.Strategy = newStrategy(k, crd, index)
	return k
}

func splitJSONPath(jsonPath string) []string {
	return strings.Split(strings.TrimPrefix(jsonPath, "."), ".")
}

func newFieldGetter(jsonPath string) func(map[string]any) string {
	path := splitJSONPath(jsonPath)
	return func(object map[string]any) string {
		if v := jsonvalue.Lookup(object, path...); v != nil {
			return fmt.Sprint(v)
		}
		return ""
	}
}
