// Package builtin defines the built-in kinds, with defaulting and validation for those that operators use
// most. The other kinds are stored as sent.
package builtin

import (
	"maps"
	"reflect"
	"sync"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/levelcheck/levelcheck/internal/gotype"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
)

// hooks holds the kind-specific logic for T. Each hook is optional, and old is nil on creation. A hook
// accesses metadata through the Write, and all other fields through the typed objects.
type hooks[T any] struct {
	// validateName defaults to the rule for a DNS subdomain.
	validateName apivalidation.ValidateNameFunc
	setDefaults  func(o *T)
	// admit and prepare report whether they changed o.
	admit, prepare func(w *kind.Write, o, old *T) (bool, error)
	validate       func(v *validator, o, old *T)
	validateStatus func(v *validator, o, old *T)
	// alwaysValidates runs validate even if only metadata has changed.
	alwaysValidates bool
	// generationPaths lists the fields whose change increments metadata.generation.
	generationPaths [][]string
}

// strategy implements kind.Strategy for the Go type T.
type strategy[T any] struct {
	hooks[T]
	kind             *kind.Kind
	getEmptyObject   func() kind.Object
	getTypeConverter func() (managedfields.TypeConverter, error)
}

func newStrategy[T any](k *kind.Kind, h hooks[T]) *strategy[T] {
	s := &strategy[T]{hooks: h, kind: k}
	s.getEmptyObject = sync.OnceValue(func() kind.Object { return s.toObject(new(T), map[string]any{}) })
	s.getTypeConverter = sync.OnceValues(s.newTypeConverter)
	return s
}

// Compile leaves the schema to its first use. Parsing client-go's takes as long as a dozen runs, and reads need none.
func (s *strategy[T]) Compile() error { return nil }

func (s *strategy[T]) TypeConverter() managedfields.TypeConverter {
	types, err := s.getTypeConverter()
	if err != nil {
		panic(err) // The schema depends only on T.
	}
	return types
}

func (s *strategy[T]) EmptyObject() kind.Object { return s.getEmptyObject() }

func (s *strategy[T]) NewObject() runtime.Object { return any(new(T)).(runtime.Object) }

func (s *strategy[T]) FromTyped(decoded runtime.Object) (kind.Object, error) {
	return s.defaultAndEncode(any(decoded).(*T))
}

// defaultAndEncode defaults o. The content of the result may lack unusedFields.
func (s *strategy[T]) defaultAndEncode(o *T, unusedFields ...string) (kind.Object, error) {
	if s.setDefaults != nil {
		s.setDefaults(o)
	}
	content, err := gotype.ToMap(o, unusedFields...)
	if err != nil {
		return kind.Object{}, err
	}
	content["apiVersion"], content["kind"] = s.kind.APIVersion, s.kind.Kind
	// Later code reads managedFields only from the content map.
	any(o).(metav1.Object).SetManagedFields(nil)
	return kind.Object{Content: content, Typed: any(o).(runtime.Object)}, nil
}

// toObject converts o, which the server built, to an Object with the metadata meta.
func (s *strategy[T]) toObject(o *T, meta map[string]any) kind.Object {
	content, err := gotype.ToMap(o)
	if err != nil {
		panic(err) // FromTyped has already encoded all client input.
	}
	content["apiVersion"], content["kind"], content["metadata"] = s.kind.APIVersion, s.kind.Kind, meta
	return kind.Object{Content: content, Typed: any(o).(runtime.Object)}
}

func (s *strategy[T]) Normalize(content map[string]any) (kind.Object, []error, error) {
	decoded, strictErrors, err := gotype.FromMap[T](content)
	if err != nil {
		return kind.Object{}, nil, err
	}
	o, err := s.FromTyped(any(decoded).(runtime.Object))
	return o, strictErrors, err
}

