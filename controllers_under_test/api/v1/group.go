// Package v1 defines Widget, the kind that every controller of the corpus reconciles.
//
// +kubebuilder:object:generate=true
// +groupName=corpus.levelcheck.test
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
)

//go:generate go run sigs.k8s.io/controller-tools/cmd/controller-gen@v0.23.0 object crd paths=. output:crd:dir=../../../testdata/crds

// The controllers derive the names of Jobs and StatefulSets from a Widget's name. controller-gen has no marker that
// limits it, other than a CEL rule, which would slow down every write.
//go:generate perl -0pi -e "s/^( +)metadata:\n +type: object\n/${DOLLAR}1metadata:\n${DOLLAR}1  properties:\n${DOLLAR}1    name:\n${DOLLAR}1      maxLength: 32\n${DOLLAR}1      type: string\n${DOLLAR}1  type: object\n/m" ../../../testdata/crds/corpus.levelcheck.test_widgets.yaml

// GroupVersion is Widget's group and version.
var GroupVersion = schema.GroupVersion{Group: "corpus.levelcheck.test", Version: "v1"}

// AddToScheme adds Widget to a scheme.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion, &Widget{}, &WidgetList{})
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}

// NewScheme returns a scheme with Widget and the built-in kinds.
func NewScheme() *runtime.Scheme {
	s := runtime.NewScheme()
	utilruntime.Must(clientgoscheme.AddToScheme(s))
	utilruntime.Must(AddToScheme(s))
	return s
}
