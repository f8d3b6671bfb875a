package mutants

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// CreatesToFinalize creates a Secret before it removes its finalizer, which a terminating namespace forbids. The
// fixed variant ignores that error.
func CreatesToFinalize(mgr ctrl.Manager, v Variant) error {
	r := widget.NewUncached(mgr)
	return widget.NewBuilder(mgr).Complete(reconcileWithFinalizer(r, r.SyncWidget, func(ctx context.Context, w *v1.Widget) error {
		err := r.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Name: w.Name + "-backup"}})
		if v == Fixed && apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
			return nil
		}
		return client.IgnoreAlreadyExists(err)
	}))
}
