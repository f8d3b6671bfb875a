package mutants

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/levelcheck/levelcheck/controllers_under_test/api/gadget"
	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// SharesChildName gives the ConfigMaps of a Widget and of a Gadget their owner's name, and takes over an existing one
// (cryostatio/cryostat-operator#524). The fixed variant adds a suffix for Widgets.
func SharesChildName(mgr ctrl.Manager, v Variant) error {
	r := widget.New(mgr)
	gadgetErr := newGadgetBuilder(mgr).Complete(forEachLiveGadget(r, func(ctx context.Context, g *gadget.Gadget) error {
		return ensureGadgetConfig(ctx, r, g, func(*corev1.ConfigMap) {})
	}))
	return errors.Join(gadgetErr, widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
		child := widget.NewConfigMap(w, "widget")
		if v == Fixed {
			return r.EnsureChild(ctx, w, child)
		}
		child.Name = w.Name
		return r.EnsureChild(ctx, w, child, func() { child.OwnerReferences = nil })
	})))
}
