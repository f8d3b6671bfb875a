// Package ownership maintains metadata.managedFields and implements server-side apply.
package ownership

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
)

// Writer is one field manager that writes to one resource or subresource.
type Writer struct {
	Kind                 *kind.Kind
	Subresource, Manager string
	// Convert converts between API versions, for managedFields entries of another version.
	Convert func(o kind.Object, from, to *kind.Kind) (kind.Object, error)
}

// Update sets the managedFields of next, so that w.Manager owns the fields in which it differs from live.
func (w Writer) Update(live, next kind.Object) {
	if !w.updateFast(live, next) {
		w.updateUpstream(live, next)
	}
}

func (w Writer) updateUpstream(live, next kind.Object) {
	manager, err := w.newFieldManager()
	if err == nil {
		_, err = manager.Update(live.Unstructured(), next.Unstructured(), w.Manager)
	}
	if err != nil {
		// Validation reports the error for an object that does not match its schema.
		next.SetMeta("managedFields", nil)
	}
}

// Apply merges config into live. The caller may modify the result's top level and metadata.
func (w Writer) Apply(live kind.Object, config map[string]any, force bool) (map[string]any, error) {
	if merged, ok := w.applyFast(live, config, force); ok {
		return merged, nil
	}
	return w.applyUpstream(live, config, force)
}

func (w Writer) applyUpstream(live kind.Object, config map[string]any, force bool) (map[string]any, error) {
	manager, err := w.newFieldManager()
	if err != nil {
		return nil, err
	}
	merged, err := manager.Apply(live.ShallowCopy().Unstructured(), &unstructured.Unstructured{Object: config}, w.Manager, force)
	if err != nil {
		return nil, err
	}
	return kind.Object{Content: merged.(*unstructured.Unstructured).Object}.ShallowCopy().Content, nil
}

func (w Writer) newFieldManager() (*managedfields.FieldManager, error) {
	ignored := fieldpath.NewSet()
	for _, names := range w.Kind.ResetFields[w.Subresource] {
		path := make(fieldpath.Path, len(names))
		for i := range names {
			path[i].FieldName = &names[i]
		}
		ignored.Insert(path)
	}
	filters := map[fieldpath.APIVersion]fieldpath.Filter{
		fieldpath.APIVersion(w.Kind.APIVersion): fieldpath.NewExcludeSetFilter(ignored),
	}
	s := schemeAdapter{emptyScheme, w}
	return managedfields.NewDefaultCRDFieldManager(s, s, s, s, w.Kind.GroupVersionKind, w.Kind.GroupVersion(), w.Subresource, filters)
}

// schemeAdapter implements the type converter, object converter and creator of upstream's field manager.
type schemeAdapter struct {
	// The empty scheme's Default is a no-op: the caller of Apply defaults the result.
	*runtime.Scheme
	writer Writer
}

var emptyScheme = runtime.NewScheme()

func (s schemeAdapter) findVersion(gv schema.GroupVersion) (*kind.Kind, error) {
	for _, k := range s.writer.Kind.Versions {
		if k.GroupVersion() == gv {
			return k, k.Strategy.Compile()
		}
	}
	return nil, runtime.NewNotRegisteredErrForKind("", gv.WithKind(s.writer.Kind.Kind))
}

func (s schemeAdapter) ObjectToTyped(o runtime.Object, options ...typed.ValidationOptions) (*typed.TypedValue, error) {
	k, err := s.findVersion(o.GetObjectKind().GroupVersionKind().GroupVersion())
	if err != nil {
		return nil, err
	}
	return k.Strategy.TypeConverter().ObjectToTyped(o, options...)
}

func (s schemeAdapter) TypedToObject(v *typed.TypedValue) (runtime.Object, error) {
	return s.writer.Kind.Strategy.TypeConverter().TypedToObject(v)
}

func (s schemeAdapter) ConvertToVersion(in runtime.Object, target runtime.GroupVersioner) (runtime.Object, error) {
	source := in.GetObjectKind().GroupVersionKind().GroupVersion()
	if source == target {
		return in, nil
	}
	from, err := s.findVersion(source)
	if err != nil {
		return nil, err
	}
	to, err := s.findVersion(target.(schema.GroupVersion))
	if err != nil {
		return nil, err
	}
	out, err := s.writer.Convert(kind.Object{Content: in.(*unstructured.Unstructured).Object}, from, to)
	return out.Unstructured(), err
}

func (s schemeAdapter) New(schema.GroupVersionKind) (runtime.Object, error) {
	return s.writer.Kind.Strategy.EmptyObject().ShallowCopy().Unstructured(), nil
}

// RestoreTimestampsIfUnchanged copies the managedFields of live to next if the objects differ only in the
// entries' timestamps, so that the write is a no-op.
func RestoreTimestampsIfUnchanged(live, next kind.Object) {
	before, after := getManagedFields(live), getManagedFields(next)
	if len(before) != len(after) || len(before) == 0 ||
		!jsonvalue.EqualExcept(live.Content, next.Content, "metadata") ||
		!jsonvalue.EqualExcept(live.Meta(), next.Meta(), "managedFields") {
		return
	}
	for i := range before {
		if !jsonvalue.EqualExcept(jsonvalue.Get[map[string]any](before[i]), jsonvalue.Get[map[string]any](after[i]), "time") {
			return
		}
	}
	next.SetMeta("managedFields", before)
}

func getManagedFields(o kind.Object) []any { return jsonvalue.Get[[]any](o.Meta(), "managedFields") }
