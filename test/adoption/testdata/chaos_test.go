package widget_test

import (
	"testing"

	ctrl "sigs.k8s.io/controller-runtime"

	v1 "example.com/widgets/api/v1"
	"example.com/widgets/widget"

	"github.com/levelcheck/levelcheck/harness"
)

func TestChaos(t *testing.T) {
	harness.Check(t, harness.Config{
		Scheme:  v1.NewScheme(),
		CRDs:    []string{"../config/crds"},
		Samples: []string{"../config/samples"},
		Setup:   func(mgr ctrl.Manager) error { return widget.New(mgr).SetupWithManager(mgr) },
	})
}
