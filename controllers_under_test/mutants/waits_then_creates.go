package mutants

import (
	"time"

	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/levelcheck/levelcheck/controllers_under_test/replicaset"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// WaitsThenCreates waits ten seconds for the cache to observe its creates, and then trusts the cache. The fixed
// variant then lists from the API server.
func WaitsThenCreates(mgr ctrl.Manager, v Variant) error {
	r := replicaset.New(mgr)
	r.CreateTimeout = 10 * time.Second
	if v == Fixed {
		r.FallbackReader = widget.NewUncached(mgr)
	}
	return r.SetupWithManager(mgr)
}
