package builtin

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

// backendGroup is the Pods of a Service for which its ports resolve to the same numbers.
type backendGroup struct {
	ports []corev1.EndpointPort
	pods  []*object
}

// hasManagedEndpoints reports whether the controllers publish the addresses of service.
func hasManagedEndpoints(service *corev1.Service) bool {
	return len(service.Spec.Selector) > 0 && service.Spec.Type != corev1.ServiceTypeExternalName
}

// groupBackends returns the unfinished Pods with an address that service selects. It omits terminating Pods unless
// includeTerminating is true.
func (c *Controllers) groupBackends(service *corev1.Service, includeTerminating bool) (groups []backendGroup) {
	selector := labels.SelectorFromValidatedSet(service.Spec.Selector)
	for _, o := range c.store.listObjects(podKind, service.Namespace) {
		if isFinished(o) || o.terminating && !includeTerminating || getPodIP(o) == "" || !selector.Matches(o.getLabels()) {
			continue
		}
		ports := resolvePorts(service, decodeAs[corev1.Pod](o))
		group := findOrAppend(&groups, func(g backendGroup) bool { return formatPorts(g.ports) == formatPorts(ports) })
		group.ports, group.pods = ports, append(group.pods, o)
	}
	return groups
}

func formatPorts(ports []corev1.EndpointPort) string {
	var text strings.Builder
	for _, port := range ports {
		fmt.Fprintf(&text, "%s:%d,", port.Name, port.Port)
	}
	return text.String()
}

// resolvePorts omits a port of service whose targetPort is a name that pod lacks.
func resolvePorts(service *corev1.Service, pod *corev1.Pod) (ports []corev1.EndpointPort) {
	for _, port := range service.Spec.Ports {
		number := port.TargetPort.IntVal
		if port.TargetPort.Type == intstr.String {
			number = findContainerPort(pod, port.TargetPort.StrVal, port.Protocol)
		}
		if number != 0 {
			ports = append(ports, corev1.EndpointPort{Name: port.Name, Port: number, Protocol: port.Protocol, AppProtocol: port.AppProtocol})
		}
	}
	return ports
}

// findContainerPort returns 0 if no container or sidecar of pod has the port.
func findContainerPort(pod *corev1.Pod, name string, protocol corev1.Protocol) int32 {
	sidecars := slices.DeleteFunc(slices.Clone(pod.Spec.InitContainers), func(container corev1.Container) bool { return !isSidecar(&container) })
	for _, container := range slices.Concat(pod.Spec.Containers, sidecars) {
		if port := findItem(container.Ports, func(p corev1.ContainerPort) bool { return p.Name == name && p.Protocol == protocol }); port != nil {
			return port.ContainerPort
		}
	}
	return 0
}

func isSidecar(initContainer *corev1.Container) bool {
	return ptr.Deref(initContainer.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways
}

// newEndpointAddress returns the address under which service publishes the Pod o.
func newEndpointAddress(service *corev1.Service, o *object) corev1.EndpointAddress {
	pod := decodeAs[corev1.Pod](o)
	address := corev1.EndpointAddress{
		IP: pod.Status.PodIP, NodeName: &pod.Spec.NodeName,
		TargetRef: &corev1.ObjectReference{Kind: podKind.Kind, Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
	}
	if pod.Spec.Subdomain == service.Name {
		address.Hostname = pod.Spec.Hostname
	}
	return address
}

// computeEndpointLabels returns the labels of service, those in added, and the label of a headless Service.
func computeEndpointLabels(service *corev1.Service, added labels.Set) map[string]string {
	merged := labels.Merge(service.Labels, added)
	delete(merged, corev1.IsHeadlessService)
	if service.Spec.ClusterIP == corev1.ClusterIPNone {
		merged[corev1.IsHeadlessService] = ""
	}
	return merged
}

// enqueueServicesOfPod enqueues the Services that select pod, which may be nil.
func (c *Controllers) enqueueServicesOfPod(pod *object) {
	if pod == nil || !c.isStarted[endpointSliceID] && !c.isStarted[endpointsID] || getPodIP(pod) == "" {
		return
	}
	for _, o := range c.store.listObjects(serviceKind, pod.key.Namespace) {
		if service := decodeAs[corev1.Service](o); hasManagedEndpoints(service) && labels.SelectorFromValidatedSet(service.Spec.Selector).Matches(pod.getLabels()) {
			c.enqueueIfStarted(endpointSliceID, o.key)
			c.enqueueIfStarted(endpointsID, o.key)
		}
	}
}
