package manifest

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
)

// formatRole returns a role with one rule, whose resource is the role's name.
func formatRole(kind, name, metadata, fields string) string {
	return fmt.Sprintf("---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: %s, metadata: {name: %s, %s}, rules: [{resources: [%[2]s]}], %[4]s}\n", kind, name, metadata, fields)
}

func formatBinding(kind, namespace, roleKind, roleName, subjectKind string) string {
	return fmt.Sprintf("---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: %s, metadata: {name: b, namespace: %q}, roleRef: {kind: %s, name: %q}, subjects: [{kind: %s, name: s}]}\n",
		kind, namespace, roleKind, roleName, subjectKind)
}

func TestReadGrants(t *testing.T) {
	managerRole, adminRole := formatRole("ClusterRole", "manager", "", ""), formatRole("ClusterRole", "admin", "", "")
	managerBinding := formatBinding("ClusterRoleBinding", "", "ClusterRole", "manager", "ServiceAccount")
	for name, testCase := range map[string]struct {
		files map[string]string
		// expected lists the granted resources, with "namespace:" before those of a namespace.
		expected []string
	}{
		"kubebuilder layout": {map[string]string{
			"role.yaml": managerRole, "role_binding.yaml": managerBinding, "widget_admin_role.yaml": adminRole,
			"leader.yaml":          formatRole("Role", "leader", "", "") + formatBinding("RoleBinding", "system", "Role", "leader", "ServiceAccount"),
			"user.yaml":            formatBinding("ClusterRoleBinding", "", "ClusterRole", "admin", "User"),
			"kustomization.yaml":   "resources: [role.yaml]",
			"json_patch.yaml":      "- {op: add, path: /rules/0, value: {}}",
			"binding_patch.yaml":   "{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: b}, subjects: [{kind: ServiceAccount}]}",
			"service_account.yaml": "{apiVersion: v1, kind: ServiceAccount, metadata: {name: s}}",
		}, []string{"manager", ":leader"}},
		"ClusterRole bound in one namespace": {map[string]string{
			"a.yaml": managerRole + formatBinding("RoleBinding", "team", "ClusterRole", "manager", "ServiceAccount"),
		}, []string{"team:manager"}},
		"cyclic aggregation": {map[string]string{"a.yaml": managerBinding + adminRole +
			formatRole("ClusterRole", "manager", "", "aggregationRule: {clusterRoleSelectors: [{matchLabels: {to: manager}}]}") +
			formatRole("ClusterRole", "part", "labels: {to: manager}", "aggregationRule: {clusterRoleSelectors: [{matchLabels: {to: part}}]}") +
			formatRole("ClusterRole", "subpart", "labels: {to: part}", "aggregationRule: {clusterRoleSelectors: [{matchLabels: {to: manager}}]}"),
		}, []string{"manager", "part", "subpart"}},
		"default roles": {map[string]string{"a.yaml": formatBinding("ClusterRoleBinding", "", "ClusterRole", "system:auth-delegator", "ServiceAccount") +
			formatBinding("RoleBinding", "team", "ClusterRole", "cluster-admin", "ServiceAccount"),
		}, []string{"tokenreviews", "subjectaccessreviews", "team:*"}},
		"role.yaml without bindings": {map[string]string{
			"role.yaml": managerRole + formatRole("Role", "local", "namespace: system", ""), "widget_admin_role.yaml": adminRole,
		}, []string{"manager", ":local"}},
		"other files without bindings": {map[string]string{"a.yaml": managerRole, "b.yaml": adminRole}, []string{"manager", "admin"}},
	} {
		t.Run(name, func(t *testing.T) {
			chdirToFiles(t, testCase.files)
			grants, err := new(Reader).ReadGrants([]string{"."})
			require.NoError(t, err)
			var actual []string
			addResources := func(prefix string, rules []rbacv1.PolicyRule) {
				for _, rule := range rules {
					for _, resource := range rule.Resources {
						actual = append(actual, prefix+resource)
					}
				}
			}
			addResources("", grants.ClusterRules)
			for namespace, rules := range grants.NamespaceRules {
				addResources(namespace+":", rules)
			}
			assert.ElementsMatch(t, testCase.expected, actual)
		})
	}
}

func TestReadGrantsAggregatesIntoDefaultRole(t *testing.T) {
	chdirToFiles(t, map[string]string{"a.yaml": formatBinding("ClusterRoleBinding", "", "ClusterRole", "edit", "ServiceAccount") +
		formatRole("ClusterRole", "widgets", `labels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}`, "")})
	grants, err := new(Reader).ReadGrants([]string{"a.yaml"})
	require.NoError(t, err)
	var resources []string
	for _, rule := range grants.ClusterRules {
		resources = append(resources, rule.Resources...)
	}
	assert.Subset(t, resources, []string{"pods", "secrets", "widgets"})
	assert.NotContains(t, resources, "roles")
}

func TestReadGrantsRejectsUndefinedRole(t *testing.T) {
	chdirToFiles(t, map[string]string{"a.yaml": formatRole("Role", "r", "namespace: a", "") + formatBinding("RoleBinding", "b", "Role", "r", "ServiceAccount")})
	_, err := new(Reader).ReadGrants([]string{"a.yaml"})
	assert.ErrorContains(t, err, `a.yaml, document 2 binds Role "r", which none of the files defines`)
}
