package mutants

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/levelcheck/levelcheck/controllers_under_test/api/gadget"
)

// DereferencesOptional reads spec.metrics, which every sample sets, without a nil check
// (improbable-eng/etcd-cluster-operator#106). The fixed variant checks it.
func DereferencesOptional(mgr ctrl.Manager, v Variant) error {
	return newGadgetBuilder(mgr).Complete(forEachLiveGadget(mgr.GetClient(), func(ctx context.Context, g *gadget.Gadget) error {
		return ensureGadgetConfig(ctx, mgr.GetClient(), g, func(child *corev1.ConfigMap) {
			child.Data = nil
			if v == Buggy || g.Spec.Metrics != nil {
				child.Data = map[string]string{"port": fmt.Sprint(g.Spec.Metrics.Port)}
			}
		})
	}))
}
