//nolint:staticcheck // Endpoints is deprecated, and operators still read it.
package builtin

import (
	"maps"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

const endpointsManagerLabel, endpointsManager = "endpoints.kubernetes.io/managed-by", "endpoint-controller"

// syncEndpoints syncs the Endpoints of a Service. o is either of the two.
func (c *Controllers) syncEndpoints(o *object) error {
	owner := c.store.objects[newKey(serviceKind, o.key.Namespace, o.key.Name)]
	existing := c.store.objects[newKey(endpointsKind, o.key.Namespace, o.key.Name)]
	if owner == nil {
		if existing.terminating || existing.getLabels()[endpointsManagerLabel] != endpointsManager {
			return nil
		}
		return c.deleteObject(existing, metav1.DeleteOptions{})
	}
	service := decodeAs[corev1.Service](owner)
	if !hasManagedEndpoints(service) {
		return nil
	}
	desiredLabels, subsets := computeEndpointLabels(service, labels.Set{endpointsManagerLabel: endpointsManager}), c.computeSubsets(service)
	if existing == nil {
		return c.createObject(endpointsKind, service.Namespace, &corev1.Endpoints{ObjectMeta: metav1.ObjectMeta{Name: service.Name, Labels: desiredLabels}, Subsets: subsets})
	}
	updated := *decodeAs[corev1.Endpoints](existing)
	if maps.Equal(updated.Labels, desiredLabels) && equality.Semantic.DeepEqual(updated.Subsets, subsets) {
		return nil
	}
	updated.Labels, updated.Subsets = desiredLabels, subsets
	return c.sendWrite(http.MethodPut, existing.key, "", &updated)
}

func (c *Controllers) computeSubsets(service *corev1.Service) (subsets []corev1.EndpointSubset) {
	publishesAll := service.Spec.PublishNotReadyAddresses
	for _, group := range c.groupBackends(service, publishesAll) {
		if len(group.ports) == 0 && len(service.Spec.Ports) > 0 {
			continue
		}
		subset := corev1.EndpointSubset{Ports: group.ports}
		for _, pod := range group.pods {
			if publishesAll || isReady(pod) {
				subset.Addresses = append(subset.Addresses, newEndpointAddress(service, pod))
			} else {
				subset.NotReadyAddresses = append(subset.NotReadyAddresses, newEndpointAddress(service, pod))
			}
		}
		subsets = append(subsets, subset)
	}
	return subsets
}
