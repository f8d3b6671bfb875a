package coverage

import (
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	rbacvalidation "k8s.io/component-helpers/auth/rbac/validation"
)

// Grant is a resource, such as "deployments.apps" or "pods/status", with sorted verbs.
type Grant struct {
	Resource string
	Verbs    []string
}

// requestVerbs lists the verbs that a request can have. Only admission checks the others, such as bind and use.
var requestVerbs = sets.New(rbacv1.VerbAll, "get", "list", "watch", "create", "update", "patch", "delete", "deletecollection")

// listUnusedGrants returns the verbs that the roles allow and that no request needed, in any namespace.
func listUnusedGrants(scope Scope, totals *Totals) (grants []Grant) {
	verbsByResource := map[string][]string{}
	requests := totals.listFacts(verbUsed)
	for operator, permissions := range scope.Permissions {
		for _, rule := range slices.Concat(permissions.ClusterRules, slices.Concat(slices.Collect(maps.Values(permissions.NamespaceRules))...)) {
			rule.ResourceNames, rule.NonResourceURLs = nil, nil
			for _, single := range rbacvalidation.BreakdownRule(rule) {
				isUsedBy := func(request Fact) bool {
					required := rbacv1.PolicyRule{Verbs: []string{request.Verb}, APIGroups: []string{request.Group}, Resources: []string{joinSubresource(request.Resource, request.Subresource)}}
					isCovered, _ := rbacvalidation.Covers([]rbacv1.PolicyRule{single}, []rbacv1.PolicyRule{required})
					return isCovered && request.Operator == operator
				}
				resource, subresource, _ := strings.Cut(single.Resources[0], "/")
				// The subresource finalizers has no requests: it permits blockOwnerDeletion.
				if requestVerbs.Has(single.Verbs[0]) && subresource != "finalizers" && !slices.ContainsFunc(requests, isUsedBy) {
					name := joinSubresource(schema.GroupResource{Group: single.APIGroups[0], Resource: resource}.String(), subresource)
					verbsByResource[name] = append(verbsByResource[name], single.Verbs[0])
				}
			}
		}
	}
	for _, resource := range slices.Sorted(maps.Keys(verbsByResource)) {
		grants = append(grants, Grant{resource, sets.List(sets.New(verbsByResource[resource]...))})
	}
	return grants
}

func joinSubresource(name, subresource string) string {
	return strings.TrimSuffix(name+"/"+subresource, "/")
}

// listNonChildResources returns the resources on which scaffolded roles grant create for a reason other than a
// child: the samples' own kinds, Events, the metrics endpoint and leader election.
func listNonChildResources(scope Scope, totals *Totals) sets.Set[string] {
	resources := sets.New("events", "events.events.k8s.io", "leases.coordination.k8s.io", "tokenreviews.authentication.k8s.io", "subjectaccessreviews.authorization.k8s.io")
	for _, crd := range scope.CRDs {
		if totals.wasCreatedByUser(crd) {
			resources.Insert(crd.Name)
		}
	}
	grantsConfigMaps := func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.Resources, "configmaps") }
	for _, permissions := range scope.Permissions {
		if !slices.ContainsFunc(permissions.ClusterRules, grantsConfigMaps) {
			resources.Insert("configmaps")
		}
	}
	return resources
}
