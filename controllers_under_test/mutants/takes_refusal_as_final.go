package mutants

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// TakesRefusalAsFinal retries conflicts and network errors, and treats any other API error as terminal. The fixed
// variant treats only Invalid as terminal.
func TakesRefusalAsFinal(mgr ctrl.Manager, v Variant) error {
	isTerminal := apierrors.IsInvalid
	if v == Buggy {
		isTerminal = func(err error) bool {
			return apierrors.ReasonForError(err) != metav1.StatusReasonUnknown && !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err)
		}
	}
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		err := r.SyncWidget(ctx, w)
		if isTerminal(err) {
			return reconcile.TerminalError(err)
		}
		return err
	}))
}
