package custom

import (
	"context"
	"math"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/model"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/common"

	"github.com/levelcheck/levelcheck/internal/fastpath"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
)

// validator validates objects against the schema of one CRD version.
type validator struct {
	schema                                 *structural.Structural
	compiled                               *compiledSchema
	getObjectValidator, getStatusValidator func() (validation.SchemaValidator, error)
	cel                                    *cel.Validator
	hasEmbeddedResources                   bool
}

func newValidator(props *apiextensions.JSONSchemaProps, o *compiledSchema) *validator {
	s := o.Structural
	newLazyValidator := func(props apiextensions.JSONSchemaProps) func() (validation.SchemaValidator, error) {
		return sync.OnceValues(func() (validation.SchemaValidator, error) {
			v, _, err := validation.NewSchemaValidator(&props)
			return v, err
		})
	}
	v := &validator{schema: s, compiled: o, getObjectValidator: newLazyValidator(*props), getStatusValidator: newLazyValidator(props.Properties["status"])}
	v.cel = cel.NewValidator(s, true, celconfig.PerCallLimit)
	(&structural.Visitor{Structural: func(s *structural.Structural) bool {
		v.hasEmbeddedResources = v.hasEmbeddedResources || s.XEmbeddedResource
		return false
	}}).Visit(s)
	return v
}

func (v *validator) validate(w *kind.Write, scale *kind.Scale) (errs field.ErrorList) {
	var old any
	// Ratcheting ignores errors in values that the update does not change.
	var ratchet *common.CorrelatedObject
	if w.Old.Exists() {
		old = w.Old.Content
	}
	validByFastPath := fastpath.Enabled() && v.compiled.isValid(w.New.Content, old)
	if old != nil && (!validByFastPath || v.cel != nil) {
		ratchet = common.NewCorrelatedObject(w.New.Content, old, &model.Structural{Structural: v.schema})
	}
	if !validByFastPath {
		errs = v.validateSchema(w, ratchet)
	}
	if scale != nil {
		if w.Subresource != "status" {
			errs = append(errs, validateReplicas(w.New, scale.SpecReplicasPath)...)
		}
		errs = append(errs, validateReplicas(w.New, scale.StatusReplicasPath)...)
	}
	return append(errs, v.validateCELRules(w, ratchet, errs)...)
}

func (v *validator) validateSchema(w *kind.Write, ratchet *common.CorrelatedObject) field.ErrorList {
	errs := v.validateValues(w, ratchet)
	if v.hasEmbeddedResources && w.Subresource != "status" {
		errs = append(errs, validateEmbedded(w.New.Content, v.schema)...)
	}
	if found := listtype.ValidateListSetsAndMaps(nil, v.schema, w.New.Content); len(found) > 0 &&
		len(listtype.ValidateListSetsAndMaps(nil, v.schema, w.Old.Content)) == 0 {
		errs = append(errs, found...)
	}
	return errs
}

func (v *validator) validateValues(w *kind.Write, ratchet *common.CorrelatedObject) field.ErrorList {
	build, fieldPath, value, old := v.getObjectValidator, (*field.Path)(nil), any(w.New.Content), any(w.Old.Content)
	if w.Subresource == "status" {
		build, fieldPath, value, old = v.getStatusValidator, field.NewPath("status"), w.New.Content["status"], w.Old.Content["status"]
		ratchet = ratchet.Key("status")
		if value == nil {
			return nil
		}
	}
	schema, err := build()
	switch {
	case err != nil:
		return field.ErrorList{field.InternalError(fieldPath, err)}
	case !w.Old.Exists():
		return validation.ValidateCustomResource(fieldPath, value, schema)
	}
	return validation.ValidateCustomResourceUpdate(fieldPath, value, old, schema, validation.WithRatcheting(ratchet))
}

func (v *validator) validateCELRules(w *kind.Write, ratchet *common.CorrelatedObject, previous field.ErrorList) field.ErrorList {
	if v.cel == nil {
		return nil
	}
	if slices.ContainsFunc(previous, blocksCELRules) {
		return field.ErrorList{field.Invalid(nil, nil, "some validation rules were not checked because the object was invalid; correct the existing errors to complete validation")}
	}
	var old any
	var options []cel.Option
	if w.Old.Exists() {
		old, options = w.Old.Content, []cel.Option{cel.WithRatcheting(ratchet)}
	}
	// context.Background has no Done channel, so the shared validator is not bound to a synctest bubble.
	errs, _ := v.cel.Validate(context.Background(), nil, v.schema, w.New.Content, old, celconfig.RuntimeCELCostBudget, options...)
	return errs
}

// blocksCELRules reports whether err means that the object does not have the types that CEL rules assume.
func blocksCELRules(err *field.Error) bool {
	switch err.Type {
	case field.ErrorTypeNotSupported, field.ErrorTypeRequired, field.ErrorTypeTooLong, field.ErrorTypeTooMany, field.ErrorTypeTypeInvalid:
		return true
	}
	return false
}

func validateReplicas(o kind.Object, path []string) field.ErrorList {
	v := jsonvalue.Lookup(o.Content, path...)
	if n, ok := v.(int64); v == nil || ok && n >= 0 && n <= math.MaxInt32 {
		return nil
	}
	return field.ErrorList{field.Invalid(field.NewPath("."+strings.Join(path, ".")), v, "should be a non-negative integer")}
}