func (s *strategy[T]) NormalizeWithSpecOf(live kind.Object, content map[string]any) (kind.Object, []error, error) {
	delete(content, "spec")
	decoded, strictErrors, err := gotype.FromMap[T](content)
	if err != nil {
		return kind.Object{}, nil, err
	}
	reflect.ValueOf(decoded).Elem().FieldByName("Spec").Set(reflect.ValueOf(live.Typed).Elem().FieldByName("Spec"))
	o, err := s.defaultAndEncode(decoded, "spec")
	if err == nil {
		o.Content["spec"] = live.Content["spec"]
	}
	return o, strictErrors, err
}

func (s *strategy[T]) Prune(o kind.Object) (kind.Object, error) { return o, nil }

func (s *strategy[T]) Default(content map[string]any) (kind.Object, error) {
	o, _, err := s.Normalize(content)
	return o, err
}

func (s *strategy[T]) Admit(w *kind.Write) error {
	if w.Subresource != "" {
		return nil
	}
	return s.runHook(s.admit, w)
}

func (s *strategy[T]) Prepare(w *kind.Write) error {
	if !s.kind.ResetsFieldsInPrepare {
		s.resetFields(w)
	}
	if err := s.runHook(s.prepare, w); err != nil {
		return err
	}
	if w.Subresource != "" {
		return nil
	}
	for _, path := range s.generationPaths {
		if !w.Old.Exists() || !jsonvalue.Equal(jsonvalue.Lookup(w.New.Content, path...), jsonvalue.Lookup(w.Old.Content, path...)) {
			w.New.SetMeta("generation", w.Old.Generation()+1)
			break
		}
	}
	return nil
}

// resetFields restores the ResetFields of w.Subresource.
func (s *strategy[T]) resetFields(w *kind.Write) {
	source := w.Old
	if !source.Exists() {
		source = s.EmptyObject()
		if s.kind.AllowsStatusOnCreate {
			source = w.New
		}
	}
	for _, path := range s.kind.ResetFields[w.Subresource] {
		jsonvalue.Set(w.New.Content, jsonvalue.Lookup(source.Content, path...), path...)
		if name, ok := goFieldNames[path[0]]; ok {
			reflect.ValueOf(w.New.Typed).Elem().FieldByName(name).Set(reflect.ValueOf(source.Typed).Elem().FieldByName(name))
		}
	}
}

var goFieldNames = map[string]string{"spec": "Spec", "status": "Status"}

func (s *strategy[T]) runHook(hook func(*kind.Write, *T, *T) (bool, error), w *kind.Write) error {
	if hook == nil {
		return nil
	}
	o, old := getTyped[T](w.New), getTyped[T](w.Old)
	changed, err := hook(w, o, old)
	if changed && err == nil {
		w.New.Content = s.toObject(o, w.New.Meta()).Content
	}
	return err
}

func getTyped[T any](o kind.Object) *T {
	t, _ := any(o.Typed).(*T)
	return t
}

func (s *strategy[T]) Validate(w *kind.Write) field.ErrorList {
	v, validate := validator{write: w}, s.validate
	if w.Subresource == "status" {
		validate = s.validateStatus
	}
	if validate != nil && (s.alwaysValidates || !jsonvalue.EqualExcept(w.New.Content, w.Old.Content, "metadata")) {
		validate(&v, getTyped[T](w.New), getTyped[T](w.Old))
	}
	return v.errs
}

func (s *strategy[T]) ValidateName(name string, prefix bool) []string {
	if s.validateName != nil {
		return s.validateName(name, prefix)
	}
	return apivalidation.NameIsDNSSubdomain(name, prefix)
}

// allowAnyName leaves only the rule for all kinds, that a name is a valid path segment.
func allowAnyName(string, bool) []string { return nil }

// editCopy applies edit to a shallow copy of o and returns the copy. Changes to metadata are ignored.
func editCopy[T any](k *kind.Kind, o kind.Object, edit func(*T)) kind.Object {
	changed := *getTyped[T](o)
	edit(&changed)
	return k.Strategy.(*strategy[T]).toObject(&changed, maps.Clone(o.Meta()))
}
