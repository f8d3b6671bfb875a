// Package gadget defines Gadget, a kind with optional fields, a reference and no limit on its name.
//
// +kubebuilder:object:generate=true
// +groupName=corpus.levelcheck.test
// +versionName=v1
package gadget

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
)

//go:generate go run sigs.k8s.io/controller-tools/cmd/controller-gen@v0.23.0 object crd paths=. output:crd:dir=../../../testdata/gadget/crds

// Gadget specifies a server.
//
// +kubebuilder:object:root=true
type Gadget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec Spec `json:"spec"`
}

// Spec is the desired state of a Gadget.
type Spec struct {
	// SecretName names the Secret with the server's token.
	SecretName string `json:"secretName"`
	// Metrics enables the metrics endpoint.
	Metrics *Metrics `json:"metrics,omitempty"`
	// Settings holds the server's configuration.
	Settings map[string]string `json:"settings,omitempty"`
}

// Metrics configures the metrics endpoint.
type Metrics struct {
	// Port is its TCP port.
	Port int32 `json:"port"`
}

// GadgetList is a list of Gadgets.
//
// +kubebuilder:object:root=true
type GadgetList struct { //nolint:revive // The name is that of its kind.
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Gadget `json:"items"`
}

// NewScheme returns a scheme with Gadget, Widget and the built-in kinds.
func NewScheme() *runtime.Scheme {
	s := v1.NewScheme()
	s.AddKnownTypes(v1.GroupVersion, &Gadget{}, &GadgetList{})
	return s
}
