package harness_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/controllers_under_test/widget"
	"github.com/levelcheck/levelcheck/harness"
)

// checkReviews requests a token and reviews it, and checks that the operator may get Widgets but not Secrets.
func checkReviews(ctx context.Context, c client.Client) error {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "client"}}
	if err := client.IgnoreAlreadyExists(c.Create(ctx, account)); err != nil {
		return err
	}
	request := &authenticationv1.TokenRequest{}
	if err := c.SubResource("token").Create(ctx, account, request); err != nil {
		return err
	}
	newAccessReview := func(group, resource string) *authorizationv1.SelfSubjectAccessReview {
		attributes := &authorizationv1.ResourceAttributes{Verb: "get", Group: group, Resource: resource}
		return &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: attributes}}
	}
	token := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: request.Status.Token}}
	widgets, secrets := newAccessReview("corpus.levelcheck.test", "widgets"), newAccessReview("", "secrets")
	if err := errors.Join(c.Create(ctx, token), c.Create(ctx, widgets), c.Create(ctx, secrets)); err != nil {
		return err
	}
	if !token.Status.Authenticated || !widgets.Status.Allowed || secrets.Status.Allowed {
		return errors.New("a review has an unexpected status")
	}
	return nil
}

func TestOperatorThatReviewsItsAccessPasses(t *testing.T) {
	cfg := newWidgetConfig(func(mgr ctrl.Manager) error {
		r := widget.New(mgr)
		return widget.NewBuilder(mgr).Complete(r.ForEachLiveWidget(func(ctx context.Context, w *v1.Widget) error {
			if err := checkReviews(ctx, mgr.GetClient()); err != nil {
				return err
			}
			return r.UpdateStatus(ctx, w, func() { widget.MarkReady(w) })
		}))
	})
	cfg.RBAC = []string{filepath.Join(t.TempDir(), "role.yaml")}
	require.NoError(t, os.WriteFile(cfg.RBAC[0], []byte(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: manager}, rules: [
  {apiGroups: [corpus.levelcheck.test], resources: [widgets, widgets/status], verbs: [get, list, watch, update]},
  {apiGroups: [""], resources: [configmaps], verbs: [list, watch]},
  {apiGroups: ["", authentication.k8s.io], resources: [serviceaccounts, serviceaccounts/token, tokenreviews], verbs: [create]}]}`), 0o600))
	cfg.Ignore = []string{"no-leak/ServiceAccount/client", "idempotence/ServiceAccount.drift/client"} // No Widget owns it.
	result := harness.New(t, cfg).Search(harness.Search{Runs: 20})
	require.Empty(t, result.Findings)
	require.Equal(t, 20, result.ScheduleCount)
}
