package mutants

import (
	"context"
	"crypto/sha256"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/levelcheck/levelcheck/controllers_under_test/api/gadget"
)

// IgnoresReferencedSecret stores a checksum of the Secret that a Gadget names, and does not watch Secrets. The fixed
// variant does.
func IgnoresReferencedSecret(mgr ctrl.Manager, v Variant) error {
	c, builder := mgr.GetClient(), newGadgetBuilder(mgr)
	if v == Fixed {
		builder.Watches(&corev1.Secret{}, newSecretHandler(c))
	}
	return builder.Complete(forEachLiveGadget(c, func(ctx context.Context, g *gadget.Gadget) error {
		var secret corev1.Secret
		if err := c.Get(ctx, client.ObjectKey{Namespace: g.Namespace, Name: g.Spec.SecretName}, &secret); err != nil {
			return err
		}
		return ensureGadgetConfig(ctx, c, g, func(child *corev1.ConfigMap) {
			child.Data = map[string]string{"checksum": fmt.Sprintf("%x", sha256.Sum256(secret.Data["token"]))}
		})
	}))
}

// newSecretHandler enqueues every Gadget in the namespace of a Secret.
func newSecretHandler(c client.Client) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, secret client.Object) (requests []reconcile.Request) {
		var gadgets gadget.GadgetList
		_ = c.List(ctx, &gadgets, client.InNamespace(secret.GetNamespace())) // The cache fails only at shutdown.
		for _, g := range gadgets.Items {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&g)})
		}
		return requests
	})
}
