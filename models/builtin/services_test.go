//nolint:staticcheck // Endpoints is deprecated, and operators still read it.
package builtin_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/levelcheck/levelcheck/models/builtin"
)

// formatEndpointSlices returns one entry for each endpoint and port.
func (c *cluster) formatEndpointSlices() (entries []string) {
	for _, slice := range listObjects[discoveryv1.EndpointSlice](c, endpointSlices) {
		if slice.Name == apiServerServiceName {
			continue
		}
		for _, e := range slice.Endpoints {
			assert.Equal(c.t, []string{getObject[corev1.Pod](c, pods+e.TargetRef.Name).Status.PodIP}, e.Addresses)
			for _, port := range slice.Ports {
				entries = append(entries, fmt.Sprintf("%s:%d ready=%t terminating=%t", e.TargetRef.Name, *port.Port, *e.Conditions.Ready, *e.Conditions.Terminating))
			}
		}
	}
	return entries
}

func TestEndpointsFollowThePods(t *testing.T) {
	runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
		c.createObject(services, `{metadata: {name: a}, spec: {selector: {app: a}, ports: [{port: 80, targetPort: http}]}}`)
		c.createObject(services, `{metadata: {name: manual}, spec: {ports: [{port: 80}]}}`)
		for name, port := range map[string]int{"old": 8080, "new": 9090} {
			c.createObject(pods, fmt.Sprintf(`{metadata: {name: %s, labels: {app: a}}, spec: {containers: [{name: c, image: v1, ports: [{name: http, containerPort: %d}]}]}}`, name, port))
		}
		c.runUntilQuiescent()
		require.Empty(t, c.listNames(endpointSlices))
		c.startOnDemand(endpointSlices)
		c.startOnDemand(endpoints)
		assert.ElementsMatch(t, []string{"old:8080 ready=true terminating=false", "new:9090 ready=true terminating=false"}, c.formatEndpointSlices())
		assert.Len(t, getObject[corev1.Endpoints](c, endpoints+"a").Subsets, 2)

		c.deleteObject(pods+"old", background)
		c.runReadyControllers()
		assert.ElementsMatch(t, []string{"old:8080 ready=false terminating=true", "new:9090 ready=true terminating=false"}, c.formatEndpointSlices())
		assert.Len(t, getObject[corev1.Endpoints](c, endpoints+"a").Subsets, 1)

		c.patchObject(pods+"new", `metadata: {labels: {app: b}}`)
		c.runUntilQuiescent()
		assert.Empty(t, c.formatEndpointSlices())
		assert.Len(t, c.listNames(endpointSlices), 1, "a Service without Pods has one empty slice")

		c.deleteObject(endpoints+"a", background)
		c.deleteObject(endpointSlices+c.listNames(endpointSlices)[0], background)
		c.runUntilQuiescent()
		assert.Equal(t, []string{"a"}, c.listNames(endpoints))
		assert.Len(t, c.listNames(endpointSlices), 1)

		c.deleteObject(services+"a", background)
		c.runUntilQuiescent()
		assert.Empty(t, append(c.listNames(endpoints), c.listNames(endpointSlices)...))
	})
}

func TestLoadBalancerAddresses(t *testing.T) {
	for _, isDisabled := range []bool{false, true} {
		runInVirtualTime(t, builtin.Options{DisableLoadBalancers: isDisabled}, func(t *testing.T, c *cluster) {
			c.createObject(services, `{metadata: {name: a}, spec: {type: LoadBalancer, ports: [{port: 80}]}}`)
			c.createObject(services, `{metadata: {name: b}, spec: {type: LoadBalancer, loadBalancerClass: example.com/other, ports: [{port: 80}]}}`)
			c.createObject(ingresses, `{metadata: {name: a}, spec: {defaultBackend: {service: {name: a, port: {number: 80}}}}}`)
			c.runUntilQuiescent()
			hasAddress := func(name string) bool {
				return len(getObject[corev1.Service](c, services+name).Status.LoadBalancer.Ingress) > 0
			}
			assert.Equal(t, !isDisabled, hasAddress("a"))
			assert.Equal(t, !isDisabled, len(getObject[networkingv1.Ingress](c, ingresses+"a").Status.LoadBalancer.Ingress) > 0)
			assert.False(t, hasAddress("b"))

			c.patchObject(services+"a", `spec: {type: ClusterIP}`)
			c.runUntilQuiescent()
			assert.False(t, hasAddress("a"))
		})
	}
}
