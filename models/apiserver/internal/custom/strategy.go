package custom

import (
	"fmt"
	"slices"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/levelcheck/levelcheck/internal/crdschema"
	"github.com/levelcheck/levelcheck/internal/fastpath"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/openapi"
)

// strategy implements kind.Strategy for one version of a CRD.
type strategy struct {
	kind    *kind.Kind
	compile func() error

	schema        *structural.Structural
	compiled      *compiledSchema
	validator     *validator
	typeConverter managedfields.TypeConverter
}

func newStrategy(k *kind.Kind, crd *apiextensionsv1.CustomResourceDefinition, index int) *strategy {
	s := &strategy{kind: k}
	s.compile = sync.OnceValue(func() error {
		fieldPath := field.NewPath("spec", "versions").Index(index).Child("schema", "openAPIV3Schema")
		if err := s.compileSchemas(crd.Spec.Versions[index].Schema.OpenAPIV3Schema, fieldPath); err != nil {
			return fmt.Errorf("CRD %q is invalid: %w", crd.Name, err)
		}
		return nil
	})
	return s
}

func (s *strategy) compileSchemas(source *apiextensionsv1.JSONSchemaProps, fieldPath *field.Path) (err error) {
	var props *apiextensions.JSONSchemaProps
	if s.schema, props, err = crdschema.NewStructural(source); err != nil {
		return fmt.Errorf("%s: %w", fieldPath, err)
	}
	if errs := structural.ValidateStructural(fieldPath, s.schema); len(errs) > 0 {
		return errs.ToAggregate()
	}
	if err := defaulting.PruneDefaults(s.schema); err != nil {
		return fmt.Errorf("%s: %w", fieldPath, err)
	}
	if s.typeConverter, err = openapi.NewTypeConverter(s.kind.GroupVersionKind, newRootModel(s.schema)); err != nil {
		return fmt.Errorf("%s: %w", fieldPath, err)
	}
	s.compiled = compileSchema(s.schema)
	s.validator = newValidator(props, s.compiled)
	return nil
}

func (s *strategy) Compile() error { return s.compile() }

func (s *strategy) TypeConverter() managedfields.TypeConverter { return s.typeConverter }

func (s *strategy) EmptyObject() kind.Object {
	return kind.Object{Content: map[string]any{"apiVersion": s.kind.APIVersion, "kind": s.kind.Kind}}
}

func (s *strategy) Normalize(content map[string]any) (kind.Object, []error, error) {
	return s.normalizeContent(content, true)
}

func (s *strategy) Prune(o kind.Object) (kind.Object, error) {
	return o.WithoutManagedFields(func(content map[string]any) (kind.Object, error) {
		pruned, _, err := s.normalizeContent(content, false)
		return pruned, err
	})
}

func (s *strategy) normalizeContent(content map[string]any, withDefaults bool) (o kind.Object, strictErrors []error, err error) {
	meta, unknown, err := coerceMetadata(content)
	if err != nil {
		return o, nil, err
	}
	if !fastpath.Enabled() || !s.compiled.isNormalized(content, true) {
		delete(content, "metadata")
		content = runtime.DeepCopyJSON(content)
		unknown = append(unknown, pruning.PruneWithOptions(content, s.schema, true, structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})...)
		defaulting.PruneNonNullableNullsWithoutDefaults(content, s.schema)
		if s.validator.hasEmbeddedResources {
			err, paths := objectmeta.CoerceWithOptions(nil, content, s.schema, false, objectmeta.CoerceOptions{ReturnUnknownFieldPaths: true})
			if err != nil {
				return o, nil, err
			}
			unknown = append(unknown, paths...)
		}
		if o.NeedsNormalization = !withDefaults; withDefaults {
			defaulting.Default(content, s.schema)
		}
	}
	content["metadata"], o.Content = meta, content
	for _, path := range unknown {
		strictErrors = append(strictErrors, fmt.Errorf("unknown field %q", path))
	}
	return o, strictErrors, nil
}

func (s *strategy) Default(content map[string]any) (kind.Object, error) {
	o := kind.Object{Content: content}
	if fastpath.Enabled() && s.compiled.isNormalized(content, true) {
		o.NeedsNormalization = !isCanonicalMetadata(o.Meta())
		return o, nil
	}
	o = kind.Object{Content: o.DeepCopy(), NeedsNormalization: true}
	defaulting.Default(o.Content, s.schema)
	return o, nil
}

func (s *strategy) Admit(*kind.Write) error { return nil }

func (s *strategy) Prepare(w *kind.Write) error {
	_, hasStatus := s.kind.ResetFields["status"]
	if w.Subresource == "status" {
		sent := w.New
		w.New = w.Old.ShallowCopy()
		w.New.NeedsNormalization = sent.NeedsNormalization
		w.New.SetMeta("managedFields", sent.Meta()["managedFields"])
		jsonvalue.Set(w.New.Content, sent.Content["status"], "status")
	} else {
		if hasStatus {
			jsonvalue.Set(w.New.Content, w.Old.Content["status"], "status")
		}
		if !jsonvalue.EqualExcept(w.New.Content, w.Old.Content, "metadata") {
			w.New.SetMeta("generation", w.Old.Generation()+1)
		}
		w.Warnings = append(w.Warnings, listFinalizerWarnings(w)...)
	}
	if w.New.Content["status"] == nil && slices.Contains(s.compiled.defaultedFields, "status") {
		w.New.NeedsNormalization = true
	}
	return nil
}

func (s *strategy) Validate(w *kind.Write) field.ErrorList {
	return s.validator.validate(w, s.kind.Scale)
}

func (s *strategy) ValidateName(name string, prefix bool) []string {
	return apivalidation.NameIsDNSSubdomain(name, prefix)
}
