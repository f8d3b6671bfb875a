package mutants

import (
	"cmp"
	"context"
	"slices"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// TrustsListOrder assumes that the last item of a cached list is the newest child.
func TrustsListOrder(mgr ctrl.Manager, v Variant) error {
	r := widget.New(mgr)
	return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(r.ScaleThen(func(ctx context.Context, w *v1.Widget) error {
		children, err := r.ListConfigMaps(ctx, w)
		if err != nil {
			return err
		}
		if v == Fixed {
			slices.SortFunc(children, func(a, b client.Object) int { return cmp.Compare(widget.ParseOrdinal(a), widget.ParseOrdinal(b)) })
		}
		return r.UpdateStatus(ctx, w, func() {
			w.Status.Newest = ""
			if len(children) > 0 {
				w.Status.Newest = children[len(children)-1].GetName()
			}
		})
	})))
}
