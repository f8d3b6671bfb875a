// Package v1 is a minimal equivalent of the webhook package that the getting-started page scaffolds.
package v1

import (
	"cmp"
	"context"

	ctrl "sigs.k8s.io/controller-runtime"

	webv1 "github.com/levelcheck/levelcheck/test/adoption/testdata/sites/api/v1"
)

func SetupSiteWebhookWithManager(mgr ctrl.Manager) error {
	return ctrl.NewWebhookManagedBy(mgr, &webv1.Site{}).WithDefaulter(siteDefaulter{}).Complete()
}

type siteDefaulter struct{}

func (siteDefaulter) Default(_ context.Context, site *webv1.Site) error {
	site.Spec.Image = cmp.Or(site.Spec.Image, "nginx:1.27")
	return nil
}
