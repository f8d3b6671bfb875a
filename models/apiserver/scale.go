package apiserver

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/builtin"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/store"
)

// buildScale returns the Scale of parent, with the managedFields entries that own its replicas.
func (c *requestContext) buildScale(parent kind.Object) (kind.Object, error) {
	paths, u := c.kind.Scale, parent.Unstructured()
	replicas, found := jsonvalue.Lookup(parent.Content, paths.SpecReplicasPath...).(int64)
	if !found && c.Method == http.MethodGet {
		return kind.Object{}, apierrors.NewInternalError(fmt.Errorf("the spec replicas field %q does not exist", paths.SpecReplicasPath))
	}
	owners, err := c.newScaleHandler(parent).ToSubresource()
	if err != nil {
		return kind.Object{}, err
	}
	return builtin.Scale.Strategy.(kind.TypedStrategy).FromTyped(&autoscalingv1.Scale{
		ObjectMeta: metav1.ObjectMeta{
			Name: u.GetName(), Namespace: u.GetNamespace(), UID: u.GetUID(), ResourceVersion: u.GetResourceVersion(),
			CreationTimestamp: u.GetCreationTimestamp(), ManagedFields: owners,
		},
		Spec:   autoscalingv1.ScaleSpec{Replicas: int32(replicas)},
		Status: autoscalingv1.ScaleStatus{Replicas: int32(jsonvalue.Get[int64](parent.Content, paths.StatusReplicasPath...)), Selector: paths.GetSelector(parent.Content)},
	})
}

func (c *requestContext) newScaleHandler(parent kind.Object) *managedfields.ScaleHandler {
	paths := managedfields.ResourcePathMappings{}
	for _, k := range c.kind.Versions {
		paths[k.APIVersion] = nil
		if k.Scale != nil {
			for i := range k.Scale.SpecReplicasPath {
				paths[k.APIVersion] = append(paths[k.APIVersion], fieldpath.PathElement{FieldName: &k.Scale.SpecReplicasPath[i]})
			}
		}
	}
	return managedfields.NewScaleHandler(parent.Unstructured().GetManagedFields(), c.kind.GroupVersion(), paths)
}

// buildParentWrite translates a write to the scale subresource into a write to the parent object.
func (c *requestContext) buildParentWrite(old *store.Version, scale kind.Object) (*kind.Write, error) {
	replicas := jsonvalue.Get[int64](scale.Content, "spec", "replicas")
	if replicas < 0 && !c.kind.IsCustom {
		return nil, apierrors.NewInvalid(builtin.Scale.GroupKind(), c.name,
			field.ErrorList{field.Invalid(field.NewPath("spec", "replicas"), replicas, "must be greater than or equal to 0")})
	}
	parent, err := c.convertVersion(old, c.kind)
	if err != nil {
		return nil, err
	}
	content := parent.ShallowCopy().Content
	jsonvalue.Set(content, replicas, c.kind.Scale.SpecReplicasPath...)
	next, _, err := normalize(c.kind.Strategy.Normalize, content, parent.Object)
	owners, ownersErr := c.newScaleHandler(parent.Object).ToParent(scale.Unstructured().GetManagedFields())
	if err := errors.Join(err, ownersErr); err != nil {
		return nil, err
	}
	next.Unstructured().SetManagedFields(mergeSplitEntries(owners, parent.Unstructured().GetManagedFields()))
	if version := scale.MetaString("resourceVersion"); version != "" {
		next.SetMeta("resourceVersion", version)
	}
	return &kind.Write{New: next, Old: parent.Object, Cluster: clusterView{c.Server}}, nil
}

// mergeSplitEntries restores an entry that upstream splits in two, in nondeterministic order, when its manager
// keeps ownership of the replicas.
func mergeSplitEntries(entries, before []metav1.ManagedFieldsEntry) (result []metav1.ManagedFieldsEntry) {
	for _, e := range entries {
		hasSameManager := func(o metav1.ManagedFieldsEntry) bool {
			return o.Manager == e.Manager && o.Operation == e.Operation && o.APIVersion == e.APIVersion && o.Subresource == e.Subresource
		}
		if i, j := slices.IndexFunc(result, hasSameManager), slices.IndexFunc(before, hasSameManager); i >= 0 && j >= 0 {
			result[i] = before[j]
		} else {
			result = append(result, e)
		}
	}
	return result
}
