package realworld

import (
	"context"
	"testing"

	trustapi "github.com/cert-manager/trust-manager/pkg/apis/trust/v1alpha1"
	"github.com/cert-manager/trust-manager/pkg/bundle"
	"github.com/cert-manager/trust-manager/pkg/bundle/controller"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/levelcheck/levelcheck/controllers_under_test/thirdparty"
	"github.com/levelcheck/levelcheck/harness"
)

func TestTrustManager(t *testing.T) {
	options := controller.Options{Namespace: "cert-manager"}
	harness.Check(t, harness.Config{
		Scheme:  thirdparty.NewScheme(t, trustapi.AddToScheme),
		CRDs:    thirdparty.FindInModule(t, "github.com/cert-manager/trust-manager", "deploy/crds"),
		Samples: []string{"testdata/trust-manager"},
		Operators: []harness.Operator{{
			Options: func() ctrl.Options { return ctrl.Options{Cache: bundle.CacheOpts(options)} },
			Setup:   func(ctx context.Context, mgr ctrl.Manager) error { return bundle.SetupWithManager(ctx, mgr, options) },
		}},
		// docs/real-operators.md explains each.
		Accept: map[string]string{
			"same-end-state/ConfigMap/{owner}":    "it never deletes a target that has lost its label",
			"convergence/Bundle.errors/long-name": "it stores the Bundle's name in a label value",
		},
	})
}
