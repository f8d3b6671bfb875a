// Package hookpath resolves the URL path of a webhook. In-process webhooks are addressed by path only.
package hookpath

import (
	"cmp"
	"net/url"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"
)

// DefaultConversion is the path of a controller-runtime manager's conversion webhook.
const DefaultConversion = "/convert"

// ResolveAdmission returns the path of an admission webhook.
func ResolveAdmission(config admissionv1.WebhookClientConfig) string {
	if config.Service != nil {
		return cmp.Or(ptr.Deref(config.Service.Path, ""), "/")
	}
	if u, err := url.Parse(ptr.Deref(config.URL, "")); err == nil && u.Path != "" {
		return u.Path
	}
	return "/"
}

// ResolveConversion returns the path of a CRD's conversion webhook, or "" if it has none.
func ResolveConversion(c *apiextensionsv1.CustomResourceConversion) string {
	switch {
	case c == nil || c.Strategy != apiextensionsv1.WebhookConverter:
		return ""
	case c.Webhook == nil || c.Webhook.ClientConfig == nil:
		return DefaultConversion
	}
	config := admissionv1.WebhookClientConfig{URL: c.Webhook.ClientConfig.URL}
	if service := c.Webhook.ClientConfig.Service; service != nil {
		config.Service = &admissionv1.ServiceReference{Path: service.Path}
	}
	return ResolveAdmission(config)
}
