package mutants

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// MarksPodBeforeLabeling marks each Pod of its Deployment as configured, and then labels it for a Service. After a
// crash between those writes, the Pod never gets the second label. The fixed variant writes the mark last.
func MarksPodBeforeLabeling(mgr ctrl.Manager, v Variant) error {
	r, labelKeys := widget.New(mgr), []string{"serving", "configured"}
	if v == Buggy {
		slices.Reverse(labelKeys)
	}
	enqueueWidget := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, pod client.Object) []ctrl.Request {
		return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: pod.GetNamespace(), Name: pod.GetLabels()["widget"]}}}
	})
	controller := newWidgetOnlyBuilder(mgr).Owns(&appsv1.Deployment{}).Watches(&corev1.Pod{}, enqueueWidget)
	return controller.Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		deployment := widget.NewDeployment(w)
		if err := r.EnsureChild(ctx, w, deployment, func() { deployment.Spec.Replicas = new(w.Spec.Replicas) }); err != nil {
			return err
		}
		var pods corev1.PodList
		if err := r.List(ctx, &pods, client.InNamespace(w.Namespace), client.MatchingLabels{"widget": w.Name}); err != nil {
			return err
		}
		for _, pod := range slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return pod.Labels["configured"] != "" }) {
			for _, key := range labelKeys {
				patch := client.MergeFrom(pod.DeepCopy())
				pod.Labels[key] = "true"
				if err := r.Patch(ctx, &pod, patch); client.IgnoreNotFound(err) != nil {
					return err
				}
			}
		}
		return nil
	}))
}
