package rbac

import (
	"slices"
	"strings"
	"sync"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	readVerbs  = "get list watch"
	writeVerbs = "create delete deletecollection patch update"
	// aggregationLabelPrefix precedes the name of the role that aggregates the labeled role.
	aggregationLabelPrefix = "rbac.authorization.k8s.io/aggregate-to-"
)

// BasicUserRules are the rules of system:basic-user, which every authenticated user has.
var BasicUserRules = []rbacv1.PolicyRule{
	newRule("create", "authorization.k8s.io", "selfsubjectaccessreviews selfsubjectrulesreviews"),
	newRule("create", "authentication.k8s.io", "selfsubjectreviews"),
}

var viewRules = []rbacv1.PolicyRule{
	newRule(readVerbs, "", "bindings configmaps endpoints events limitranges namespaces namespaces/status persistentvolumeclaims persistentvolumeclaims/status "+
		"pods pods/log pods/status replicationcontrollers replicationcontrollers/scale replicationcontrollers/status resourcequotas resourcequotas/status "+
		"serviceaccounts services services/status"),
	newRule(readVerbs, "apps", "controllerrevisions daemonsets daemonsets/status deployments deployments/scale deployments/status "+
		"replicasets replicasets/scale replicasets/status statefulsets statefulsets/scale statefulsets/status"),
	newRule(readVerbs, "autoscaling", "horizontalpodautoscalers horizontalpodautoscalers/status"),
	newRule(readVerbs, "batch", "cronjobs cronjobs/status jobs jobs/status"),
	newRule(readVerbs, "discovery.k8s.io", "endpointslices"),
	newRule(readVerbs, "events.k8s.io", "events"),
	newRule(readVerbs, "extensions", "daemonsets daemonsets/status deployments deployments/scale deployments/status ingresses ingresses/status "+
		"networkpolicies replicasets replicasets/scale replicasets/status replicationcontrollers/scale"),
	newRule(readVerbs, "networking.k8s.io", "ingresses ingresses/status networkpolicies"),
	newRule(readVerbs, "policy", "poddisruptionbudgets poddisruptionbudgets/status"),
	newRule(readVerbs, "resource.k8s.io", "resourceclaims resourceclaims/status resourceclaimtemplates"),
}

var editRules = []rbacv1.PolicyRule{
	newRule(readVerbs+" "+writeVerbs, "", "pods/attach pods/exec pods/portforward pods/proxy secrets services/proxy"),
	newRule(writeVerbs, "", "configmaps events persistentvolumeclaims pods replicationcontrollers replicationcontrollers/scale serviceaccounts services"),
	newRule("create", "", "pods/eviction serviceaccounts/token"),
	newRule("impersonate", "", "serviceaccounts"),
	newRule(writeVerbs, "apps", "daemonsets deployments deployments/rollback deployments/scale replicasets replicasets/scale statefulsets statefulsets/scale"),
	newRule(writeVerbs, "autoscaling", "horizontalpodautoscalers"),
	newRule(writeVerbs, "batch", "cronjobs jobs"),
	newRule(readVerbs+" "+writeVerbs, "coordination.k8s.io", "leases"),
	newRule(writeVerbs, "events.k8s.io", "events"),
	newRule(writeVerbs, "extensions", "daemonsets deployments deployments/rollback deployments/scale ingresses networkpolicies "+
		"replicasets replicasets/scale replicationcontrollers/scale"),
	newRule(writeVerbs, "networking.k8s.io", "ingresses networkpolicies"),
	newRule(writeVerbs, "policy", "poddisruptionbudgets"),
	newRule(writeVerbs, "resource.k8s.io", "resourceclaims resourceclaimtemplates"),
}

