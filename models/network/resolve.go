package network

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/internal/gotype"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/api"
)

// target is the destination of a call.
type target struct {
	// key is that of the Pod or Service that the address names. For any other address its kind is outsideKind.
	key api.Key
	// host and port are the address as the operator spells it.
	host, port string
	// pod receives the call on podPort. It is nil for an outside host.
	pod     *corev1.Pod
	podPort string
}

const (
	podKind     = "Pod"
	serviceKind = "Service"
	outsideKind = "Host"
)

// resolveAddress returns the target of host and port. With an error, only its key and address are set.
func resolveAddress(state history.State, host, port string) (target, error) {
	t := target{key: findNamedObject(state, host), host: host, port: port}
	return t.selectPod(state)
}

// IsClusterHost reports whether host is the IP address or the DNS name of a Pod or Service in state.
func IsClusterHost(state history.State, host string) bool {
	return findNamedObject(state, host).Kind != outsideKind
}

// findNamedObject returns the key of the Pod or Service whose IP address or DNS name is host.
func findNamedObject(state history.State, host string) api.Key {
	name := trimClusterDomain(host)
	found := api.Key{Kind: outsideKind, Name: host}
	for key, object := range state {
		if key.Group != "" || key.Kind != podKind && key.Kind != serviceKind || name == "" || !slices.Contains(listHostNames(key, object), name) {
			continue
		}
		if found.Kind == outsideKind || key.Compare(found) < 0 {
			found = key
		}
	}
	return found
}

// trimClusterDomain removes the suffix that a Pod's DNS search path makes optional.
func trimClusterDomain(host string) string {
	return strings.TrimSuffix(strings.TrimSuffix(strings.TrimSuffix(host, "."), ".cluster.local"), ".svc")
}

// listHostNames returns the IP address and the DNS names of a Pod or Service. The operator's namespace is unknown,
// so a name without a namespace matches in each.
func listHostNames(key api.Key, object api.Object) []string {
	if key.Kind == serviceKind {
		return []string{jsonvalue.Get[string](object.Object, "spec", "clusterIP"), key.Name, key.Name + "." + key.Namespace}
	}
	ip := jsonvalue.Get[string](object.Object, "status", "podIP")
	names := []string{ip, strings.ReplaceAll(ip, ".", "-") + "." + key.Namespace + ".pod"}
	if subdomain := jsonvalue.Get[string](object.Object, "spec", "subdomain"); subdomain != "" {
		name := jsonvalue.Get[string](object.Object, "spec", "hostname") + "." + subdomain
		names = append(names, name, name+"."+key.Namespace)
	}
	return names
}

// selectPod returns t with the Pod that receives a connection to t.key, or the error of that connection.
func (t target) selectPod(state history.State) (target, error) {
	object := state[t.key]
	switch {
	case t.key.Kind == outsideKind:
		return t, nil
	case object == nil:
		return t, apierrors.NewNotFound(corev1.Resource(strings.ToLower(t.key.Kind)+"s"), t.key.Name)
	case t.key.Kind == serviceKind:
		return t.selectServicePod(state, decodeObject[corev1.Service](object))
	case !isServing(object):
		return t, t.newDialError("the Pod is not ready", syscall.ECONNREFUSED)
	}
	t.pod = decodeObject[corev1.Pod](object)
	t.podPort = findPodPort(t.pod, intstr.Parse(t.port))
	return t, nil
}

