package mutants

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// SecondBugAfterAccept creates two empty ConfigMaps, and fills each only in the reconcile that created it, so an
// interruption leaves it empty. Its Config accepts that finding for "banner". The fixed variant corrects only
// "config".
func SecondBugAfterAccept(mgr ctrl.Manager, v Variant) error {
	r := widget.NewUncached(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		for _, suffix := range []string{"banner", "config"} {
			child, isNew := widget.NewConfigMap(w, suffix), false
			if err := r.EnsureChild(ctx, w, child, func() { isNew = child.UID == "" }); err != nil {
				return err
			}
			if isNew || v == Fixed && suffix == "config" && child.Data == nil {
				child.Data = map[string]string{"text": w.Name}
				if err := r.Update(ctx, child); err != nil {
					return err
				}
			}
		}
		return nil
	}))
}
