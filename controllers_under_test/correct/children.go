package correct

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// FiltersGenerations receives only Widget events that change the generation, and writes no status.
func FiltersGenerations(mgr ctrl.Manager) error {
	r := widget.New(mgr)
	return ctrl.NewControllerManagedBy(mgr).For(&v1.Widget{}, builder.WithPredicates(widget.SpecChangedPredicate)).Owns(&corev1.ConfigMap{}).
		Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error { return r.ScaleChildren(ctx, w, w.Spec.Replicas) }))
}

// KeepsTemplate never updates the color of an existing child, as a ReplicaSet never updates its Pods.
func KeepsTemplate(mgr ctrl.Manager) error {
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		for i := range w.Spec.Replicas {
			if err := r.EnsureChild(ctx, w, &corev1.ConfigMap{ObjectMeta: widget.NewChildMeta(w, i), Data: map[string]string{"color": w.Spec.Color}}); err != nil {
				return err
			}
		}
		if err := r.PruneChildren(ctx, w, &corev1.ConfigMapList{}, w.Spec.Replicas); err != nil {
			return err
		}
		return r.ReportReady(ctx, w)
	}))
}

// FinalizesSecret maintains a Secret in another namespace, which an owner reference cannot cover, and deletes it
// with a finalizer.
func FinalizesSecret(mgr ctrl.Manager) error {
	r := widget.NewUncached(mgr)
	enqueueOwner := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, secret client.Object) []ctrl.Request {
		namespace, name, _ := strings.Cut(secret.GetName(), ".")
		return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: namespace, Name: name}}}
	})
	return ctrl.NewControllerManagedBy(mgr).For(&v1.Widget{}).Watches(&corev1.Secret{}, enqueueOwner).Complete(r.ForEachWidget(func(ctx context.Context, w *v1.Widget) error {
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: w.Namespace + "." + w.Name}}
		if !w.DeletionTimestamp.IsZero() {
			if err := r.Delete(ctx, secret); client.IgnoreNotFound(err) != nil || !controllerutil.RemoveFinalizer(w, finalizer) {
				return client.IgnoreNotFound(err)
			}
			return client.IgnoreNotFound(r.Update(ctx, w))
		}
		if controllerutil.AddFinalizer(w, finalizer) {
			return r.Update(ctx, w)
		}
		_, err := ctrl.CreateOrUpdate(ctx, r, secret, func() error {
			secret.Data = map[string][]byte{"color": []byte(w.Spec.Color), "owner": []byte(w.UID)}
			return nil
		})
		return err
	}))
}
