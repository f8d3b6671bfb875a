package builtin

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/internal/kubeversion"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
)

const minNodePort, maxNodePort = 30000, 32767

var serviceHooks = hooks[corev1.Service]{
	validateName: validateServiceName, setDefaults: defaultService, prepare: prepareService, validate: validateService,
	validateStatus: func(v *validator, s, _ *corev1.Service) {
		v.forbidIf(!isLoadBalancer(&s.Spec) && len(s.Status.LoadBalancer.Ingress) > 0, statusPath.Child("loadBalancer", "ingress"), "may only be used when `spec.type` is 'LoadBalancer'")
		for i, ingress := range s.Status.LoadBalancer.Ingress {
			v.requireField(ingress.IP == "" || ingress.IPMode != nil, statusPath.Child("loadBalancer", "ingress").Index(i).Child("ipMode"))
		}
	},
}

func validateServiceName(name string, prefix bool) []string {
	if kubeversion.AtLeast(36) {
		return apivalidation.NameIsDNSLabel(name, prefix)
	}
	return apivalidation.NameIsDNS1035Label(name, prefix)
}

// validateIPAddressName requires an IP address in canonical form.
func validateIPAddressName(name string, _ bool) []string {
	if address, err := netip.ParseAddr(name); err != nil || address.String() != name {
		return []string{"must be an IP address in canonical form"}
	}
	return nil
}

func isLoadBalancer(s *corev1.ServiceSpec) bool { return s.Type == corev1.ServiceTypeLoadBalancer }
func hasClusterIP(s *corev1.ServiceSpec) bool   { return s.Type != corev1.ServiceTypeExternalName }
func hasNodePorts(s *corev1.ServiceSpec) bool {
	return s.Type == corev1.ServiceTypeNodePort || isLoadBalancer(s)
}

func allocatesNodePorts(s *corev1.ServiceSpec) bool {
	return s.Type == corev1.ServiceTypeNodePort || isLoadBalancer(s) && ptr.Deref(s.AllocateLoadBalancerNodePorts, true)
}

func hasHealthCheck(s *corev1.ServiceSpec) bool {
	return isLoadBalancer(s) && s.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal
}

func isExternallyAccessible(s *corev1.ServiceSpec) bool {
	return hasNodePorts(s) || s.Type == corev1.ServiceTypeClusterIP && len(s.ExternalIPs) > 0
}

func defaultService(service *corev1.Service) {
	s := &service.Spec
	defaultIfZero(&s.Type, corev1.ServiceTypeClusterIP)
	defaultIfZero(&s.SessionAffinity, corev1.ServiceAffinityNone)
	switch s.SessionAffinity {
	case corev1.ServiceAffinityNone:
		s.SessionAffinityConfig = nil
	case corev1.ServiceAffinityClientIP:
		defaultIfNil(&s.SessionAffinityConfig, corev1.SessionAffinityConfig{})
		defaultIfNil(&s.SessionAffinityConfig.ClientIP, corev1.ClientIPConfig{})
		defaultIfNil(&s.SessionAffinityConfig.ClientIP.TimeoutSeconds, corev1.DefaultClientIPServiceAffinitySeconds)
	}
	for i := range s.Ports {
		p := &s.Ports[i]
		defaultIfZero(&p.Protocol, corev1.ProtocolTCP)
		if p.TargetPort.IntVal == 0 && p.TargetPort.StrVal == "" {
			p.TargetPort = intstr.FromInt32(p.Port)
		}
	}
	if isExternallyAccessible(s) {
		defaultIfZero(&s.ExternalTrafficPolicy, corev1.ServiceExternalTrafficPolicyCluster)
	}
	if hasClusterIP(s) {
		defaultIfNil(&s.InternalTrafficPolicy, corev1.ServiceInternalTrafficPolicyCluster)
	}
	if isLoadBalancer(s) {
		defaultIfNil(&s.AllocateLoadBalancerNodePorts, true)
		for i, ingress := range service.Status.LoadBalancer.Ingress {
			if ingress.IP != "" {
				defaultIfNil(&service.Status.LoadBalancer.Ingress[i].IPMode, corev1.LoadBalancerIPModeVIP)
			}
		}
	}
}

