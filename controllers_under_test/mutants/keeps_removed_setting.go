package mutants

import (
	"context"
	"maps"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/levelcheck/levelcheck/controllers_under_test/api/gadget"
)

// KeepsRemovedSetting merges spec.settings, which no sample sets, into its ConfigMap, so a removed entry stays there.
// The fixed variant replaces the data.
func KeepsRemovedSetting(mgr ctrl.Manager, v Variant) error {
	return newGadgetBuilder(mgr).Complete(forEachLiveGadget(mgr.GetClient(), func(ctx context.Context, g *gadget.Gadget) error {
		return ensureGadgetConfig(ctx, mgr.GetClient(), g, func(child *corev1.ConfigMap) {
			if v == Fixed || child.Data == nil {
				child.Data = map[string]string{}
			}
			maps.Copy(child.Data, g.Spec.Settings)
		})
	}))
}
