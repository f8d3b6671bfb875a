package workload

import (
	"context"
	"regexp"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/runtime"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/levelcheck/levelcheck/internal/crdschema"
)

// schemaValidator validates objects against a CRD schema as the API server does. The zero value accepts any object.
type schemaValidator struct {
	structural *structuralschema.Structural
	openAPI    validation.SchemaValidator
	cel        *cel.Validator
}

// newLazyValidator returns a function that compiles schema on its first call. An invalid schema gives the zero
// value, because installing the CRD reports that error.
func newLazyValidator(schema *apiextensionsv1.JSONSchemaProps) func() schemaValidator {
	return sync.OnceValue(func() schemaValidator {
		if schema == nil {
			return schemaValidator{}
		}
		structural, _, err := crdschema.NewStructural(schema)
		if err != nil {
			return schemaValidator{}
		}
		return schemaValidator{
			structural: structural,
			openAPI:    validation.NewSchemaValidatorFromOpenAPI(structural.ToKubeOpenAPI()),
			cel:        cel.NewValidator(structural, true, celconfig.PerCallLimit),
		}
	})
}

// isValid reports whether the update from old to updated passes validation. For a create, old is nil.
func (v schemaValidator) isValid(old, updated jsonObject) bool {
	if v.structural == nil {
		return true
	}
	object := v.applyDefaults(updated)
	if len(validation.ValidateCustomResource(nil, object, v.openAPI)) > 0 ||
		len(listtype.ValidateListSetsAndMaps(nil, v.structural, object)) > 0 {
		return false
	}
	var previous any
	if old != nil {
		previous = v.applyDefaults(old)
	}
	errs, _ := v.cel.Validate(context.Background(), nil, v.structural, object, previous, celconfig.RuntimeCELCostBudget)
	return len(errs) == 0
}

func (v schemaValidator) applyDefaults(object jsonObject) jsonObject {
	object = runtime.DeepCopyJSON(object)
	defaulting.Default(object, v.structural)
	return object
}

// hasInvertedBounds reports whether value is an object with a field such as minReplicas that exceeds its
// maxReplicas. Few CRDs forbid that, but their operators do.
func hasInvertedBounds(value any) bool {
	object, _ := value.(jsonObject)
	for name, field := range object {
		suffix, isMinimum := strings.CutPrefix(name, "min")
		low, hasLow := field.(int64)
		if high, hasHigh := object["max"+suffix].(int64); isMinimum && hasLow && hasHigh && low > high {
			return true
		}
	}
	return false
}

// The editable paths of built-in kinds, which have no schema to validate against.
var (
	editableMetadata = regexp.MustCompile(`^metadata\.`)
	editableContent  = regexp.MustCompile(`^(data|stringData|binaryData|spec\.(replicas|suspend))(\.|$)`)
	editableTemplate = regexp.MustCompile(`^spec\.template\.(spec\.containers\.(image|env)$|metadata\.labels\.)`)
)

// isEditableBuiltInField reports whether the API server always accepts a change at dottedPath.
func (s *sampleSource) isEditableBuiltInField(dottedPath string) bool {
	return editableMetadata.MatchString(dottedPath) || s.body["immutable"] != true && editableContent.MatchString(dottedPath) ||
		s.target.APIVersion == "apps/v1" && editableTemplate.MatchString(dottedPath)
}
