package builtin

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
)

var (
	specPath   = field.NewPath("spec")
	statusPath = field.NewPath("status")
)

// validator accumulates validation errors. Its rules are a subset of kube-apiserver's.
type validator struct {
	write *kind.Write
	errs  field.ErrorList
}

func (v *validator) addErrors(errs ...*field.Error) { v.errs = append(v.errs, errs...) }

// requireField adds a Required error unless present, and returns present.
func (v *validator) requireField(present bool, path *field.Path) bool {
	if !present {
		v.addErrors(field.Required(path, ""))
	}
	return present
}

func (v *validator) rejectIf(condition bool, path *field.Path, value any, detail string) {
	if condition {
		v.addErrors(field.Invalid(path, value, detail))
	}
}

func (v *validator) forbidIf(condition bool, path *field.Path, detail string) {
	if condition {
		v.addErrors(field.Forbidden(path, detail))
	}
}

func (v *validator) addFormatErrors(path *field.Path, value any, messages []string) {
	for _, detail := range messages {
		v.addErrors(field.Invalid(path, value, detail))
	}
}

func (v *validator) validateRequiredName(path *field.Path, name string, format func(string) []string) {
	if v.requireField(name != "", path) {
		v.addFormatErrors(path, name, format(name))
	}
}

func (v *validator) validateOptionalName(path *field.Path, name string, format func(string) []string) {
	if name != "" {
		v.addFormatErrors(path, name, format(name))
	}
}

func (v *validator) validateImmutable(path *field.Path, value, old any) {
	v.addErrors(apivalidation.ValidateImmutableField(value, old, path)...)
}

func (v *validator) validateNonNegative(path *field.Path, counts map[string]*int32) {
	for name, n := range counts {
		if n != nil && *n < 0 {
			v.addErrors(apivalidation.ValidateNonnegativeField(int64(*n), path.Child(name))...)
		}
	}
}

func (v *validator) validatePort(path *field.Path, port intstr.IntOrString) {
	if port.Type == intstr.Int {
		v.addFormatErrors(path, port.IntVal, validation.IsValidPortNum(int(port.IntVal)))
	} else {
		v.addFormatErrors(path, port.StrVal, validation.IsValidPortName(port.StrVal))
	}
}

// validateIntOrPercent validates a Pod count or a percentage, and returns its numeric value.
func (v *validator) validateIntOrPercent(path *field.Path, value *intstr.IntOrString, limitTo100Percent bool) int {
	if value == nil {
		return 0
	}
	n, err := intstr.GetScaledValueFromIntOrPercent(value, 100, false)
	v.rejectIf(err != nil || n < 0, path, value, "must be a number or a percentage that is not negative")
	v.rejectIf(limitTo100Percent && value.Type == intstr.String && n > 100, path, value, "must not be greater than 100%")
	return n
}

func (v *validator) validateSelector(path *field.Path, s *metav1.LabelSelector) {
	v.addErrors(metavalidation.ValidateLabelSelector(s, metavalidation.LabelSelectorValidationOptions{}, path)...)
}

func validateEnum[S ~string](v *validator, path *field.Path, value S, allowed ...S) {
	if !slices.Contains(allowed, value) {
		v.addErrors(field.NotSupported(path, value, allowed))
	}
}

// validateUnique adds a Duplicate error if seen contains value, and appends value to seen.
func validateUnique[T comparable](v *validator, path *field.Path, value T, seen *[]T) {
	if slices.Contains(*seen, value) {
		v.addErrors(field.Duplicate(path, value))
	}
	*seen = append(*seen, value)
}

func isEqual(a, b any) bool { return equality.Semantic.DeepEqual(a, b) }

func defaultIfZero[T comparable](field *T, value T) {
	var zero T
	if *field == zero {
		*field = value
	}
}

func defaultIfNil[T any](field **T, value T) {
	if *field == nil {
		*field = new(value)
	}
}
