// Target package: github.com/cert-manager/cert-manager/internal/webhook

package webhook

import (
	"context"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/cert-manager/cert-manager/internal/apis/certmanager/install"
	"github.com/cert-manager/cert-manager/internal/controller/certificates/policies"
	"github.com/cert-manager/cert-manager/internal/webhook/admission/resourcevalidation"
	apiutil "github.com/cert-manager/cert-manager/pkg/api/util"
	cmv1 "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	"github.com/cert-manager/cert-manager/pkg/controller"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificaterequests/approver"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificaterequests/selfsigned"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/issuing"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/keymanager"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/readiness"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/requestmanager"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/revisionmanager"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/trigger"
	_ "github.com/cert-manager/cert-manager/pkg/controller/issuers"
	_ "github.com/cert-manager/cert-manager/pkg/issuer/selfsigned"
	"github.com/cert-manager/cert-manager/pkg/webhook/admission"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/levelcheck/levelcheck/controllers_under_test/thirdparty"
	"github.com/levelcheck/levelcheck/harness"
)

func TestCertManager(t *testing.T) {
	harness.Check(t, harness.Config{
		Scheme:    thirdparty.NewScheme(t, cmv1.AddToScheme),
		CRDs:      thirdparty.FindInModule(t, "github.com/cert-manager/cert-manager", "deploy/crds"),
		Samples:   []string{"samples.yaml"},
		Objects:   []client.Object{&cmv1.Issuer{Name: "self-signed", Spec: cmv1.IssuerSpec{SelfSigned: &cmv1.SelfSignedIssuer{}}}},
		Webhooks:  []string{"webhook.yaml"},
		Operators: []harness.Operator{{Name: "controller", Run: runControllers}, {Name: "webhook", Setup: setUpWebhook}},
		Goal: thirdparty.NewReadinessGoal(&cmv1.CertificateList{}, func(certificate *cmv1.Certificate) bool {
			// Of several Certificates that name one Secret, only one is issued.
			ready := apiutil.GetCertificateCondition(certificate, cmv1.CertificateConditionReady)
			return certificate.Spec.IssuerRef != (cmmeta.IssuerReference{Name: "self-signed"}) ||
				ready != nil && (ready.Status == cmmeta.ConditionTrue || ready.Reason == policies.IncorrectCertificate)
		}),
		// A CertificateRequest is the record of one issuance, so a deleted one is not restored.
		Ignore: []string{"history-independence/CertificateRequest.drift/{owner}-*"},
		// docs/real-operators.md explains each.
		Accept: map[string]string{
			"no-excess/CertificateRequest/{owner}-*": "it issues again and again while its Secret cache is stale",
			"no-excess/Secret/{owner}-*":             "it generates a second private key while its Secret cache is stale",
		},
	})
}

func setUpWebhook(_ context.Context, mgr ctrl.Manager) error {
	scheme := runtime.NewScheme()
	install.Install(scheme)
	mgr.GetWebhookServer().Register("/validate", admission.NewCustomValidationWebhook(scheme, admission.PluginChain{resourcevalidation.NewPlugin()}))
	return nil
}

// runControllers runs the controllers that the imports above register. They load the kubeconfig themselves.
func runControllers(ctx context.Context, _ *rest.Config) error {
	group, ctx := errgroup.WithContext(ctx)
	factory, err := controller.NewContextFactory(ctx, controller.ContextOptions{Kubeconfig: os.Getenv("KUBECONFIG"),
		CertificateRequestMinimumBackoffDuration: time.Hour, CertificateRequestMaximumBackoffDuration: 32 * time.Hour})
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(controller.Known())) {
		instance, err := controller.Known()[name](factory)
		if err != nil {
			return err
		}
		group.Go(func() error { return instance.Run(5, ctx) })
	}
	shared, err := factory.Build()
	if err != nil {
		return err
	}
	shared.SharedInformerFactory.Start(ctx.Done())
	shared.KubeSharedInformerFactory.Start(ctx.Done())
	return group.Wait()
}
