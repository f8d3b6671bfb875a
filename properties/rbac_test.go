package properties_test

import (
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/properties"
)

func TestRBAC(t *testing.T) {
	newRule := func(resource string, verbs ...string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{APIGroups: []string{"*"}, Resources: []string{resource}, Verbs: verbs}
	}
	allow := func(rules ...rbacv1.PolicyRule) *properties.Permissions {
		return &properties.Permissions{ClusterRules: rules}
	}
	allowCreateIn := func(namespace string) *properties.Permissions {
		return &properties.Permissions{
			ClusterRules:   []rbacv1.PolicyRule{newRule("widgets", "*")},
			NamespaceRules: map[string][]rbacv1.PolicyRule{namespace: {newRule("configmaps", "create")}},
		}
	}
	watchAll := func(kind string) script {
		return func(b *historyBuilder) { b.newActor(history.Operator).send("watch", kind).Key.Namespace = "" }
	}
	create := putChild(configMap)
	apply := concat(create, modifyLastCall(func(call *history.Call) { call.Verb = "apply" }))
	createRole := putChild("Role r", `rules: [{apiGroups: [""], resources: [secrets], verbs: [get]}]`)
	createEventInBackground := func(b *historyBuilder) {
		b.newActor(history.Operator).send("create", "Event e")
		b.Steps, b.BackgroundCalls = b.Steps[:len(b.Steps)-1], b.Steps[len(b.Steps)-1:]
	}
	namedRule := newRule("configmaps", "*")
	namedRule.ResourceNames = []string{"a-config"}
	runTestCases(t, properties.RBAC, map[string]testCase{
		"no roles": {run: create},
		"allowed":  {run: create, permissions: allow(newRule("configmaps", "create"))},
		"missing verb": {
			run: create, permissions: allow(newRule("configmaps", "get")), about: "configmaps/create",
			violation: `do not allow it to create configmaps in namespace default; add // +kubebuilder:rbac:groups="",resources=configmaps,verbs=create`,
		},
		"status subresource":    {run: putCount(1), permissions: allow(newRule("widgets", "*")), violation: "resources=widgets/status,verbs=patch"},
		"informer without list": {run: watchAll("Secret"), permissions: allow(newRule("secrets", "get", "watch")), violation: "verbs=list;watch", about: "secrets/list-watch"},
		"apply that creates":    {run: apply, permissions: allow(newRule("configmaps", "patch")), violation: "verbs=create"},
		"background request":    {run: createEventInBackground, permissions: allow(), violation: "create events"},
		"outside resource":      {run: putObject("Bucket b", ""), permissions: allow()},
		"create by name":        {run: create, permissions: allow(namedRule), violation: "create configmaps"},
		"patch by name":         {run: concat(putAs(history.Harness, configMap, ""), create), permissions: allow(namedRule)},

		"role in the namespace":          {run: create, permissions: allowCreateIn("default")},
		"role in another namespace":      {run: create, permissions: allowCreateIn("other"), violation: "in namespace default"},
		"role in the own namespace":      {run: create, permissions: allowCreateIn("")},
		"own namespace, cluster's scope": {run: concat(watchAll("Widget"), create), permissions: allowCreateIn(""), violation: "in namespace default"},

		"escalation":           {run: createRole, permissions: allow(newRule("roles", "create")), violation: "grants a permission that the operator lacks", about: "secrets/get"},
		"granted rule is held": {run: createRole, permissions: allow(newRule("roles", "create"), newRule("secrets", "get"))},
		"escalate verb":        {run: createRole, permissions: allow(newRule("roles", "create", "escalate"))},
	})
}
