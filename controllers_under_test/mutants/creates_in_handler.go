package mutants

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/source"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// CreatesInHandler creates its child only in the handler of a Widget's create event.
func CreatesInHandler(mgr ctrl.Manager, v Variant) error {
	r := widget.New(mgr)
	if v == Fixed {
		return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
			if err := r.EnsureChild(ctx, w, widget.NewConfigMap(w, "config")); err != nil {
				return err
			}
			return r.ReportReady(ctx, w)
		}))
	}
	onCreate := func(ctx context.Context, e event.TypedCreateEvent[*v1.Widget], _ queue) {
		if e.IsInInitialList {
			return
		}
		if err := r.Create(ctx, widget.NewConfigMap(e.Object, "config")); err != nil {
			mgr.GetLogger().Error(err, "cannot create the child")
		}
	}
	creations := source.Kind(mgr.GetCache(), &v1.Widget{}, handler.TypedFuncs[*v1.Widget, ctrl.Request]{CreateFunc: onCreate})
	return newWidgetOnlyBuilder(mgr).WatchesRawSource(creations).Complete(r.ForEachLiveWidget(r.ReportReady))
}
