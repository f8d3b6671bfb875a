package correct

import (
	"context"
	"crypto/rand"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// GeneratesPassword generates a random password once, and never changes it.
func GeneratesPassword(mgr ctrl.Manager) error {
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Owns(&corev1.Secret{}).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		secret := &corev1.Secret{ObjectMeta: widget.NewChildMeta(w, "password")}
		if err := r.EnsureChild(ctx, w, secret, func() {
			if secret.Data == nil {
				secret.Data = map[string][]byte{"password": []byte(rand.Text())}
			}
		}); err != nil {
			return err
		}
		return r.SyncWidget(ctx, w)
	}))
}

// KeepsVolumes never deletes a volume claim, even after a scale-down or the Widget's deletion.
func KeepsVolumes(mgr ctrl.Manager) error {
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		for i := range w.Spec.Replicas {
			volume := widget.NewVolumeClaim(w, i)
			volume.OwnerReferences = nil
			if _, err := ctrl.CreateOrUpdate(ctx, r, volume, func() error { return nil }); err != nil {
				return err
			}
		}
		return r.SyncWidget(ctx, w)
	}))
}

// SeedsOnce creates a child from the first spec that it observes, and never reconciles that child again.
func SeedsOnce(mgr ctrl.Manager) error {
	const seeded = "Seeded"
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		if w.Status.Phase == seeded {
			return nil
		}
		if err := r.EnsureConfigMap(ctx, w, widget.NewConfigMap(w, "seed")); err != nil {
			return err
		}
		return r.UpdateStatus(ctx, w, func() { w.Status.Phase = seeded })
	}))
}
