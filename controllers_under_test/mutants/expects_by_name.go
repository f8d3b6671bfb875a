package mutants

import (
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/replicaset"
)

// ExpectsByName keys expectations by the Widget's name instead of its UID, so a re-created Widget waits for the
// children of its predecessor.
func ExpectsByName(mgr ctrl.Manager, v Variant) error {
	r := replicaset.New(mgr)
	if v == Buggy {
		r.GetExpectationsKey = func(w *v1.Widget) string { return client.ObjectKeyFromObject(w).String() }
	}
	return r.SetupWithManager(mgr)
}
