package mutants

import (
	"context"
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// AppendsArgsOutOfOrder appends a subcommand and then its operand to a container's args, in separate writes. It
// continues after an error, so a retry can append the subcommand last. The fixed variant appends the operand only
// after the subcommand.
func AppendsArgsOutOfOrder(mgr ctrl.Manager, v Variant) error {
	r := widget.NewUncached(mgr)
	return newWidgetOnlyBuilder(mgr).Owns(&appsv1.Deployment{}).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) (err error) {
		for _, arg := range []string{"serve", "/data"} {
			deployment := widget.NewDeployment(w)
			err = errors.Join(err, r.EnsureChild(ctx, w, deployment, func() {
				deployment.Spec.Replicas = new(w.Spec.Replicas)
				if container := &deployment.Spec.Template.Spec.Containers[0]; !slices.Contains(container.Args, arg) &&
					(v == Buggy || arg == "serve" || len(container.Args) > 0) {
					container.Args = append(container.Args, arg)
				}
			}))
		}
		return err
	}))
}
