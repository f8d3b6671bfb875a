package manifest

import (
	"fmt"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"

	"github.com/levelcheck/levelcheck/internal/crdschema"
)

// CheckFields returns an error if the object has an unknown field, as kubectl does. The API server
// would drop the field silently. props is the schema of a custom resource, or nil for a built-in kind.
func (d Document) CheckFields(props *apiextensionsv1.JSONSchemaProps) error {
	if props == nil {
		return d.checkBuiltInFields()
	}
	structural, _, err := crdschema.NewStructural(props)
	if err != nil {
		return fmt.Errorf("%s: invalid CRD schema: %w", d.Source, err)
	}
	fields := d.Object.DeepCopy().Object
	unknownPaths := pruning.PruneWithOptions(fields, structural, true, schema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
	// The API server reports metadata of the wrong type.
	_, unknownMetadataPaths := objectmeta.CoerceWithOptions(nil, fields, structural, true, objectmeta.CoerceOptions{ReturnUnknownFieldPaths: true})
	if unknownPaths = append(unknownPaths, unknownMetadataPaths...); len(unknownPaths) > 0 {
		return fmt.Errorf("%s: the CRD has no field %s; correct the file, or regenerate the CRD", d.Source, strings.Join(unknownPaths, ", "))
	}
	return nil
}

func (d Document) checkBuiltInFields() error {
	typed, _ := clientgoscheme.Scheme.New(d.Object.GroupVersionKind()) // It is nil for other kinds.
	if d.hasKind(crdKind) {
		typed = &apiextensionsv1.CustomResourceDefinition{}
	}
	if typed == nil {
		return nil
	}
	// The API server reports a value of the wrong type, with the path of its field.
	if err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(d.Object.Object, typed, true); runtime.IsStrictDecodingError(err) {
		return fmt.Errorf("%s is not a valid %s: %w", d.Source, d.Object.GetKind(), err)
	}
	return nil
}
