package mutants

import (
	"context"
	"slices"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
	"github.com/levelcheck/levelcheck/models/outside"
)

// RecordsIDLate identifies its bucket only by the ID that it writes to the status after the create. The fixed
// variant tags the bucket and looks it up by that tag.
func RecordsIDLate(mgr ctrl.Manager, v Variant) error {
	cloud, err := newBucketClient(mgr)
	if err != nil {
		return err
	}
	findBucketID := func(ctx context.Context, w *v1.Widget) (string, error) {
		if v == Buggy {
			return w.Status.ExternalID, nil
		}
		buckets, err := cloud.List(ctx)
		if i := slices.IndexFunc(buckets, func(b outside.Resource) bool { return b.Tags["widget"] == string(w.UID) }); i >= 0 {
			return buckets[i].ID, nil
		}
		return "", err
	}
	r := widget.NewUncached(mgr)
	setUp := func(ctx context.Context, w *v1.Widget) error {
		id, err := findBucketID(ctx, w)
		if id == "" && err == nil {
			id, err = cloud.Create(ctx, outside.Resource{Tags: map[string]string{"widget": string(w.UID)}})
		}
		if err != nil {
			return err
		}
		return r.UpdateStatus(ctx, w, func() { w.Status.ExternalID = id })
	}
	cleanUp := func(ctx context.Context, w *v1.Widget) error {
		id, err := findBucketID(ctx, w)
		if id == "" {
			return err
		}
		return client.IgnoreNotFound(cloud.Delete(ctx, id))
	}
	return newWidgetOnlyBuilder(mgr).Complete(reconcileWithFinalizer(r, setUp, cleanUp))
}