func (t target) selectServicePod(state history.State, service *corev1.Service) (target, error) {
	if len(service.Spec.Selector) == 0 {
		return t, nil // Its endpoints are outside the cluster.
	}
	targetPort := intstr.Parse(t.port)
	// The name of a headless Service resolves to Pod addresses, so nothing translates the port.
	if service.Spec.ClusterIP != corev1.ClusterIPNone || t.host == "" {
		index := slices.IndexFunc(service.Spec.Ports, func(port corev1.ServicePort) bool {
			return t.port == "" || t.port == port.Name || t.port == strconv.Itoa(int(port.Port))
		})
		if index < 0 {
			return t, t.newDialError("the Service has no such port", syscall.ECONNREFUSED)
		}
		targetPort = service.Spec.Ports[index].TargetPort
	}
	var readyKeys []api.Key
	selector := labels.SelectorFromValidatedSet(service.Spec.Selector)
	for key, object := range state {
		if key.Group == "" && key.Kind == podKind && key.Namespace == service.Namespace && isServing(object) && selector.Matches(labels.Set(object.GetLabels())) &&
			(service.Spec.PublishNotReadyAddresses || hasCondition(object, corev1.PodReady) && object.GetDeletionTimestamp() == nil) {
			readyKeys = append(readyKeys, key)
		}
	}
	if len(readyKeys) == 0 {
		return t, t.newDialError("the Service has no ready Pod", syscall.ECONNREFUSED)
	}
	t.pod = decodeObject[corev1.Pod](state[slices.MinFunc(readyKeys, api.Key.Compare)])
	t.podPort = findPodPort(t.pod, targetPort)
	return t, nil
}

// findPodPort returns the number of port in pod. An empty name selects its first port, as the API server's proxy does.
func findPodPort(pod *corev1.Pod, port intstr.IntOrString) string {
	for _, container := range pod.Spec.Containers {
		for _, declared := range container.Ports {
			if port.Type == intstr.String && (port.StrVal == "" || port.StrVal == declared.Name) {
				return strconv.Itoa(int(declared.ContainerPort))
			}
		}
	}
	return cmp.Or(port.String(), "80")
}

// isServing reports whether pod accepts connections. A readiness gate does not prevent that. pod may be nil.
func isServing(pod api.Object) bool { return pod != nil && hasCondition(pod, corev1.ContainersReady) }

func hasCondition(pod api.Object, conditionType corev1.PodConditionType) bool {
	return slices.ContainsFunc(jsonvalue.Get[[]any](pod.Object, "status", "conditions"), func(condition any) bool {
		return jsonvalue.Get[string](condition, "type") == string(conditionType) && jsonvalue.Get[string](condition, "status") == string(corev1.ConditionTrue)
	})
}

func decodeObject[T any](object api.Object) *T {
	decoded := new(T)
	_ = gotype.Decode(object.Object, nil, decoded) // The server has decoded it into this type.
	return decoded
}

func (t target) newDialError(reason string, cause error) error {
	return &net.OpError{Op: "dial", Net: "tcp " + net.JoinHostPort(cmp.Or(t.host, t.key.Name), t.port), Err: fmt.Errorf("%w (%s)", cause, reason)}
}

// newMissingHandlerError returns the error of a call to t, which no handler matches. isConfigError is false if the
// address may be that of a Pod or Service that does not exist at this time.
func (t target) newMissingHandlerError() (isConfigError bool, err error) {
	address := net.JoinHostPort(t.host, t.port)
	if t.pod != nil {
		address = ":" + t.podPort
	}
	advice := fmt.Sprintf("Config.Network has no handler; add n.HandleHTTP(%q, ...) or n.HandleTCP(%[1]q, ...)", address)
	ip, parseErr := netip.ParseAddr(t.host)
	switch {
	case t.key.Kind != outsideKind:
	case t.host == "":
		return false, t.newDialError("the host is empty", syscall.ECONNREFUSED)
	case parseErr == nil && ip.IsPrivate():
		return false, t.newDialError("no Pod or Service has this address, and "+advice, syscall.EHOSTUNREACH)
	case parseErr != nil && t.host != "localhost" && (trimClusterDomain(t.host) != strings.TrimSuffix(t.host, ".") || !strings.Contains(t.host, ".")):
		return false, t.newDialError("no Pod or Service has this name, and "+advice, &net.DNSError{Err: "no such host", Name: t.host, IsNotFound: true})
	}
	return true, t.newDialError(advice, syscall.ECONNREFUSED)
}
