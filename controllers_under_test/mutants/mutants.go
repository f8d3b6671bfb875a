// Package mutants holds controllers that each have one defect, one per file. Most come from public bug reports. Each
// has two variants, which differ only in that defect. A file and its function are named after the bug's ID in
// package corpus.
package mutants

import (
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
)

// Variant selects the buggy or the fixed variant of a controller.
type Variant bool

// The two variants of every controller.
const (
	Buggy Variant = false
	Fixed Variant = true
)

type queue = workqueue.TypedRateLimitingInterface[ctrl.Request]

// newWidgetOnlyBuilder returns a controller builder that watches Widgets but not their children.
func newWidgetOnlyBuilder(mgr ctrl.Manager, predicates ...predicate.Predicate) *ctrl.Builder {
	return ctrl.NewControllerManagedBy(mgr).For(&v1.Widget{}, builder.WithPredicates(predicates...))
}
