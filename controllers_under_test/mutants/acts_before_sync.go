package mutants

import (
	"context"
	"time"

	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
)

// ActsBeforeSync sleeps for one second instead of waiting for its caches to sync, and then deletes the children of
// Widgets that it has not listed yet.
func ActsBeforeSync(ctx context.Context, config *rest.Config, v Variant) error {
	c := newClientGoController()
	if v == Buggy {
		c.waitForCacheSync = func(<-chan struct{}, ...toolscache.InformerSynced) bool {
			time.Sleep(time.Second)
			return true
		}
	}
	return c.run(ctx, config)
}
