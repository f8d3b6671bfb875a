package mutants

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// KeepsEvictedPod replaces its Pod only if a container has terminated. An evicted Pod has no container statuses, so
// it stays failed, as in banzaicloud/koperator#375. The fixed variant reads the phase.
func KeepsEvictedPod(mgr ctrl.Manager, v Variant) error {
	r := widget.New(mgr)
	return newWidgetOnlyBuilder(mgr).Owns(&corev1.Pod{}).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		pod := &corev1.Pod{ObjectMeta: widget.NewChildMeta(w, "broker"), Spec: widget.NewPodSpec()}
		if err := r.EnsureChild(ctx, w, pod); err != nil {
			return err
		}
		hasFailed := pod.Status.Phase == corev1.PodFailed
		if v == Buggy {
			hasFailed = slices.ContainsFunc(pod.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool { return status.State.Terminated != nil })
		}
		if !hasFailed {
			return nil
		}
		return r.DeleteObjects(ctx, pod)
	}))
}
