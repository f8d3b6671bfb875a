package builtin

import (
	registrationv1 "k8s.io/api/admissionregistration/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/levelcheck/levelcheck/internal/kubeversion"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
)

// The kinds in this file are defaulted, because controllers rely on that, but not validated.

var autoscalerHooks = hooks[autoscalingv2.HorizontalPodAutoscaler]{prepare: updateAutoscalerGeneration, setDefaults: func(h *autoscalingv2.HorizontalPodAutoscaler) {
	s := &h.Spec
	defaultIfNil(&s.MinReplicas, 1)
	if len(s.Metrics) == 0 {
		s.Metrics = []autoscalingv2.MetricSpec{{Type: autoscalingv2.ResourceMetricSourceType, Resource: &autoscalingv2.ResourceMetricSource{
			Name: corev1.ResourceCPU, Target: autoscalingv2.MetricTarget{Type: autoscalingv2.UtilizationMetricType, AverageUtilization: new(int32(80))},
		}}}
	}
	if b := s.Behavior; b != nil {
		all := autoscalingv2.HPAScalingPolicy{Type: autoscalingv2.PercentScalingPolicy, Value: 100, PeriodSeconds: 15}
		defaultScaling(&b.ScaleDown, all)
		defaultScaling(&b.ScaleUp, autoscalingv2.HPAScalingPolicy{Type: autoscalingv2.PodsScalingPolicy, Value: 4, PeriodSeconds: 15}, all)
		defaultIfNil(&b.ScaleUp.StabilizationWindowSeconds, 0)
	}
}}

// updateAutoscalerGeneration maintains metadata.generation, which an autoscaler has from 1.37.
func updateAutoscalerGeneration(w *kind.Write, h, old *autoscalingv2.HorizontalPodAutoscaler) (bool, error) {
	if kubeversion.AtLeast(37) && (old == nil || !isEqual(h.Spec, old.Spec)) {
		w.New.SetMeta("generation", w.Old.Generation()+1)
	}
	return false, nil
}

func defaultScaling(rules **autoscalingv2.HPAScalingRules, policies ...autoscalingv2.HPAScalingPolicy) {
	defaultIfNil(rules, autoscalingv2.HPAScalingRules{})
	if defaultIfNil(&(*rules).SelectPolicy, autoscalingv2.MaxChangePolicySelect); (*rules).Policies == nil {
		(*rules).Policies = policies
	}
}

var networkPolicyHooks = hooks[networkingv1.NetworkPolicy]{generationPaths: specPaths, setDefaults: func(p *networkingv1.NetworkPolicy) {
	s := &p.Spec
	defaultPorts := func(ports []networkingv1.NetworkPolicyPort) {
		for i := range ports {
			defaultIfNil(&ports[i].Protocol, corev1.ProtocolTCP)
		}
	}
	for _, rule := range s.Ingress {
		defaultPorts(rule.Ports)
	}
	for _, rule := range s.Egress {
		defaultPorts(rule.Ports)
	}
	if len(s.PolicyTypes) == 0 {
		if s.PolicyTypes = []networkingv1.PolicyType{networkingv1.PolicyTypeIngress}; len(s.Egress) > 0 {
			s.PolicyTypes = append(s.PolicyTypes, networkingv1.PolicyTypeEgress)
		}
	}
}}

//nolint:staticcheck // deprecated, and still served
var endpointsHooks = hooks[corev1.Endpoints]{setDefaults: func(e *corev1.Endpoints) {
	for _, subset := range e.Subsets {
		for i := range subset.Ports {
			defaultIfZero(&subset.Ports[i].Protocol, corev1.ProtocolTCP)
		}
	}
}}

var endpointSliceHooks = hooks[discoveryv1.EndpointSlice]{
	generationPaths: [][]string{{"endpoints"}, {"ports"}, {"metadata", "labels"}},
	setDefaults: func(s *discoveryv1.EndpointSlice) {
		for i := range s.Ports {
			defaultIfNil(&s.Ports[i].Name, "")
			defaultIfNil(&s.Ports[i].Protocol, corev1.ProtocolTCP)
		}
	},
}

var storageClassHooks = hooks[storagev1.StorageClass]{setDefaults: func(c *storagev1.StorageClass) {
	defaultIfNil(&c.ReclaimPolicy, corev1.PersistentVolumeReclaimDelete)
	defaultIfNil(&c.VolumeBindingMode, storagev1.VolumeBindingImmediate)
}}

var priorityClassHooks = hooks[schedulingv1.PriorityClass]{
	generationPaths: [][]string{{"value"}},
	setDefaults:     func(c *schedulingv1.PriorityClass) { defaultIfNil(&c.PreemptionPolicy, corev1.PreemptLowerPriority) },
}

var webhooksPaths = [][]string{{"webhooks"}}

var mutatingConfigurationHooks = hooks[registrationv1.MutatingWebhookConfiguration]{generationPaths: webhooksPaths, setDefaults: func(c *registrationv1.MutatingWebhookConfiguration) {
	for i := range c.Webhooks {
		h := &c.Webhooks[i]
		defaultIfNil(&h.FailurePolicy, registrationv1.Fail)
		defaultIfNil(&h.MatchPolicy, registrationv1.Equivalent)
		defaultIfNil(&h.ReinvocationPolicy, registrationv1.NeverReinvocationPolicy)
		defaultWebhook(h.ClientConfig, h.Rules, &h.TimeoutSeconds, &h.NamespaceSelector, &h.ObjectSelector)
	}
}}

var validatingConfigurationHooks = hooks[registrationv1.ValidatingWebhookConfiguration]{generationPaths: webhooksPaths, setDefaults: func(c *registrationv1.ValidatingWebhookConfiguration) {
	for i := range c.Webhooks {
		h := &c.Webhooks[i]
		defaultIfNil(&h.FailurePolicy, registrationv1.Fail)
		defaultIfNil(&h.MatchPolicy, registrationv1.Equivalent)
		defaultWebhook(h.ClientConfig, h.Rules, &h.TimeoutSeconds, &h.NamespaceSelector, &h.ObjectSelector)
	}
}}

func defaultWebhook(client registrationv1.WebhookClientConfig, rules []registrationv1.RuleWithOperations, timeout **int32, selectors ...**metav1.LabelSelector) {
	defaultIfNil(timeout, 10)
	if client.Service != nil {
		defaultIfNil(&client.Service.Port, 443)
	}
	for i := range rules {
		defaultIfNil(&rules[i].Scope, registrationv1.AllScopes)
	}
	for _, selector := range selectors {
		defaultIfNil(selector, metav1.LabelSelector{})
	}
}
