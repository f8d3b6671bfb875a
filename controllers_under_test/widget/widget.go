// Package widget is the reference controller: conventional, level-triggered and correct.
//
// Its steps are exported, so that the other controllers of the corpus implement only what differs.
package widget

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
)

// Reconciler maintains spec.replicas ConfigMaps that contain the color of each Widget, and the Widget's status.
type Reconciler struct {
	client.Client
}

// New returns a Reconciler that reads from the manager's cache.
func New(mgr ctrl.Manager) *Reconciler { return &Reconciler{Client: mgr.GetClient()} }

// NewUncached returns a Reconciler that reads from the API server.
func NewUncached(mgr ctrl.Manager) *Reconciler {
	return &Reconciler{Client: uncachedClient{Client: mgr.GetClient(), apiReader: mgr.GetAPIReader()}}
}

// SetupWithManager adds the controller to a manager.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	return NewBuilder(mgr).Complete(r)
}

// NewBuilder returns a controller builder that watches Widgets and their ConfigMaps.
func NewBuilder(mgr ctrl.Manager) *ctrl.Builder {
	return ctrl.NewControllerManagedBy(mgr).For(&v1.Widget{}).Owns(&corev1.ConfigMap{})
}

// SpecChangedPredicate accepts updates that change the generation, or the UID, as a relist can.
var SpecChangedPredicate = predicate.Or(predicate.GenerationChangedPredicate{}, predicate.Funcs{
	UpdateFunc: func(e event.UpdateEvent) bool { return e.ObjectOld.GetUID() != e.ObjectNew.GetUID() },
})

// Reconcile syncs one Widget, unless it is being deleted.
func (r *Reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	return r.ForEachLiveWidget(r.SyncWidget)(ctx, req)
}

// SyncWidget reconciles the ConfigMaps and the status of w with its spec.
func (r *Reconciler) SyncWidget(ctx context.Context, w *v1.Widget) error {
	return r.ScaleThen(r.ReportReady)(ctx, w)
}

// ScaleThen returns a SyncFunc that scales the ConfigMaps to spec.replicas and then calls next.
func (r *Reconciler) ScaleThen(next SyncFunc) SyncFunc {
	return func(ctx context.Context, w *v1.Widget) error {
		if err := r.ScaleChildren(ctx, w, w.Spec.Replicas); err != nil {
			return err
		}
		return next(ctx, w)
	}
}

// SyncFunc reconciles a Widget that has already been read.
type SyncFunc func(context.Context, *v1.Widget) error

// ForEachWidget returns a reconciler that reads the requested Widget and calls syncWidget if it exists.
func (r *Reconciler) ForEachWidget(syncWidget SyncFunc) reconcile.Func {
	return func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
		var w v1.Widget
		if err := r.Get(ctx, req.NamespacedName, &w); err != nil {
			return ctrl.Result{}, client.IgnoreNotFound(err)
		}
		return ctrl.Result{}, syncWidget(ctx, &w)
	}
}

// ForEachLiveWidget is like ForEachWidget, but skips terminating Widgets.
func (r *Reconciler) ForEachLiveWidget(syncWidget SyncFunc) reconcile.Func {
	return r.ForEachWidget(func(ctx context.Context, w *v1.Widget) error {
		if !w.DeletionTimestamp.IsZero() {
			return nil
		}
		return syncWidget(ctx, w)
	})
}

type uncachedClient struct {
	client.Client
	apiReader client.Reader
}

func (u uncachedClient) Get(ctx context.Context, key client.ObjectKey, o client.Object, opts ...client.GetOption) error {
	return u.apiReader.Get(ctx, key, o, opts...)
}

func (u uncachedClient) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	return u.apiReader.List(ctx, list, opts...)
}
