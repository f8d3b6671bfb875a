package webhook

import (
	"cmp"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
)

// webhookConfig is a mutating or validating webhook.
type webhookConfig struct {
	*registrationv1.ValidatingWebhook
	configurationName  string
	allowsReinvocation bool
}

func listMutatingWebhooks(configurations []registrationv1.MutatingWebhookConfiguration) (hooks []webhookConfig) {
	for _, c := range configurations {
		for _, h := range c.Webhooks {
			hooks = append(hooks, webhookConfig{
				ValidatingWebhook: &registrationv1.ValidatingWebhook{
					Name: h.Name, ClientConfig: h.ClientConfig, Rules: h.Rules, FailurePolicy: h.FailurePolicy, MatchPolicy: h.MatchPolicy,
					NamespaceSelector: h.NamespaceSelector, ObjectSelector: h.ObjectSelector, MatchConditions: h.MatchConditions,
				},
				configurationName:  c.Name,
				allowsReinvocation: ptr.Deref(h.ReinvocationPolicy, "") == registrationv1.IfNeededReinvocationPolicy,
			})
		}
	}
	return sortByConfigurationName(hooks)
}

func listValidatingWebhooks(configurations []registrationv1.ValidatingWebhookConfiguration) (hooks []webhookConfig) {
	for _, c := range configurations {
		for i := range c.Webhooks {
			hooks = append(hooks, webhookConfig{ValidatingWebhook: &c.Webhooks[i], configurationName: c.Name})
		}
	}
	return sortByConfigurationName(hooks)
}

func sortByConfigurationName(hooks []webhookConfig) []webhookConfig {
	slices.SortStableFunc(hooks, func(a, b webhookConfig) int { return cmp.Compare(a.configurationName, b.configurationName) })
	return hooks
}

// matchWebhook returns the API version in which h receives the request, or nil if h does not match.
func (a *Admission) matchWebhook(h webhookConfig) (*kind.Kind, error) {
	k := a.matchRules(h)
	if k == nil || k.Group == registrationv1.GroupName {
		return nil, nil
	}
	if ok, err := matchesSelector(h.ObjectSelector, a.Write.New, a.Write.Old); !ok {
		return nil, err
	}
	namespace := a.NamespaceObject
	switch {
	case a.isNamespace() && a.Subresource == "" && a.Operation != admissionv1.Delete:
		namespace = a.Write.New
	case a.isNamespace():
		namespace = a.Write.Old
	case !k.Namespaced:
		return k, nil
	}
	if ok, err := matchesSelector(h.NamespaceSelector, namespace); !ok {
		return nil, err
	}
	return k, nil
}

func (a *Admission) isNamespace() bool { return a.Kind.Group == "" && a.Kind.Kind == "Namespace" }

func (a *Admission) matchRules(h webhookConfig) *kind.Kind {
	if slices.ContainsFunc(h.Rules, func(r registrationv1.RuleWithOperations) bool { return a.matchesRule(r, a.Kind) }) {
		return a.Kind
	}
	if ptr.Deref(h.MatchPolicy, registrationv1.Equivalent) == registrationv1.Equivalent {
		for _, r := range h.Rules {
			for _, k := range a.Kind.Versions {
				if a.matchesRule(r, k) {
					return k
				}
			}
		}
	}
	return nil
}

func (a *Admission) matchesRule(r registrationv1.RuleWithOperations, k *kind.Kind) bool {
	scope := ptr.Deref(r.Scope, registrationv1.AllScopes)
	return matchesAnyPattern(r.APIGroups, k.Group) && matchesAnyPattern(r.APIVersions, k.Version) &&
		matchesAnyPattern(r.Operations, registrationv1.OperationType(a.Operation)) &&
		(scope == registrationv1.AllScopes || k.Namespaced == (scope == registrationv1.NamespacedScope)) &&
		slices.ContainsFunc(r.Resources, func(pattern string) bool {
			resource, subresource, _ := strings.Cut(pattern, "/")
			return (resource == "*" || resource == k.Plural) && (subresource == "*" || subresource == a.Subresource)
		})
}

func matchesAnyPattern[S ~string](patterns []S, value S) bool {
	return slices.Contains(patterns, "*") || slices.Contains(patterns, value)
}

// matchesSelector reports whether s matches any of objects. A nil or empty selector matches everything.
func matchesSelector(s *metav1.LabelSelector, objects ...kind.Object) (bool, error) {
	if s == nil || s.Size() == 0 {
		return true, nil
	}
	selector, err := metav1.LabelSelectorAsSelector(s)
	if err != nil {
		return false, apierrors.NewInternalError(err)
	}
	return slices.ContainsFunc(objects, func(o kind.Object) bool {
		return o.Exists() && selector.Matches(labels.Set(o.Unstructured().GetLabels()))
	}), nil
}
