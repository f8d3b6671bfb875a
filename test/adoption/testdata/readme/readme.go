// Package readme compiles the snippet of README.md.
package readme

import (
	"testing"

	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
	"github.com/levelcheck/levelcheck/harness"
)

var scheme = v1.NewScheme()

type WidgetReconciler = widget.Reconciler

func TestChaos(t *testing.T) {
	harness.Check(t, harness.Config{
		Scheme:  scheme,
		CRDs:    []string{"../../config/crd/bases"},
		Samples: []string{"../../config/samples"},
		Setup: func(mgr ctrl.Manager) error {
			return (&WidgetReconciler{Client: mgr.GetClient()}).SetupWithManager(mgr)
		},
	})
}
