package mutants

import (
	"context"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
)

// NeedsDeleteEvent deletes a bucket on the Widget's delete event, so it misses deletions during its downtime. The
// fixed variant also compares all buckets with all Widgets at startup.
func NeedsDeleteEvent(mgr ctrl.Manager, v Variant) error {
	cloud, err := newBucketClient(mgr)
	if err != nil {
		return err
	}
	var fullSyncRequest ctrl.Request
	controller := newWidgetOnlyBuilder(mgr)
	if v == Fixed {
		controller.WatchesRawSource(source.Func(func(_ context.Context, q queue) error {
			q.Add(fullSyncRequest)
			return nil
		}))
	}
	return controller.Complete(reconcile.Func(func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
		if req == fullSyncRequest {
			return ctrl.Result{}, deleteOrphanedBuckets(ctx, mgr.GetClient(), cloud)
		}
		var w v1.Widget
		switch err := mgr.GetClient().Get(ctx, req.NamespacedName, &w); {
		case apierrors.IsNotFound(err):
			return ctrl.Result{}, client.IgnoreNotFound(cloud.Delete(ctx, formatBucketID(req.NamespacedName)))
		case err != nil:
			return ctrl.Result{}, err
		}
		return ctrl.Result{}, cloud.ensureBucket(ctx, &w)
	}))
}

// deleteOrphanedBuckets deletes the buckets that have no Widget.
func deleteOrphanedBuckets(ctx context.Context, c client.Reader, cloud bucketClient) error {
	buckets, err := cloud.List(ctx)
	if err != nil {
		return err
	}
	for _, bucket := range buckets {
		namespace, name, _ := strings.Cut(bucket.ID, ".")
		err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &v1.Widget{})
		if apierrors.IsNotFound(err) {
			err = cloud.Delete(ctx, bucket.ID)
		}
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}
