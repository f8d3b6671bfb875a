package custom

import (
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kube-openapi/pkg/util"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/levelcheck/levelcheck/models/apiserver/internal/openapi"
)

// newRootModel returns the OpenAPI schema of an object whose CRD has the schema s.
func newRootModel(s *structural.Structural) *spec.Schema {
	root := s.ToKubeOpenAPI()
	addObjectFields(root, true)
	return root
}

func (s *strategy) DescribeModels() (name string, models map[string]*spec.Schema) {
	name = util.ToRESTFriendlyName(s.kind.APIVersion + "." + s.kind.Kind)
	return name, map[string]*spec.Schema{name: newRootModel(s.schema)}
}

// addObjectFields adds apiVersion, kind and metadata to the root schema and to each embedded resource.
func addObjectFields(s *spec.Schema, isRoot bool) {
	for name, property := range s.Properties {
		addObjectFields(&property, false)
		s.Properties[name] = property
	}
	if s.Items != nil && s.Items.Schema != nil {
		addObjectFields(s.Items.Schema, false)
	}
	if s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil {
		addObjectFields(s.AdditionalProperties.Schema, false)
	}
	if embedded, _ := s.Extensions.GetBool("x-kubernetes-embedded-resource"); isRoot || embedded {
		s.SetProperty("apiVersion", *spec.StringProperty())
		s.SetProperty("kind", *spec.StringProperty())
		s.SetProperty("metadata", *openapi.NewReference(metav1.ObjectMeta{}.OpenAPIModelName()))
	}
}
