package mutants

import (
	"context"
	"crypto/rand"
	"sync"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// passwordByUID maps the UID of a Widget to its password. Only a new process loses it.
var passwordByUID sync.Map

// KeepsPasswordInGlobal takes each password from a package variable, so it replaces all of them after a real
// restart. The fixed variant keeps the password that the Secret already has.
func KeepsPasswordInGlobal(mgr ctrl.Manager, v Variant) error {
	r := widget.New(mgr)
	return newWidgetOnlyBuilder(mgr).Owns(&corev1.Secret{}).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		secret := &corev1.Secret{ObjectMeta: widget.NewChildMeta(w, "password")}
		return r.EnsureChild(ctx, w, secret, func() {
			var password any = rand.Text()
			if v == Buggy {
				password, _ = passwordByUID.LoadOrStore(w.UID, password)
			} else if secret.Data != nil {
				return
			}
			secret.Data = map[string][]byte{"password": []byte(password.(string))}
		})
	}))
}
