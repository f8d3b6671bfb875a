package mutants

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// SecondBugAfterIgnore retains its "audit" ConfigMap on purpose, which its Config declares with Ignore. It also
// omits the owner reference of its "config" ConfigMap. The fixed variant sets that one.
func SecondBugAfterIgnore(mgr ctrl.Manager, v Variant) error {
	r := widget.NewUncached(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		createUnowned := func(suffix string) error {
			child := widget.NewConfigMap(w, suffix)
			child.OwnerReferences = nil
			return client.IgnoreAlreadyExists(r.Create(ctx, child))
		}
		if err := createUnowned("audit"); err != nil {
			return err
		}
		if v == Buggy {
			return createUnowned("config")
		}
		return r.EnsureChild(ctx, w, widget.NewConfigMap(w, "config"))
	}))
}
