package sim_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
	"github.com/levelcheck/levelcheck/harness/internal/sim"
	"github.com/levelcheck/levelcheck/harness/schedule"
)

func TestLimits(t *testing.T) {
	type step = func(ctx context.Context, r *widget.Reconciler, w *v1.Widget, i int32) error
	for expected, step := range map[string]step{
		"asks for 1000000 Pods": func(ctx context.Context, r *widget.Reconciler, w *v1.Widget, _ int32) error {
			server := widget.NewDeployment(w)
			server.Spec.Replicas = new(int32(1_000_000))
			return r.Create(ctx, server)
		},
		"more than 5000 objects": func(ctx context.Context, r *widget.Reconciler, w *v1.Widget, i int32) error {
			return r.Create(ctx, &corev1.Secret{ObjectMeta: widget.NewChildMeta(w, i)})
		},
		"more than 200000 requests": func(ctx context.Context, r *widget.Reconciler, w *v1.Widget, _ int32) error {
			return r.Get(ctx, client.ObjectKeyFromObject(w), &corev1.Secret{})
		},
	} {
		t.Run(expected, func(t *testing.T) {
			runner := newRunner(t, func(mgr ctrl.Manager) error {
				r := widget.NewUncached(mgr)
				return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
					for i := int32(0); ctx.Err() == nil; i++ {
						_ = step(ctx, r, w, i) // The loop continues after errors.
						if i%100 == 0 {
							time.Sleep(time.Millisecond) // Without sleeping it would be a hot loop.
						}
					}
					return nil
				}))
			})
			_, err := runner.Run(sim.Plan{Schedule: schedule.Schedule{Actions: buildActions(1)}, Timeouts: sim.LongTimeouts})
			assert.ErrorContains(t, err, expected)
		})
	}
}
