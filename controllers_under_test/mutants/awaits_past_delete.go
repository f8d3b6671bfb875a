package mutants

import (
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/levelcheck/levelcheck/controllers_under_test/replicaset"
)

// AwaitsPastDelete treats NotFound from a delete as success, and waits for an event that was already delivered.
func AwaitsPastDelete(mgr ctrl.Manager, v Variant) error {
	r := replicaset.New(mgr)
	if v == Buggy {
		r.ShouldCancelDeleteExpectation = func(err error) bool { return client.IgnoreNotFound(err) != nil }
	}
	return r.SetupWithManager(mgr)
}
