package mutants

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// OmitsOwns does not watch the Secret that it owns, so it does not restore a deleted one, as in
// craftypath/sops-operator#4.
func OmitsOwns(mgr ctrl.Manager, v Variant) error {
	r, controller := widget.NewUncached(mgr), newWidgetOnlyBuilder(mgr)
	if v == Fixed {
		controller.Owns(&corev1.Secret{})
	}
	return controller.Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		secret := &corev1.Secret{ObjectMeta: widget.NewChildMeta(w, "config")}
		return r.EnsureChild(ctx, w, secret, func() { secret.Data = map[string][]byte{"color": []byte(w.Spec.Color)} })
	}))
}
