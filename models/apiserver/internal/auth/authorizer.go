package auth

import (
	"fmt"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	rbacvalidation "k8s.io/component-helpers/auth/rbac/validation"

	"github.com/levelcheck/levelcheck/internal/rbac"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
)

// subject is the user that a review asks about.
type subject struct {
	authenticationv1.UserInfo
	// grants holds rules in addition to those of the stored bindings. It may be nil.
	grants *rbac.Grants
}

// boundRules holds the rules that one binding gives to a subject.
type boundRules struct {
	rules  []rbacv1.PolicyRule
	source string
}

func (s subject) authorize(cluster kind.Cluster, resource *authorizationv1.ResourceAttributes, url *authorizationv1.NonResourceAttributes) authorizationv1.SubjectAccessReviewStatus {
	if slices.Contains(s.Groups, user.SystemPrivilegedGroup) {
		return authorizationv1.SubjectAccessReviewStatus{Allowed: true}
	}
	var required rbacv1.PolicyRule
	var namespace string
	if resource != nil {
		required, namespace = rbac.NewResourceRule([]string{resource.Verb}, resource.Group, resource.Resource, resource.Subresource, resource.Name), resource.Namespace
	} else {
		required = rbacv1.PolicyRule{Verbs: []string{url.Verb}, NonResourceURLs: []string{url.Path}}
	}
	granted, err := s.listBoundRules(cluster, namespace)
	for _, bound := range granted {
		if isAllowed, _ := rbacvalidation.Covers(bound.rules, []rbacv1.PolicyRule{required}); isAllowed {
			return authorizationv1.SubjectAccessReviewStatus{Allowed: true, Reason: "RBAC: allowed by " + bound.source}
		}
	}
	if err != nil {
		return authorizationv1.SubjectAccessReviewStatus{Reason: "RBAC: " + err.Error()}
	}
	return authorizationv1.SubjectAccessReviewStatus{}
}

func (s subject) describeRules(cluster kind.Cluster, namespace string) (status authorizationv1.SubjectRulesReviewStatus) {
	granted, err := s.listBoundRules(cluster, namespace)
	if err != nil {
		status.EvaluationError = err.Error()
	}
	for _, bound := range granted {
		for _, r := range bound.rules {
			if len(r.Resources) > 0 {
				status.ResourceRules = append(status.ResourceRules, authorizationv1.ResourceRule{Verbs: r.Verbs, APIGroups: r.APIGroups, Resources: r.Resources, ResourceNames: r.ResourceNames})
			}
			if len(r.NonResourceURLs) > 0 {
				status.NonResourceRules = append(status.NonResourceRules, authorizationv1.NonResourceRule{Verbs: r.Verbs, NonResourceURLs: r.NonResourceURLs})
			}
		}
	}
	return status
}

// listBoundRules returns the rules of s in namespace, and an error for the bindings of s whose role is missing.
func (s subject) listBoundRules(cluster kind.Cluster, namespace string) (granted []boundRules, _ error) {
	var errs []error
	addBinding := func(description, namespace string, role rbacv1.RoleRef, subjects []rbacv1.Subject) {
		member := s.findMember(subjects, namespace)
		if member == "" {
			return
		}
		rules, err := listRoleRules(cluster, namespace, role)
		granted, errs = append(granted, boundRules{rules, fmt.Sprintf("%s of %s %q to %s", description, role.Kind, role.Name, member)}), append(errs, err)
	}
	for _, o := range cluster.List(rbacv1.Resource("clusterrolebindings")) {
		binding := o.Typed.(*rbacv1.ClusterRoleBinding)
		addBinding(fmt.Sprintf("ClusterRoleBinding %q", o.Name()), "", binding.RoleRef, binding.Subjects)
	}
	for _, o := range cluster.List(rbacv1.Resource("rolebindings")) {
		if binding := o.Typed.(*rbacv1.RoleBinding); o.Namespace() == namespace {
			addBinding(fmt.Sprintf("RoleBinding %q", o.Name()+"/"+namespace), namespace, binding.RoleRef, binding.Subjects)
		}
	}
	if s.grants != nil {
		granted = append(granted, boundRules{s.grants.ListRules(namespace, true), "the operator's roles"})
	}
	return granted, utilerrors.NewAggregate(errs)
}

// findMember describes the first of a binding's subjects that includes s, or returns "".
func (s subject) findMember(subjects []rbacv1.Subject, bindingNamespace string) string {
	for _, member := range subjects {
		if member.Namespace == "" {
			member.Namespace = bindingNamespace
		}
		switch {
		case member.Kind == rbacv1.UserKind && member.Name == s.Username, member.Kind == rbacv1.GroupKind && slices.Contains(s.Groups, member.Name):
			return fmt.Sprintf("%s %q", member.Kind, member.Name)
		case member.Kind == rbacv1.ServiceAccountKind && serviceaccount.MatchesUsername(member.Namespace, member.Name, s.Username):
			return fmt.Sprintf("%s %q", member.Kind, member.Name+"/"+member.Namespace)
		}
	}
	return ""
}

// listRoleRules returns the rules of a role. It includes those that kube-controller-manager would aggregate into it.
func listRoleRules(cluster kind.Cluster, namespace string, reference rbacv1.RoleRef) ([]rbacv1.PolicyRule, error) {
	if reference.Kind == "Role" {
		if role, ok := cluster.Get(rbacv1.Resource("roles"), namespace, reference.Name).Typed.(*rbacv1.Role); ok {
			return role.Rules, nil
		}
		return nil, apierrors.NewNotFound(rbacv1.Resource("role"), reference.Name)
	}
	role, ok := cluster.Get(rbacv1.Resource("clusterroles"), "", reference.Name).Typed.(*rbacv1.ClusterRole)
	if !ok {
		return nil, apierrors.NewNotFound(rbacv1.Resource("clusterrole"), reference.Name)
	}
	if role.AggregationRule == nil {
		return role.Rules, nil
	}
	var roles []rbacv1.ClusterRole
	for _, o := range cluster.List(rbacv1.Resource("clusterroles")) {
		other := *o.Typed.(*rbacv1.ClusterRole)
		if other.Labels = o.Unstructured().GetLabels(); other.AggregationRule != nil {
			other.Rules = nil // Aggregation replaces them.
		}
		roles = append(roles, other)
	}
	return rbac.ListAggregatedRules(rbacv1.ClusterRole{AggregationRule: role.AggregationRule}, roles), nil
}