// DefaultClusterRoles returns the ClusterRoles of a new cluster, except those of its own components. An aggregating
// role has the rules that kube-controller-manager gives it. The caller must not modify the result.
var DefaultClusterRoles = sync.OnceValue(func() []rbacv1.ClusterRole {
	const publicURLs = "/healthz /livez /readyz /version /version/"
	roles := []rbacv1.ClusterRole{
		newClusterRole("cluster-admin", "", newRule("*", "*", "*"), newURLRule("*", "*")),
		newAggregatingRole("admin", ""),
		newAggregatingRole("edit", "admin"),
		newAggregatingRole("view", "edit"),
		newClusterRole("system:aggregate-to-admin", "admin",
			newRule("create", "authorization.k8s.io", "localsubjectaccessreviews"), newRule(readVerbs+" "+writeVerbs, rbacv1.GroupName, "rolebindings roles")),
		newClusterRole("system:aggregate-to-edit", "edit", editRules...),
		newClusterRole("system:aggregate-to-view", "view", viewRules...),
		newClusterRole("system:auth-delegator", "",
			newRule("create", "authentication.k8s.io", "tokenreviews"), newRule("create", "authorization.k8s.io", "subjectaccessreviews")),
		newClusterRole("system:basic-user", "", BasicUserRules...),
		newClusterRole("system:discovery", "", newURLRule("get", "/api /api/* /apis /apis/* /openapi /openapi/* "+publicURLs)),
		newClusterRole("system:monitoring", "",
			newURLRule("get", "/flagz /healthz /healthz/* /livez /livez/* /metrics /metrics/slis /readyz /readyz/* /statusz"), newRule("get", "", "nodes/metrics")),
		newClusterRole("system:public-info-viewer", "", newURLRule("get", publicURLs)),
		newClusterRole("system:service-account-issuer-discovery", "",
			newURLRule("get", "/.well-known/openid-configuration /.well-known/openid-configuration/ /openid/v1/jwks /openid/v1/jwks/")),
	}
	aggregated := slices.Clone(roles)
	for i, role := range roles {
		aggregated[i].Rules = ListAggregatedRules(role, roles)
	}
	return aggregated
})

// DefaultClusterRoleBindings returns the bindings of DefaultClusterRoles.
func DefaultClusterRoleBindings() []rbacv1.ClusterRoleBinding {
	return []rbacv1.ClusterRoleBinding{
		newGroupBinding("cluster-admin", "system:masters"),
		newGroupBinding("system:basic-user", "system:authenticated"),
		newGroupBinding("system:discovery", "system:authenticated"),
		newGroupBinding("system:monitoring", "system:monitoring"),
		newGroupBinding("system:public-info-viewer", "system:authenticated", "system:unauthenticated"),
		newGroupBinding("system:service-account-issuer-discovery", "system:serviceaccounts"),
	}
}

// AuthenticationConfigMap is the name of the ConfigMap in kube-system that tells other servers how to authenticate clients.
const AuthenticationConfigMap = "extension-apiserver-authentication"

// NewAuthenticationReaderRole returns the default Role that can read AuthenticationConfigMap.
func NewAuthenticationReaderRole() rbacv1.Role {
	role := rbacv1.Role{
		ObjectMeta: newDefaultMetadata(AuthenticationConfigMap + "-reader"),
		Rules:      []rbacv1.PolicyRule{NewResourceRule(strings.Fields(readVerbs), "", "configmaps", "", AuthenticationConfigMap)},
	}
	role.Namespace = metav1.NamespaceSystem
	return role
}

// newRule returns a rule for the space-separated verbs and resources.
func newRule(verbs, group, resources string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{Verbs: strings.Fields(verbs), APIGroups: []string{group}, Resources: strings.Fields(resources)}
}

func newURLRule(verb, urls string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{Verbs: []string{verb}, NonResourceURLs: slices.Sorted(strings.FieldsSeq(urls))}
}

func newDefaultMetadata(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name:        name,
		Labels:      map[string]string{"kubernetes.io/bootstrapping": "rbac-defaults"},
		Annotations: map[string]string{rbacv1.AutoUpdateAnnotationKey: "true"},
	}
}

// newClusterRole returns a role that the role named parent aggregates, unless parent is "".
func newClusterRole(name, parent string, rules ...rbacv1.PolicyRule) rbacv1.ClusterRole {
	role := rbacv1.ClusterRole{ObjectMeta: newDefaultMetadata(name), Rules: rules}
	if parent != "" {
		role.Labels[aggregationLabelPrefix+parent] = "true"
	}
	return role
}

func newAggregatingRole(name, parent string) rbacv1.ClusterRole {
	role := newClusterRole(name, parent)
	role.AggregationRule = &rbacv1.AggregationRule{ClusterRoleSelectors: []metav1.LabelSelector{{MatchLabels: map[string]string{aggregationLabelPrefix + name: "true"}}}}
	return role
}

func newGroupBinding(role string, groups ...string) rbacv1.ClusterRoleBinding {
	binding := rbacv1.ClusterRoleBinding{ObjectMeta: newDefaultMetadata(role), RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role}}
	for _, group := range groups {
		binding.Subjects = append(binding.Subjects, rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: group})
	}
	return binding
}
