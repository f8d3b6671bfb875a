package mutants

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// NeedsTerminatingPod deletes an excess volume only while it observes the Pod terminating, a state that a watch may
// skip. The fixed variant also deletes a volume that has no Pod.
func NeedsTerminatingPod(mgr ctrl.Manager, v Variant) error {
	r := widget.New(mgr)
	controller := newWidgetOnlyBuilder(mgr).Owns(&corev1.Pod{}).Owns(&corev1.PersistentVolumeClaim{})
	return controller.Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		if err := r.EnsureVolumes(ctx, w); err != nil {
			return err
		}
		for i := range w.Spec.Replicas {
			if err := r.EnsurePod(ctx, w, &corev1.Pod{ObjectMeta: widget.NewChildMeta(w, i), Spec: widget.NewPodSpec()}); err != nil {
				return err
			}
		}
		pods, err := r.ListExcessChildren(ctx, w, &corev1.PodList{}, w.Spec.Replicas)
		if err != nil {
			return err
		}
		volumes, err := r.ListExcessChildren(ctx, w, &corev1.PersistentVolumeClaimList{}, w.Spec.Replicas)
		if err != nil {
			return err
		}
		volumes = slices.DeleteFunc(volumes, func(volume client.Object) bool {
			i := slices.IndexFunc(pods, func(pod client.Object) bool { return pod.GetName() == volume.GetName() })
			if i < 0 {
				return v == Buggy // The buggy variant keeps a volume that has no Pod.
			}
			return pods[i].GetDeletionTimestamp().IsZero()
		})
		return r.DeleteObjects(ctx, append(pods, volumes...)...)
	}))
}
