// Package replicaset is a controller in the style of Kubernetes' ReplicaSet controller: its children have generated
// names, and it uses expectations to wait until its cache reflects its own writes.
package replicaset

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// Reconciler maintains spec.replicas ConfigMaps for each Widget. Mutants override its exported fields.
type Reconciler struct {
	// GetExpectationsKey returns the key under which the expectations of a Widget are stored.
	GetExpectationsKey func(*v1.Widget) string
	// CreateTimeout is how long to wait for the cache to observe a create.
	CreateTimeout time.Duration
	// FallbackReader, if set, lists the children after CreateTimeout expires. Otherwise the cache does.
	FallbackReader *widget.Reconciler
	// ShouldCancelDeleteExpectation reports whether the result of a delete means that no event will follow.
	ShouldCancelDeleteExpectation func(error) bool

	cached            *widget.Reconciler
	mu                sync.Mutex
	expectationsByKey map[string]*expectations
}

// New returns a correct Reconciler.
func New(mgr ctrl.Manager) *Reconciler {
	return &Reconciler{
		GetExpectationsKey:            func(w *v1.Widget) string { return string(w.UID) },
		CreateTimeout:                 5 * time.Minute,
		ShouldCancelDeleteExpectation: func(err error) bool { return err != nil },
		cached:                        widget.New(mgr),
		expectationsByKey:             map[string]*expectations{},
	}
}

type queue = workqueue.TypedRateLimitingInterface[ctrl.Request]

// SetupWithManager adds the controller to a manager.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).For(&v1.Widget{}).Watches(&corev1.ConfigMap{}, handler.Funcs{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, q queue) {
			r.handleChildEvent(ctx, e.Object, q, (*expectations).lowerCreateCount)
		},
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q queue) {
			r.handleChildEvent(ctx, e.Object, q, func(pending *expectations) { pending.deletes.Delete(e.Object.GetUID()) })
		},
	}).Complete(r)
}

// handleChildEvent lowers an expectation of the owner of child and enqueues the owner, if it still exists.
func (r *Reconciler) handleChildEvent(ctx context.Context, child client.Object, q queue, lowerExpectation func(*expectations)) {
	ref := metav1.GetControllerOf(child)
	if ref == nil {
		return
	}
	key := types.NamespacedName{Namespace: child.GetNamespace(), Name: ref.Name}
	var w v1.Widget
	if r.cached.Get(ctx, key, &w) == nil && w.UID == ref.UID {
		r.withExpectations(&w, lowerExpectation)
		q.Add(ctrl.Request{NamespacedName: key})
	}
}

// Reconcile scales one Widget, unless it has unsatisfied expectations.
func (r *Reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	var w v1.Widget
	if err := r.cached.Get(ctx, req.NamespacedName, &w); err != nil || !w.DeletionTimestamp.IsZero() {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	var createCount, deleteCount int
	var age time.Duration
	r.withExpectations(&w, func(e *expectations) {
		createCount, deleteCount, age = e.createCount, e.deletes.Len(), time.Since(e.lastCreateTime)
	})
	source := r.cached
	switch {
	case deleteCount > 0:
		return ctrl.Result{}, nil
	case createCount > 0 && age < r.CreateTimeout:
		return ctrl.Result{RequeueAfter: r.CreateTimeout - age}, nil
	case createCount > 0 && r.FallbackReader != nil:
		source = r.FallbackReader
	default:
		r.withExpectations(&w, func(e *expectations) { e.createCount = 0 })
	}
	children, err := source.ListConfigMaps(ctx, &w)
	if err != nil {
		return ctrl.Result{}, err
	}
	if err := r.cached.UpdateStatus(ctx, &w, func() {
		w.Status.ObservedGeneration, w.Status.Replicas = w.Generation, int32(len(children))
	}); err != nil {
		return ctrl.Result{}, err
	}
	if err := r.scaleChildren(ctx, &w, children, source == r.cached); err != nil || len(children) == int(w.Spec.Replicas) {
		return ctrl.Result{}, err
	}
	// A child that is created and deleted while the watch is down produces no event.
	return ctrl.Result{RequeueAfter: r.CreateTimeout}, nil
}

func (r *Reconciler) scaleChildren(ctx context.Context, w *v1.Widget, children []client.Object, inCache bool) error {
	for range int(w.Spec.Replicas) - len(children) {
		r.withExpectations(w, (*expectations).expectCreate)
		if err := r.cached.Create(ctx, widget.NewGeneratedChild(w)); err != nil {
			r.withExpectations(w, (*expectations).lowerCreateCount)
			return err
		}
	}
	slices.SortFunc(children, func(a, b client.Object) int { return strings.Compare(a.GetName(), b.GetName()) })
	for _, child := range children[min(int(w.Spec.Replicas), len(children)):] {
		if inCache {
			r.withExpectations(w, func(e *expectations) { e.deletes.Insert(child.GetUID()) })
		}
		err := r.cached.Delete(ctx, child)
		if r.ShouldCancelDeleteExpectation(err) {
			r.withExpectations(w, func(e *expectations) { e.deletes.Delete(child.GetUID()) })
		}
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}
