package builtin

import (
	"net/http"

	corev1 "k8s.io/api/core/v1"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
)

// needsLoadBalancer reports whether o is an Ingress, or a Service of the default load balancer, without an address.
// o may be nil.
func (c *Controllers) needsLoadBalancer(o *object) bool {
	if o == nil || o.terminating || c.options.DisableLoadBalancers || len(jsonvalue.Get[[]any](o.raw.Object, "status", "loadBalancer", "ingress")) > 0 {
		return false
	}
	return o.key.GroupKind() == ingressKind ||
		jsonvalue.Get[string](o.raw.Object, "spec", "type") == string(corev1.ServiceTypeLoadBalancer) && jsonvalue.Lookup(o.raw.Object, "spec", "loadBalancerClass") == nil
}

// syncLoadBalancer assigns an address that depends only on o's key, so that it is equal in every run.
func (c *Controllers) syncLoadBalancer(o *object) error {
	if !c.needsLoadBalancer(o) {
		return nil
	}
	ingress := []jsonObject{{"ip": deriveAddress(loadBalancerRange, o.key.String())}}
	return c.sendWrite(http.MethodPatch, o.key, "status", jsonObject{"status": jsonObject{"loadBalancer": jsonObject{"ingress": ingress}}})
}