func prepareService(w *kind.Write, service, old *corev1.Service) (bool, error) {
	if w.Subresource != "" {
		return false, nil
	}
	s := &service.Spec
	if old != nil {
		preserveAllocatedFields(s, &old.Spec)
	}
	if s.ClusterIP != "" && len(s.ClusterIPs) == 0 {
		s.ClusterIPs = []string{s.ClusterIP}
	}
	if old != nil {
		dropTypeDependentFields(s, &old.Spec)
		if !isLoadBalancer(s) {
			service.Status.LoadBalancer = corev1.LoadBalancerStatus{}
		}
	}
	if !hasClusterIP(s) {
		s.InternalTrafficPolicy = nil
		return true, nil
	}
	for i, p := range s.Ports {
		hasSameNodePort := func(other corev1.ServicePort) bool {
			return other.NodePort == p.NodePort && other.Protocol == p.Protocol
		}
		if old != nil && hasNodePorts(s) && p.NodePort != 0 && slices.ContainsFunc(s.Ports[:i], hasSameNodePort) {
			return false, fmt.Errorf("duplicate nodePort: {%s %d}", p.Protocol, p.NodePort)
		}
	}
	if err := allocateIPAndNodePorts(w, s); err != nil {
		return false, apierrors.NewInvalid(schema.GroupKind{Kind: "Service"}, w.New.Name(), field.ErrorList{err})
	}
	return true, nil
}

// preserveAllocatedFields copies from old the server-allocated fields that the update omits.
func preserveAllocatedFields(s, old *corev1.ServiceSpec) {
	if hasClusterIP(s) && hasClusterIP(old) {
		defaultIfZero(&s.ClusterIP, old.ClusterIP)
		if len(s.ClusterIPs) == 0 {
			s.ClusterIPs = old.ClusterIPs
		}
		if len(s.IPFamilies) == 0 && ptr.Equal(s.IPFamilyPolicy, old.IPFamilyPolicy) {
			s.IPFamilies = old.IPFamilies
		}
		defaultIfZero(&s.IPFamilyPolicy, old.IPFamilyPolicy)
	}
	if s.ClusterIP != old.ClusterIP && slices.Equal(s.ClusterIPs, old.ClusterIPs) {
		s.ClusterIPs = nil
	}
	if allocatesNodePorts(s) && allocatesNodePorts(old) {
		used := listNodePorts(s)
		for i := range s.Ports {
			for _, oldValue := range old.Ports {
				if oldValue.Name == s.Ports[i].Name && !slices.Contains(used, oldValue.NodePort) {
					defaultIfZero(&s.Ports[i].NodePort, oldValue.NodePort)
				}
			}
		}
	}
	if hasHealthCheck(s) && hasHealthCheck(old) {
		defaultIfZero(&s.HealthCheckNodePort, old.HealthCheckNodePort)
	}
}

// dropTypeDependentFields clears the fields that the new spec.type does not use, unless the update changed
// them.
func dropTypeDependentFields(s, old *corev1.ServiceSpec) {
	isNoLongerTrue := func(has func(*corev1.ServiceSpec) bool) bool { return has(old) && !has(s) }
	if isNoLongerTrue(hasClusterIP) {
		if s.ClusterIP == old.ClusterIP {
			s.ClusterIP, s.ClusterIPs = "", nil
		}
		if slices.Equal(s.IPFamilies, old.IPFamilies) {
			s.IPFamilies = nil
		}
		if ptr.Equal(s.IPFamilyPolicy, old.IPFamilyPolicy) {
			s.IPFamilyPolicy = nil
		}
	}
	if isNoLongerTrue(hasNodePorts) && !slices.ContainsFunc(listNodePorts(s), func(port int32) bool { return !slices.Contains(listNodePorts(old), port) }) {
		for i := range s.Ports {
			s.Ports[i].NodePort = 0
		}
	}
	if isNoLongerTrue(hasHealthCheck) && s.HealthCheckNodePort == old.HealthCheckNodePort {
		s.HealthCheckNodePort = 0
	}
	if isNoLongerTrue(isLoadBalancer) && ptr.Equal(s.AllocateLoadBalancerNodePorts, old.AllocateLoadBalancerNodePorts) {
		s.AllocateLoadBalancerNodePorts = nil
	}
	if isNoLongerTrue(isLoadBalancer) && ptr.Equal(s.LoadBalancerClass, old.LoadBalancerClass) {
		s.LoadBalancerClass = nil
	}
	if isNoLongerTrue(isExternallyAccessible) && s.ExternalTrafficPolicy == old.ExternalTrafficPolicy {
		s.ExternalTrafficPolicy = ""
	}
}

func listNodePorts(s *corev1.ServiceSpec) (ports []int32) {
	for _, p := range s.Ports {
		if p.NodePort != 0 {
			ports = append(ports, p.NodePort)
		}
	}
	return ports
}

