package mutants

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
)

// EditsListersObject modifies a ConfigMap in its informer's cache. If the update then fails, the retry finds no
// difference.
func EditsListersObject(ctx context.Context, config *rest.Config, v Variant) error {
	c := newClientGoController()
	if v == Buggy {
		c.prepareForUpdate = func(cached *corev1.ConfigMap) *corev1.ConfigMap { return cached }
	}
	return c.run(ctx, config)
}
