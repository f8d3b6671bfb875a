package mutants

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// CannotResume creates three children in sequence, and assumes that all exist if the first does.
func CannotResume(mgr ctrl.Manager, v Variant) error {
	r := widget.New(mgr)
	controller := widget.NewBuilder(mgr).Owns(&corev1.Secret{}).Owns(&corev1.ServiceAccount{})
	return controller.Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		children := []client.Object{
			widget.NewConfigMap(w, "config"),
			&corev1.Secret{ObjectMeta: widget.NewChildMeta(w, "token")},
			&corev1.ServiceAccount{ObjectMeta: widget.NewChildMeta(w, "account")},
		}
		if v == Buggy {
			if err := r.Get(ctx, client.ObjectKeyFromObject(children[0]), &corev1.ConfigMap{}); !apierrors.IsNotFound(err) {
				return err
			}
		}
		for _, child := range children {
			if err := r.EnsureChild(ctx, w, child); err != nil {
				return err
			}
		}
		return nil
	}))
}
