// Package rbac holds the RBAC logic that manifests, properties and the API server model share, and the default roles
// of a cluster.
package rbac

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Grants holds the rules that an operator's service account is bound to.
type Grants struct {
	ClusterRules []rbacv1.PolicyRule
	// NamespaceRules has the key "" for the namespace that the manifests leave to the installer.
	NamespaceRules map[string][]rbacv1.PolicyRule
}

// ListRules returns the rules that apply in namespace, or at cluster scope if namespace is "". mayBeOwnNamespace
// includes the rules of the namespace that the installer chooses.
func (g *Grants) ListRules(namespace string, mayBeOwnNamespace bool) []rbacv1.PolicyRule {
	switch {
	case namespace == "":
		return slices.Clone(g.ClusterRules)
	case mayBeOwnNamespace:
		return slices.Concat(g.ClusterRules, g.NamespaceRules[""], g.NamespaceRules[namespace])
	}
	return slices.Concat(g.ClusterRules, g.NamespaceRules[namespace])
}

// NewResourceRule returns the narrowest rule that allows verbs on a resource. subresource and name may be "".
func NewResourceRule(verbs []string, group, resource, subresource, name string) rbacv1.PolicyRule {
	rule := rbacv1.PolicyRule{Verbs: verbs, APIGroups: []string{group}, Resources: []string{strings.TrimSuffix(resource+"/"+subresource, "/")}}
	if name != "" {
		rule.ResourceNames = []string{name}
	}
	return rule
}

// ListAggregatedRules returns the rules of role and of the clusterRoles that it aggregates, transitively.
func ListAggregatedRules(role rbacv1.ClusterRole, clusterRoles []rbacv1.ClusterRole) (rules []rbacv1.PolicyRule) {
	isVisited := make([]bool, len(clusterRoles))
	for queue := []rbacv1.ClusterRole{role}; len(queue) > 0; queue = queue[1:] {
		rules = append(rules, queue[0].Rules...)
		for i, other := range clusterRoles {
			if !isVisited[i] && isAggregatedBy(other, queue[0].AggregationRule) {
				isVisited[i], queue = true, append(queue, other)
			}
		}
	}
	return rules
}

func isAggregatedBy(role rbacv1.ClusterRole, rule *rbacv1.AggregationRule) bool {
	return rule != nil && slices.ContainsFunc(rule.ClusterRoleSelectors, func(labelSelector metav1.LabelSelector) bool {
		selector, err := metav1.LabelSelectorAsSelector(&labelSelector)
		return err == nil && selector.Matches(labels.Set(role.Labels))
	})
}
