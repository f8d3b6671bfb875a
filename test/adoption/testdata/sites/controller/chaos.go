// internal/controller/chaos_test.go
package controller

import (
	"testing"

	"github.com/levelcheck/levelcheck/harness"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"

	webv1 "github.com/levelcheck/levelcheck/test/adoption/testdata/sites/api/v1"
	webhookv1 "github.com/levelcheck/levelcheck/test/adoption/testdata/sites/webhook/v1"
)

func TestChaos(t *testing.T) {
	scheme := runtime.NewScheme()
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	utilruntime.Must(webv1.AddToScheme(scheme))

	harness.Check(t, harness.Config{
		Scheme:  scheme,
		CRDs:    []string{"../../config/crd/bases"},
		Samples: []string{"../../config/samples"},
		Setup: func(mgr ctrl.Manager) error {
			if err := webhookv1.SetupSiteWebhookWithManager(mgr); err != nil {
				return err
			}
			return (&SiteReconciler{Client: mgr.GetClient(), Scheme: mgr.GetScheme()}).SetupWithManager(mgr)
		},
	})
}
