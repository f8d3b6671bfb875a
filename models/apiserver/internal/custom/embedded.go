package custom

import (
	"context"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// validateEmbedded validates the embedded resources in content. objectmeta.Validate takes a context since
// v0.37, and the user's go.mod selects the version, so both signatures are supported.
func validateEmbedded(content map[string]any, s *structuralschema.Structural) field.ErrorList {
	switch validate := any(objectmeta.Validate).(type) {
	case func(*field.Path, any, *structuralschema.Structural, bool) field.ErrorList:
		return validate(nil, content, s, false)
	case func(context.Context, *field.Path, any, *structuralschema.Structural, bool) field.ErrorList:
		return validate(context.Background(), nil, content, s, false)
	}
	panic("levelcheck does not support this version of k8s.io/apiextensions-apiserver")
}