// allocateIPAndNodePorts allocates a missing cluster IP and node ports, in an IPv4-only cluster.
func allocateIPAndNodePorts(w *kind.Write, s *corev1.ServiceSpec) *field.Error {
	if err := setIPFamilies(s); err != nil {
		return err
	}
	var addresses []string
	var ports []int32
	for _, o := range w.Cluster.List(corev1.Resource("services")) {
		// A duplicate create fails on its own node ports before it fails on its name.
		if other := &getTyped[corev1.Service](o).Spec; o.MetaString("uid") != w.Old.MetaString("uid") {
			addresses = append(addresses, other.ClusterIP)
			ports = append(append(ports, other.HealthCheckNodePort), listNodePorts(other)...)
		}
	}
	if isRequested := s.ClusterIP != "" && s.ClusterIP != corev1.ClusterIPNone; isRequested && jsonvalue.Lookup(w.Old.Content, "spec", "clusterIP") == nil && slices.Contains(addresses, s.ClusterIP) {
		return field.Invalid(specPath.Child("clusterIPs"), s.ClusterIPs, fmt.Sprintf("failed to allocate IP %s: provided IP is already allocated", s.ClusterIP))
	}
	random := w.Cluster.Rand()
	for s.ClusterIP == "" && len(s.ClusterIPs) == 0 {
		if ip := fmt.Sprintf("10.0.%d.%d", 1+random.IntN(255), 1+random.IntN(254)); !slices.Contains(addresses, ip) {
			s.ClusterIP, s.ClusterIPs = ip, []string{ip}
		}
	}
	if !hasNodePorts(s) {
		return nil
	}
	claim := func(path *field.Path, port *int32, shouldAllocate bool) *field.Error {
		switch {
		case *port != 0 && !w.DryRun && (*port < minNodePort || *port > maxNodePort):
			return field.Invalid(path, *port, fmt.Sprintf("provided port is not in the valid range. The range of valid ports is %d-%d", minNodePort, maxNodePort))
		case *port != 0 && slices.Contains(ports, *port):
			return field.Invalid(path, *port, "provided port is already allocated")
		case *port != 0 || !shouldAllocate:
			return nil
		}
		// The lowest ports are reserved for static allocation.
		const first = minNodePort + 86
		const size = maxNodePort - first + 1
		usedPorts, start := slices.Concat(ports, listNodePorts(s)), random.Int32N(size)
		for i := range int32(size) {
			if *port = first + (start+i)%size; !slices.Contains(usedPorts, *port) {
				return nil
			}
		}
		return field.Invalid(path, 0, "failed to allocate a nodePort: range is full")
	}
	for i := range s.Ports {
		if j := slices.IndexFunc(s.Ports[:i], func(p corev1.ServicePort) bool { return p.Port == s.Ports[i].Port }); j >= 0 && !w.Old.Exists() {
			defaultIfZero(&s.Ports[i].NodePort, s.Ports[j].NodePort)
		}
		if err := claim(specPath.Child("ports").Index(i).Child("nodePort"), &s.Ports[i].NodePort, allocatesNodePorts(s)); err != nil {
			return err
		}
	}
	return claim(specPath.Child("healthCheckNodePort"), &s.HealthCheckNodePort, hasHealthCheck(s))
}

func setIPFamilies(s *corev1.ServiceSpec) *field.Error {
	isHeadlessWithoutSelector := s.ClusterIP == corev1.ClusterIPNone && len(s.Selector) == 0
	if isHeadlessWithoutSelector {
		defaultIfNil(&s.IPFamilyPolicy, corev1.IPFamilyPolicyRequireDualStack)
	}
	defaultIfNil(&s.IPFamilyPolicy, corev1.IPFamilyPolicySingleStack)
	if len(s.IPFamilies) == 0 {
		s.IPFamilies = []corev1.IPFamily{corev1.IPv4Protocol}
	}
	switch i := slices.Index(s.IPFamilies, corev1.IPv6Protocol); {
	case isHeadlessWithoutSelector && i < 0 && *s.IPFamilyPolicy != corev1.IPFamilyPolicySingleStack:
		s.IPFamilies = []corev1.IPFamily{corev1.IPv4Protocol, corev1.IPv6Protocol}
	case isHeadlessWithoutSelector:
	case *s.IPFamilyPolicy == corev1.IPFamilyPolicyRequireDualStack:
		return field.Invalid(specPath.Child("ipFamilyPolicy"), *s.IPFamilyPolicy, "this cluster is not configured for dual-stack services")
	case i >= 0:
		return field.Invalid(specPath.Child("ipFamilies").Index(i), corev1.IPv6Protocol, "not configured on this cluster")
	}
	return nil
}

