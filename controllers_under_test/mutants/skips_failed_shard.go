package mutants

import (
	"context"
	"slices"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// SkipsFailedShard adds one shard every 10 seconds, up to 8. If a shard's create fails, it records the shard as
// skipped and never retries it. The fixed variant returns the error.
func SkipsFailedShard(mgr ctrl.Manager, v Variant) error {
	const shardCount, interval = 8, 10 * time.Second
	r := widget.NewUncached(mgr)
	return widget.NewBuilder(mgr).Complete(reconcileWithResult(r, func(ctx context.Context, w *v1.Widget) (result ctrl.Result, err error) {
		dueCount := int32(min(shardCount, 1+time.Since(w.CreationTimestamp.Time)/interval))
		if dueCount < shardCount {
			result.RequeueAfter = interval
		}
		for i := range dueCount {
			shard := widget.NewConfigMap(w, i)
			if slices.Contains(w.Status.History, shard.Name) {
				continue
			}
			if err = r.EnsureChild(ctx, w, shard); err != nil && v == Buggy && shard.UID == "" {
				err = r.UpdateStatus(ctx, w, func() { w.Status.History = append(w.Status.History, shard.Name) })
			}
			if err != nil {
				break
			}
		}
		return result, err
	}))
}
