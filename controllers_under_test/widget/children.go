package widget

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
)

// NewChildMeta returns the metadata of the child of w that is named "<w.Name>-<suffix>".
func NewChildMeta[S string | int32](w *v1.Widget, suffix S) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace:       w.Namespace,
		Name:            fmt.Sprintf("%s-%v", w.Name, suffix),
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(w, v1.GroupVersion.WithKind("Widget"))},
	}
}

// NewGeneratedChild returns a child ConfigMap of w that uses generateName.
func NewGeneratedChild(w *v1.Widget) *corev1.ConfigMap {
	child := NewConfigMap(w, "")
	child.GenerateName, child.Name = child.Name, ""
	return child
}

// ParseOrdinal returns the numeric suffix of the name of child, or -1.
func ParseOrdinal(child client.Object) int32 {
	name := child.GetName()
	n, err := strconv.ParseInt(name[strings.LastIndex(name, "-")+1:], 10, 32)
	if err != nil {
		return -1
	}
	return int32(n)
}

// HasJobFailed reports whether job has the Failed condition.
func HasJobFailed(job *batchv1.Job) bool {
	return slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool { return c.Type == batchv1.JobFailed })
}

// ScaleChildren ensures that w has exactly count numbered ConfigMaps that contain its color.
func (r *Reconciler) ScaleChildren(ctx context.Context, w *v1.Widget, count int32) error {
	for i := range count {
		if err := r.EnsureConfigMap(ctx, w, NewConfigMap(w, i)); err != nil {
			return err
		}
	}
	return r.PruneChildren(ctx, w, &corev1.ConfigMapList{}, count)
}

// EnsureConfigMap ensures that child exists, is controlled by w and contains its color.
func (r *Reconciler) EnsureConfigMap(ctx context.Context, w *v1.Widget, child *corev1.ConfigMap) error {
	return r.EnsureChild(ctx, w, child, func() { child.Data = map[string]string{"color": w.Spec.Color} })
}

// EnsureChild creates child, or adopts the existing object of that name. It applies edits in both cases.
func (r *Reconciler) EnsureChild(ctx context.Context, w *v1.Widget, child client.Object, edits ...func()) error {
	_, err := ctrl.CreateOrUpdate(ctx, r.Client, child, func() error {
		for _, edit := range edits {
			edit()
		}
		return ctrl.SetControllerReference(w, child, r.Scheme())
	})
	return err
}

// EnsurePod is EnsureChild for a Pod. It deletes a failed Pod, so that a later call replaces it.
func (r *Reconciler) EnsurePod(ctx context.Context, w *v1.Widget, pod *corev1.Pod) error {
	if err := r.EnsureChild(ctx, w, pod); err != nil || pod.Status.Phase != corev1.PodFailed {
		return err
	}
	return r.DeleteObjects(ctx, pod)
}

// ListChildren lists the objects of the kind of list that w controls.
func (r *Reconciler) ListChildren(ctx context.Context, w *v1.Widget, list client.ObjectList) ([]client.Object, error) {
	if err := r.List(ctx, list, client.InNamespace(w.Namespace)); err != nil {
		return nil, err
	}
	var children []client.Object
	err := meta.EachListItem(list, func(item runtime.Object) error {
		if child, ok := item.(client.Object); ok && metav1.IsControlledBy(child, w) {
			children = append(children, child)
		}
		return nil
	})
	return children, err
}

// ListConfigMaps lists the ConfigMaps that w controls.
func (r *Reconciler) ListConfigMaps(ctx context.Context, w *v1.Widget) ([]client.Object, error) {
	return r.ListChildren(ctx, w, &corev1.ConfigMapList{})
}

// ListExcessChildren lists the children whose ordinal is at least count.
func (r *Reconciler) ListExcessChildren(ctx context.Context, w *v1.Widget, list client.ObjectList, count int32) ([]client.Object, error) {
	children, err := r.ListChildren(ctx, w, list)
	return slices.DeleteFunc(children, func(child client.Object) bool { return ParseOrdinal(child) < count }), err
}

// PruneChildren deletes the children whose ordinal is at least count.
func (r *Reconciler) PruneChildren(ctx context.Context, w *v1.Widget, list client.ObjectList, count int32) error {
	excess, err := r.ListExcessChildren(ctx, w, list, count)
	if err != nil {
		return err
	}
	return r.DeleteObjects(ctx, excess...)
}

// DeleteObjects deletes objects with a UID precondition, which protects later objects of the same names.
func (r *Reconciler) DeleteObjects(ctx context.Context, objects ...client.Object) error {
	for _, o := range objects {
		if !o.GetDeletionTimestamp().IsZero() {
			continue
		}
		if err := r.Delete(ctx, o, client.Preconditions{UID: new(o.GetUID())}); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

// EnsureVolumes ensures that each replica of w has a PersistentVolumeClaim.
func (r *Reconciler) EnsureVolumes(ctx context.Context, w *v1.Widget) error {
	for i := range w.Spec.Replicas {
		if err := r.EnsureChild(ctx, w, NewVolumeClaim(w, i)); err != nil {
			return err
		}
	}
	return nil
}
