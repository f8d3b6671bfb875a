package builtin

import (
	"maps"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

const (
	endpointSliceManager = "endpointslice-controller.k8s.io"
	maxEndpointsPerSlice = 100
)

// syncEndpointSlices creates, updates or deletes one EndpointSlice of the Service o.
func (c *Controllers) syncEndpointSlices(o *object) error {
	service := decodeAs[corev1.Service](o)
	if o.terminating || !hasManagedEndpoints(service) {
		return nil
	}
	existing := filterObjects(c.listDependents(o), func(slice *object) bool {
		return slice.key.GroupKind() == endpointSliceKind && !slice.terminating && slice.getLabels()[discoveryv1.LabelManagedBy] == endpointSliceManager
	})
	desired := c.computeEndpointSlices(o)
	for i, slice := range desired {
		if i == len(existing) {
			return c.createObject(endpointSliceKind, o.key.Namespace, slice)
		}
		updated := *decodeAs[discoveryv1.EndpointSlice](existing[i])
		if !maps.Equal(updated.Labels, slice.Labels) || !equality.Semantic.DeepEqual(updated.Ports, slice.Ports) || !equality.Semantic.DeepEqual(updated.Endpoints, slice.Endpoints) {
			updated.Labels, updated.Ports, updated.Endpoints = slice.Labels, slice.Ports, slice.Endpoints
			return c.sendWrite(http.MethodPut, existing[i].key, "", &updated)
		}
	}
	if len(existing) > len(desired) {
		return c.deleteObject(existing[len(desired)], metav1.DeleteOptions{})
	}
	return nil
}

// computeEndpointSlices returns at least one slice for the Service o.
func (c *Controllers) computeEndpointSlices(o *object) (desired []*discoveryv1.EndpointSlice) {
	service := decodeAs[corev1.Service](o)
	appendSlice := func(ports []corev1.EndpointPort, pods []*object) {
		slice := &discoveryv1.EndpointSlice{AddressType: discoveryv1.AddressTypeIPv4, ObjectMeta: metav1.ObjectMeta{
			GenerateName: service.Name + "-", OwnerReferences: []metav1.OwnerReference{newControllerRef(o)},
			Labels: computeEndpointLabels(service, labels.Set{discoveryv1.LabelServiceName: service.Name, discoveryv1.LabelManagedBy: endpointSliceManager}),
		}}
		for _, port := range ports {
			slice.Ports = append(slice.Ports, discoveryv1.EndpointPort{Name: &port.Name, Port: &port.Port, Protocol: &port.Protocol, AppProtocol: port.AppProtocol})
		}
		for _, pod := range pods {
			slice.Endpoints = append(slice.Endpoints, c.newEndpoint(service, pod))
		}
		desired = append(desired, slice)
	}
	for _, group := range c.groupBackends(service, true) {
		for pods := range slices.Chunk(group.pods, maxEndpointsPerSlice) {
			appendSlice(group.ports, pods)
		}
	}
	if len(desired) == 0 {
		appendSlice(nil, nil)
	}
	return desired
}

func (c *Controllers) newEndpoint(service *corev1.Service, pod *object) discoveryv1.Endpoint {
	address := newEndpointAddress(service, pod)
	endpoint := discoveryv1.Endpoint{
		Addresses: []string{address.IP}, NodeName: address.NodeName, TargetRef: address.TargetRef,
		Conditions: discoveryv1.EndpointConditions{
			Ready: new(service.Spec.PublishNotReadyAddresses || isReady(pod) && !pod.terminating), Serving: new(isReady(pod)), Terminating: new(pod.terminating),
		},
	}
	if address.Hostname != "" {
		endpoint.Hostname = &address.Hostname
	}
	if node := c.findNode(*address.NodeName); node != nil && node.Labels[corev1.LabelTopologyZone] != "" {
		endpoint.Zone = new(node.Labels[corev1.LabelTopologyZone])
	}
	return endpoint
}
