package mutants

import (
	"context"
	"crypto/rand"
	"time"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// RegeneratesPassword generates a new password in every reconcile, and polls every 5 minutes, so idle time changes
// the password too. The fixed variant keeps a stored password.
func RegeneratesPassword(mgr ctrl.Manager, v Variant) error {
	r := widget.NewUncached(mgr)
	return newWidgetOnlyBuilder(mgr).Complete(reconcilePeriodically(5*time.Minute, r, func(ctx context.Context, w *v1.Widget) error {
		secret := &corev1.Secret{ObjectMeta: widget.NewChildMeta(w, "password")}
		return r.EnsureChild(ctx, w, secret, func() {
			if v == Buggy || secret.Data == nil {
				secret.Data = map[string][]byte{"password": []byte(rand.Text())}
			}
		})
	}))
}
