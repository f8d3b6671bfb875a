package mutants

import (
	"context"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// ExpectsPromptController reports its status only if the Deployment controller observes a write within half a
// second, and ignores the Deployment's status events. The fixed variant watches the status.
func ExpectsPromptController(mgr ctrl.Manager, v Variant) error {
	var options []builder.OwnsOption
	if v == Buggy {
		options = append(options, builder.WithPredicates(widget.SpecChangedPredicate))
	}
	r := widget.NewUncached(mgr)
	return newWidgetOnlyBuilder(mgr).Owns(&appsv1.Deployment{}, options...).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		deployment := widget.NewDeployment(w)
		if err := r.EnsureChild(ctx, w, deployment, func() { deployment.Spec.Replicas = new(min(w.Spec.Replicas, 1)) }); err != nil {
			return err
		}
		if deployment.Status.ObservedGeneration != deployment.Generation {
			time.Sleep(500 * time.Millisecond)
			if err := r.Get(ctx, client.ObjectKeyFromObject(deployment), deployment); err != nil || deployment.Status.ObservedGeneration != deployment.Generation {
				return err
			}
		}
		return r.ReportReady(ctx, w)
	}))
}