func validateService(v *validator, service, old *corev1.Service) {
	s := &service.Spec
	headless, clusterIPPath := s.ClusterIP == corev1.ClusterIPNone, specPath.Child("clusterIPs").Index(0)
	validateEnum(v, specPath.Child("type"), s.Type, corev1.ServiceTypeClusterIP, corev1.ServiceTypeExternalName, corev1.ServiceTypeLoadBalancer, corev1.ServiceTypeNodePort)
	validateEnum(v, specPath.Child("sessionAffinity"), s.SessionAffinity, corev1.ServiceAffinityClientIP, corev1.ServiceAffinityNone)
	v.addErrors(metavalidation.ValidateLabels(s.Selector, specPath.Child("selector"))...)
	v.rejectIf(headless && hasNodePorts(s), clusterIPPath, s.ClusterIP, "may not be set to 'None' for "+string(s.Type)+" services")
	v.rejectIf(!isExternallyAccessible(s) && s.ExternalTrafficPolicy != "", specPath.Child("externalTrafficPolicy"), s.ExternalTrafficPolicy, "may only be set for externally-accessible services")
	v.rejectIf(!hasHealthCheck(s) && s.HealthCheckNodePort != 0, specPath.Child("healthCheckNodePort"), s.HealthCheckNodePort, "may only be set when `type` is 'LoadBalancer' and `externalTrafficPolicy` is 'Local'")
	v.forbidIf(!isLoadBalancer(s) && s.AllocateLoadBalancerNodePorts != nil, specPath.Child("allocateLoadBalancerNodePorts"), "may only be used when `type` is 'LoadBalancer'")
	classPath := specPath.Child("loadBalancerClass")
	v.forbidIf(!isLoadBalancer(s) && s.LoadBalancerClass != nil, classPath, "may only be used when `type` is 'LoadBalancer'")
	if isLoadBalancer(s) {
		if s.LoadBalancerClass != nil {
			v.addFormatErrors(classPath, *s.LoadBalancerClass, validation.IsQualifiedName(*s.LoadBalancerClass))
		}
		v.rejectIf(old != nil && isLoadBalancer(&old.Spec) && !ptr.Equal(s.LoadBalancerClass, old.Spec.LoadBalancerClass), classPath, s.LoadBalancerClass, "may not change once set")
	}
	if hasClusterIP(s) {
		v.requireField(len(s.Ports) > 0 || headless, specPath.Child("ports"))
		v.rejectIf(s.ClusterIPs[0] != s.ClusterIP, specPath.Child("clusterIPs"), s.ClusterIPs, "first value must match `clusterIP`")
		_, err := netip.ParseAddr(s.ClusterIPs[0])
		v.rejectIf(err != nil && s.ClusterIPs[0] != corev1.ClusterIPNone, clusterIPPath, s.ClusterIP, "must be a valid IP address")
		if old != nil && hasClusterIP(&old.Spec) {
			v.rejectIf(s.ClusterIP != old.Spec.ClusterIP, clusterIPPath, s.ClusterIPs, "may not change once set")
		}
	} else {
		v.validateRequiredName(specPath.Child("externalName"), strings.TrimSuffix(s.ExternalName, "."), validation.IsDNS1123Subdomain)
		v.forbidIf(len(s.ClusterIPs) > 0, specPath.Child("clusterIPs"), "may not be set for ExternalName services")
		v.forbidIf(len(s.IPFamilies) > 0, specPath.Child("ipFamilies"), "may not be set for ExternalName services")
		v.forbidIf(s.IPFamilyPolicy != nil, specPath.Child("ipFamilyPolicy"), "may not be set for ExternalName services")
	}
	var names, numbers []string
	for i, p := range s.Ports {
		path := specPath.Child("ports").Index(i)
		if p.Name != "" || len(s.Ports) > 1 {
			v.validateRequiredName(path.Child("name"), p.Name, validation.IsDNS1123Label)
		}
		if p.Name != "" {
			validateUnique(v, path.Child("name"), p.Name, &names)
		}
		validateUnique(v, path, fmt.Sprintf("%d/%s", p.Port, p.Protocol), &numbers)
		v.validatePort(path.Child("port"), intstr.FromInt32(p.Port))
		v.validatePort(path.Child("targetPort"), p.TargetPort)
		validateEnum(v, path.Child("protocol"), p.Protocol, protocols...)
		v.forbidIf(p.NodePort != 0 && s.Type == corev1.ServiceTypeClusterIP, path.Child("nodePort"), "may not be used when `type` is 'ClusterIP'")
	}
}
