package mutants

import (
	"context"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
)

// KeepsOldMatchCondition maintains a webhook configuration whose match condition follows spec.replicas. It
// compares the conditions by name only, so the expression is never updated.
func KeepsOldMatchCondition(mgr ctrl.Manager, v Variant) error {
	r := widget.NewUncached(mgr)
	newConfiguration := func(w *v1.Widget) *admissionv1.ValidatingWebhookConfiguration {
		return &admissionv1.ValidatingWebhookConfiguration{
			ObjectMeta: metav1.ObjectMeta{Name: w.Namespace + "." + w.Name},
			Webhooks: []admissionv1.ValidatingWebhook{{
				Name:                    "replicas.corpus.levelcheck.test",
				ClientConfig:            admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Namespace: w.Namespace, Name: "webhook"}},
				SideEffects:             new(admissionv1.SideEffectClassNone),
				AdmissionReviewVersions: []string{"v1"},
			}},
		}
	}
	setUp := func(ctx context.Context, w *v1.Widget) error {
		configuration := newConfiguration(w)
		desired := admissionv1.MatchCondition{Name: "limit", Expression: fmt.Sprintf("object.spec.replicas > %d", w.Spec.Replicas)}
		_, err := ctrl.CreateOrUpdate(ctx, r, configuration, func() error {
			webhook := &configuration.Webhooks[0]
			if v == Fixed || !slices.ContainsFunc(webhook.MatchConditions, func(c admissionv1.MatchCondition) bool { return c.Name == desired.Name }) {
				webhook.MatchConditions = []admissionv1.MatchCondition{desired}
			}
			return nil
		})
		return err
	}
	cleanUp := func(ctx context.Context, w *v1.Widget) error {
		return client.IgnoreNotFound(r.Delete(ctx, newConfiguration(w)))
	}
	return newWidgetOnlyBuilder(mgr).Complete(reconcileWithFinalizer(r, setUp, cleanUp))
}
