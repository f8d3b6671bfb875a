package properties

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	k8sruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	rbacvalidation "k8s.io/component-helpers/auth/rbac/validation"

	"github.com/levelcheck/levelcheck/harness/history"
	"github.com/levelcheck/levelcheck/internal/rbac"
	"github.com/levelcheck/levelcheck/models/outside"
)

// Permissions is what an operator's roles allow.
type Permissions struct {
	// ClusterRules apply in every namespace and to cluster-scoped objects.
	ClusterRules []rbacv1.PolicyRule
	// NamespaceRules apply in one namespace each. The key "" stands for the namespace that the operator is
	// deployed in, which its manifests leave to the installer.
	NamespaceRules map[string][]rbacv1.PolicyRule
}

// RBAC holds if the operator's roles allow every request that it sends, including its informers' lists and
// watches, and every rule of a role that it creates.
var RBAC = newProperty(Property{
	Name: "rbac",
	Fix:  "Add the marker above Reconcile and run make manifests. A cached Get or List needs list and watch; use the manager's APIReader to avoid that.",
}, func(e *Evidence) (findings []Finding) {
	if len(e.Permissions) == 0 {
		return nil
	}
	type request struct{ operator, verb, group, resource, subresource, namespace, name string }
	isChecked := map[request]bool{}
	checkStep := func(step *history.Step, stepIndex int) {
		call, permissions := step.Call, e.Permissions[step.Actor.Name]
		if step.Actor.Role != history.Operator || permissions == nil || call == nil || call.Resource == "" || call.Key.Group == outside.Group {
			return
		}
		key := request{step.Actor.Name, call.Verb, call.Key.Group, call.Resource, call.Subresource, call.Key.Namespace, call.Key.Name}
		if isChecked[key] {
			return
		}
		isChecked[key] = true
		granted := permissions.listRules(e.getRun(), step)
		if isAllowed, missing := rbacvalidation.Covers(granted, listRequiredRules(call)); !isAllowed {
			findings = append(findings, newRBACFinding(missing[0], stepIndex, fmt.Sprintf("the operator's roles do not allow it to %s %s", missing[0].Verbs[0], describeResource(call))))
		} else if missing := listEscalatedRules(granted, step); len(missing) > 0 {
			findings = append(findings, newRBACFinding(missing[0], stepIndex, fmt.Sprintf("%s grants a permission that the operator lacks, so a real server rejects it", call.Key)))
		}
	}
	for i := range e.Run.Steps {
		checkStep(&e.Run.Steps[i], i)
	}
	for i := range e.Run.BackgroundCalls {
		checkStep(&e.Run.BackgroundCalls[i], 0)
	}
	return findings
})

// listRules returns the rules that apply to step's call.
func (p *Permissions) listRules(run *historyIndex, step *history.Step) []rbacv1.PolicyRule {
	namespace := step.Call.Key.Namespace
	// An operator that watches all namespaces must work for objects outside its own namespace. Any other
	// request may be meant for its own namespace.
	isForUserNamespace := namespace != "" && step.Call.Reconcile != nil && step.Call.Reconcile.Subject.Namespace == namespace && slices.ContainsFunc(run.Steps, func(other history.Step) bool {
		return other.Call != nil && other.Call.Verb == "watch" && other.Call.Key.Namespace == "" && other.Call.Key.Kind == step.Call.Reconcile.Subject.Kind
	})
	return append((*rbac.Grants)(p).ListRules(namespace, !isForUserNamespace), rbac.BasicUserRules...)
}

// listRequiredRules returns the rules that authorize call.
func listRequiredRules(call *history.Call) []rbacv1.PolicyRule {
	name := call.Key.Name
	// The name of a create is in the body, where the authorizer does not see it.
	if call.Verb == "create" && call.Subresource == "" {
		name = ""
	}
	return []rbacv1.PolicyRule{rbac.NewResourceRule(call.ListRBACVerbs(), call.Key.Group, call.Resource, call.Subresource, name)}
}

// listEscalatedRules returns the rules that step stores in a role and granted does not cover, unless granted
// has the verb escalate.
func listEscalatedRules(granted []rbacv1.PolicyRule, step *history.Step) []rbacv1.PolicyRule {
	call := step.Call
	if call.Key.Group != rbacv1.GroupName || !strings.HasSuffix(call.Resource, "roles") || len(step.Changes) == 0 || step.Changes[0].After == nil {
		return nil
	}
	escalate := rbacv1.PolicyRule{Verbs: []string{"escalate"}, APIGroups: []string{rbacv1.GroupName}, Resources: []string{call.Resource}, ResourceNames: []string{call.Key.Name}}
	var role rbacv1.ClusterRole
	if canEscalate, _ := rbacvalidation.Covers(granted, []rbacv1.PolicyRule{escalate}); canEscalate ||
		k8sruntime.DefaultUnstructuredConverter.FromUnstructured(step.Changes[0].After.Object, &role) != nil {
		return nil
	}
	_, missing := rbacvalidation.Covers(granted, role.Rules)
	return slices.DeleteFunc(missing, func(rule rbacv1.PolicyRule) bool { return len(rule.Resources) == 0 })
}

func describeResource(call *history.Call) string {
	description := strings.TrimSuffix(schema.GroupResource{Group: call.Key.Group, Resource: call.Resource}.String()+"/"+call.Subresource, "/")
	if call.Key.Namespace == "" {
		return description + " at cluster scope"
	}
	return description + " in namespace " + call.Key.Namespace
}

// newRBACFinding reports missing, which has one verb, group and resource.
func newRBACFinding(missing rbacv1.PolicyRule, stepIndex int, message string) Finding {
	verb, group, resource := missing.Verbs[0], missing.APIGroups[0], missing.Resources[0]
	verbs := verb
	if verb == "list" || verb == "watch" {
		verb, verbs = "list-watch", "list;watch"
	}
	return Finding{
		About:   schema.GroupResource{Group: group, Resource: resource}.String() + "/" + verb,
		Message: fmt.Sprintf("%s; add // +kubebuilder:rbac:groups=%s,resources=%s,verbs=%s", message, cmp.Or(group, `""`), resource, verbs),
		Step:    stepIndex,
	}
}
