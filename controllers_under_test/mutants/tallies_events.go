package mutants

import (
	"context"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// TalliesEvents appends a child to a list on each event, including resyncs, and reports the length of the list in
// the next reconcile. The fixed variant lists each child once.
func TalliesEvents(mgr ctrl.Manager, v Variant) error {
	var observedChildren childList
	onUpdate := func(e event.UpdateEvent) bool {
		changed := e.ObjectOld.GetResourceVersion() != e.ObjectNew.GetResourceVersion()
		if changed || v == Fixed {
			observedChildren.remove(e.ObjectOld)
		}
		observedChildren.add(e.ObjectNew)
		return changed
	}
	trackChildren := builder.WithPredicates(predicate.Funcs{
		CreateFunc: func(e event.CreateEvent) bool { observedChildren.add(e.Object); return true },
		DeleteFunc: func(e event.DeleteEvent) bool { observedChildren.remove(e.Object); return true },
		UpdateFunc: onUpdate,
	})
	r := widget.New(mgr)
	return newWidgetOnlyBuilder(mgr, widget.SpecChangedPredicate).Owns(&corev1.ConfigMap{}, trackChildren).Complete(r.ForEachLiveWidget(r.ScaleThen(func(ctx context.Context, w *v1.Widget) error {
		// Always update: a stale copy then causes a conflict, which a comparison with it would hide.
		w.Status.Replicas = observedChildren.countChildren(w)
		return client.IgnoreNotFound(r.Status().Update(ctx, w))
	})))
}

// childList holds the children for which the handler received events.
type childList struct {
	mu       sync.Mutex
	children []client.Object
}

func (l *childList) add(child client.Object) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.children = append(l.children, child)
}

func (l *childList) remove(child client.Object) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.IndexFunc(l.children, func(c client.Object) bool { return c.GetUID() == child.GetUID() }); i >= 0 {
		l.children = slices.Delete(l.children, i, i+1)
	}
}

func (l *childList) countChildren(w *v1.Widget) (count int32) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, child := range l.children {
		if metav1.IsControlledBy(child, w) {
			count++
		}
	}
	return count
}
