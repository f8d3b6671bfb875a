// Package crdschema converts a CRD's schema to the forms that upstream's libraries take.
package crdschema

import (
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
)

// NewStructural returns props as a structural schema, for pruning, defaulting and CEL, and in the
// internal API version, for validation.NewSchemaValidator.
func NewStructural(props *apiextensionsv1.JSONSchemaProps) (*schema.Structural, *apiextensions.JSONSchemaProps, error) {
	internal := &apiextensions.JSONSchemaProps{}
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(props, internal, nil); err != nil {
		return nil, nil, err
	}
	structural, err := schema.NewStructural(internal)
	return structural, internal, err
}
