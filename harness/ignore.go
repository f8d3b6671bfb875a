package harness

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8sruntime "k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/properties"
)

// validateIgnore rejects an entry of Config.Ignore that can match nothing.
func (r *resolvedConfig) validateIgnore() error {
	for _, entry := range r.rules.Ignore {
		if err := r.validateIgnoreEntry(entry); err != nil {
			return fmt.Errorf("Config.Ignore has %q, but %w", entry, err)
		}
	}
	return nil
}

func (r *resolvedConfig) validateIgnoreEntry(entry string) error {
	// A field's path may contain a slash too, but only after a dot.
	switch prefix, about, hasSlash := strings.Cut(entry, "/"); {
	case hasSlash && (slices.Contains(r.listPropertyNames(), prefix) || prefix == properties.UpgradeName):
		return r.validateFindingKind(prefix, about)
	case hasSlash && !strings.Contains(prefix, "."):
		return fmt.Errorf("there is no property %q; expected one of %v", prefix, r.listPropertyNames())
	}
	beforeItem, _, _ := strings.Cut(entry, "[")
	path := strings.Split(beforeItem, ".")
	roots, err := r.listFieldTrees(path[0])
	if err != nil || entry == path[0]+".errors" { // The latter stands for the errors of the kind's reconciles.
		return err
	}
	for _, root := range roots {
		if err = root.validatePath(path); err == nil {
			break
		}
	}
	return err
}

// kindlessAboutPattern matches the IDs of built-in properties in which no kind follows the property's name.
var kindlessAboutPattern = regexp.MustCompile(`^((rbac|no-panic|invariant)/|convergence/[a-z]|[^/]+/readopted\b)`)

// validateFindingKind checks the kind in the ID of a built-in property's finding. It does not check the path,
// which may name a field that the CRD prunes.
func (r *resolvedConfig) validateFindingKind(propertyName, about string) error {
	isBuiltIn := slices.ContainsFunc(properties.Default(), func(p properties.Property) bool { return p.Name == propertyName })
	if !isBuiltIn || kindlessAboutPattern.MatchString(propertyName+"/"+about) {
		return nil
	}
	_, err := r.listFieldTrees(about[:strings.IndexAny(about+"/", "./")])
	return err
}

// fieldTree returns the fields of a value, or nil if it may have any field. It is lazy because types may be recursive.
type fieldTree func() map[string]fieldTree

func allowAnyField() map[string]fieldTree { return nil }

// validatePath checks that path, whose first element names the tree itself, leads to a field.
func (tree fieldTree) validatePath(path []string) error {
	for i := 1; i < len(path); i++ {
		fields, parentPath := tree(), strings.Join(path[:i], ".")
		switch tree = fields[path[i]]; {
		case fields == nil:
			return nil
		case len(fields) == 0:
			return fmt.Errorf("%s has no fields; an item of a list is written like conditions[Ready]", parentPath)
		case tree == nil:
			return fmt.Errorf("%s has no field %q; it has %s", parentPath, path[i], strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
		}
	}
	return nil
}

// listFieldTrees returns a tree for each version of each kind with this name, or an error if there is none.
func (r *resolvedConfig) listFieldTrees(kind string) (trees []fieldTree, err error) {
	for _, crd := range r.crds {
		for _, version := range crd.Spec.Versions {
			if crd.Spec.Names.Kind == kind && version.Schema != nil {
				trees = append(trees, newSchemaTree(*version.Schema.OpenAPIV3Schema, true))
			}
		}
	}
	for _, scheme := range []*k8sruntime.Scheme{r.subject.Scheme, clientgoscheme.Scheme} {
		for gvk, goType := range scheme.AllKnownTypes() {
			if gvk.Kind == kind && !slices.ContainsFunc(r.crds, func(crd *apiextensionsv1.CustomResourceDefinition) bool { return getGroupKind(crd) == gvk.GroupKind() }) {
				trees = append(trees, newTypeTree(goType))
			}
		}
	}
	switch {
	case trees != nil:
		return trees, nil
	case slices.ContainsFunc(r.catalog.Resources(), func(resource api.Resource) bool { return resource.Kind == kind }):
		return []fieldTree{allowAnyField}, nil
	}
	return nil, fmt.Errorf(`neither the cluster nor Config.Scheme has a kind %q; expected an entry such as "Job.status.active" or "idempotence/Job.status.active"`, kind)
}

func newSchemaTree(props apiextensionsv1.JSONSchemaProps, hasMetadata bool) fieldTree {
	if props.AdditionalProperties != nil || ptr.Deref(props.XPreserveUnknownFields, false) {
		return allowAnyField
	}
	return func() map[string]fieldTree {
		fields := map[string]fieldTree{}
		for name, property := range props.Properties {
			fields[name] = newSchemaTree(property, property.XEmbeddedResource)
		}
		if hasMetadata {
			fields["metadata"] = newTypeTree(reflect.TypeFor[metav1.ObjectMeta]())
		}
		return fields
	}
}

func newTypeTree(goType reflect.Type) fieldTree {
	for goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}
	entry := value.TypeReflectEntryOf(goType)
	if goType.Kind() == reflect.Map || entry.CanConvertToUnstructured() {
		return allowAnyField
	}
	return func() map[string]fieldTree {
		fields := map[string]fieldTree{}
		for name, field := range entry.Fields() {
			fields[name] = newTypeTree(field.GetFrom(reflect.New(goType).Elem()).Type())
		}
		return fields
	}
}
