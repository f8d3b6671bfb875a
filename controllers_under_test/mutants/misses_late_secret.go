package mutants

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/levelcheck/levelcheck/controllers_under_test/api/gadget"
)

// MissesLateSecret records in its ConfigMap whether a Gadget's Secret exists, and never changes "disabled". The fixed
// variant does.
func MissesLateSecret(mgr ctrl.Manager, v Variant) error {
	c := mgr.GetClient()
	return newGadgetBuilder(mgr).Watches(&corev1.Secret{}, newSecretHandler(c)).Complete(forEachLiveGadget(c, func(ctx context.Context, g *gadget.Gadget) error {
		err := mgr.GetAPIReader().Get(ctx, client.ObjectKey{Namespace: g.Namespace, Name: g.Spec.SecretName}, &corev1.Secret{})
		if client.IgnoreNotFound(err) != nil {
			return err
		}
		return ensureGadgetConfig(ctx, c, g, func(child *corev1.ConfigMap) {
			if err != nil {
				child.Data = map[string]string{"authentication": "disabled"}
			} else if v == Fixed || child.Data["authentication"] != "disabled" {
				child.Data = map[string]string{"authentication": "enabled"}
			}
		})
	}))
}
