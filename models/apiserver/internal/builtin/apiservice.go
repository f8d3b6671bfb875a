package builtin

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/levelcheck/levelcheck/internal/gotype"
)

var apiRegistrationVersion = schema.GroupVersion{Group: "apiregistration.k8s.io", Version: "v1"}

// APIService has the JSON form of the type in k8s.io/kube-aggregator. Requiring that module could upgrade a user's copy.
type APIService struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec struct {
		Service *struct {
			Namespace string `json:"namespace,omitempty"`
			Name      string `json:"name,omitempty"`
			Port      *int32 `json:"port,omitempty"`
		} `json:"service,omitempty"`
		Group                 string `json:"group,omitempty"`
		Version               string `json:"version,omitempty"`
		InsecureSkipTLSVerify bool   `json:"insecureSkipTLSVerify,omitempty"`
		CABundle              []byte `json:"caBundle,omitempty"`
		GroupPriorityMinimum  int32  `json:"groupPriorityMinimum"`
		VersionPriority       int32  `json:"versionPriority"`
	} `json:"spec"`
	Status struct {
		Conditions []struct {
			Type               string      `json:"type"`
			Status             string      `json:"status"`
			LastTransitionTime metav1.Time `json:"lastTransitionTime"`
			Reason             string      `json:"reason,omitempty"`
			Message            string      `json:"message,omitempty"`
		} `json:"conditions,omitempty" patchStrategy:"merge" patchMergeKey:"type"`
	} `json:"status"`
}

// OpenAPIModelName returns the name of upstream's type.
func (APIService) OpenAPIModelName() string {
	return "io.k8s.kube-aggregator.pkg.apis.apiregistration.v1.APIService"
}

// DeepCopyObject implements runtime.Object.
func (s *APIService) DeepCopyObject() runtime.Object {
	content, _ := gotype.ToMap(s) // No field can fail to convert.
	copied, _, _ := gotype.FromMap[APIService](content)
	return copied
}

var apiServiceHooks = hooks[APIService]{validateName: allowAnyName, setDefaults: func(s *APIService) {
	if s.Spec.Service != nil {
		defaultIfNil(&s.Spec.Service.Port, 443)
	}
}}
