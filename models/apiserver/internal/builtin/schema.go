package builtin

import (
	"reflect"

	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/kube-openapi/pkg/validation/spec"
	mergeschema "sigs.k8s.io/structured-merge-diff/v6/schema"

	"github.com/levelcheck/levelcheck/models/apiserver/internal/openapi"
)

// newTypeConverter uses client-go's schema if it has one for T.
func (s *strategy[T]) newTypeConverter() (managedfields.TypeConverter, error) {
	if scheme.Scheme.Recognizes(s.kind.GroupVersionKind) && s.kind.Kind != "Scale" {
		return applyconfigurations.NewTypeConverter(scheme.Scheme), nil
	}
	name, models := openapi.DescribeGoType(reflect.TypeFor[T](), &mergeschema.Schema{})
	return openapi.NewTypeConverter(s.kind.GroupVersionKind, models[name])
}

func (s *strategy[T]) DescribeModels() (name string, models map[string]*spec.Schema) {
	merge := &mergeschema.Schema{}
	// client-go has no schema for a review.
	if empty, err := s.TypeConverter().ObjectToTyped(s.EmptyObject().Unstructured()); err == nil {
		merge = empty.Schema()
	}
	return openapi.DescribeGoType(reflect.TypeFor[T](), merge)
}
