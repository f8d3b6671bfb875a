package mutants

import (
	"context"

	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// RemembersChildren tracks its children only in memory, and creates duplicates after a restart. The fixed variant
// lists them from the API server.
func RemembersChildren(mgr ctrl.Manager, v Variant) error {
	r, uncached := widget.New(mgr), widget.NewUncached(mgr)
	childrenByOwner := map[types.UID][]client.Object{}
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) (err error) {
		if v == Buggy {
			childrenByOwner[w.UID], err = scaleGeneratedChildren(ctx, r, w, childrenByOwner[w.UID])
			return err
		}
		children, err := uncached.ListConfigMaps(ctx, w)
		if err == nil {
			_, err = scaleGeneratedChildren(ctx, r, w, children)
		}
		return err
	}))
}

// scaleGeneratedChildren creates or deletes children with generated names until there are spec.replicas. It returns
// the existing children, even with an error.
func scaleGeneratedChildren(ctx context.Context, r *widget.Reconciler, w *v1.Widget, children []client.Object) ([]client.Object, error) {
	desiredCount := int(w.Spec.Replicas)
	for len(children) < desiredCount {
		child := widget.NewGeneratedChild(w)
		if err := r.Create(ctx, child); err != nil {
			return children, err
		}
		children = append(children, child)
	}
	if err := r.DeleteObjects(ctx, children[desiredCount:]...); err != nil {
		return children, err
	}
	return children[:desiredCount], nil
}
