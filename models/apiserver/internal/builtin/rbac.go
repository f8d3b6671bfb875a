package builtin

import (
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
)

var roleHooks = hooks[rbacv1.Role]{
	validateName: allowAnyName,
	prepare:      func(_ *kind.Write, r, _ *rbacv1.Role) (bool, error) { return normalizeEmptyRules(&r.Rules), nil },
	validate:     func(v *validator, r, _ *rbacv1.Role) { v.validatePolicyRules(r.Rules, true) },
}

var clusterRoleHooks = hooks[rbacv1.ClusterRole]{
	validateName: allowAnyName,
	prepare:      func(_ *kind.Write, r, _ *rbacv1.ClusterRole) (bool, error) { return normalizeEmptyRules(&r.Rules), nil },
	validate:     func(v *validator, r, _ *rbacv1.ClusterRole) { v.validatePolicyRules(r.Rules, false) },
}

var roleBindingHooks = hooks[rbacv1.RoleBinding]{
	validateName: allowAnyName,
	setDefaults:  func(b *rbacv1.RoleBinding) { defaultBinding(&b.RoleRef, b.Subjects) },
	validate: func(v *validator, b, old *rbacv1.RoleBinding) {
		v.validateRoleBinding(b.RoleRef, b.Subjects, "Role", "ClusterRole")
		v.rejectIf(old != nil && old.RoleRef != b.RoleRef, roleRefPath, b.RoleRef, "cannot change roleRef")
	},
}

var clusterRoleBindingHooks = hooks[rbacv1.ClusterRoleBinding]{
	validateName: allowAnyName,
	setDefaults:  func(b *rbacv1.ClusterRoleBinding) { defaultBinding(&b.RoleRef, b.Subjects) },
	validate: func(v *validator, b, old *rbacv1.ClusterRoleBinding) {
		v.validateRoleBinding(b.RoleRef, b.Subjects, "ClusterRole")
		v.rejectIf(old != nil && old.RoleRef != b.RoleRef, roleRefPath, b.RoleRef, "cannot change roleRef")
		for i, s := range b.Subjects {
			v.requireField(s.Kind != rbacv1.ServiceAccountKind || s.Namespace != "", field.NewPath("subjects").Index(i).Child("namespace"))
		}
	},
}

// normalizeEmptyRules replaces empty rules with nil, as protobuf storage does.
func normalizeEmptyRules(rules *[]rbacv1.PolicyRule) bool {
	if len(*rules) > 0 {
		return false
	}
	*rules = nil
	return true
}

var roleRefPath = field.NewPath("roleRef")

func (v *validator) validatePolicyRules(rules []rbacv1.PolicyRule, namespaced bool) {
	for i, r := range rules {
		path := field.NewPath("rules").Index(i)
		v.requireField(len(r.Verbs) > 0, path.Child("verbs"))
		if len(r.NonResourceURLs) > 0 {
			v.rejectIf(namespaced || len(r.APIGroups)+len(r.Resources)+len(r.ResourceNames) > 0, path.Child("nonResourceURLs"), r.NonResourceURLs,
				"only a cluster-wide rule that names no resources can apply to non-resource URLs")
			continue
		}
		v.requireField(len(r.APIGroups) > 0, path.Child("apiGroups"))
		v.requireField(len(r.Resources) > 0, path.Child("resources"))
	}
}

func defaultBinding(role *rbacv1.RoleRef, subjects []rbacv1.Subject) {
	defaultIfZero(&role.APIGroup, rbacv1.GroupName)
	for i, s := range subjects {
		if s.Kind == rbacv1.UserKind || s.Kind == rbacv1.GroupKind {
			defaultIfZero(&subjects[i].APIGroup, rbacv1.GroupName)
		}
	}
}

func (v *validator) validateRoleBinding(role rbacv1.RoleRef, subjects []rbacv1.Subject, roleKinds ...string) {
	validateEnum(v, roleRefPath.Child("apiGroup"), role.APIGroup, rbacv1.GroupName)
	validateEnum(v, roleRefPath.Child("kind"), role.Kind, roleKinds...)
	v.requireField(role.Name != "", roleRefPath.Child("name"))
	for i, s := range subjects {
		path := field.NewPath("subjects").Index(i)
		v.requireField(s.Name != "", path.Child("name"))
		validateEnum(v, path.Child("kind"), s.Kind, rbacv1.ServiceAccountKind, rbacv1.UserKind, rbacv1.GroupKind)
		switch s.Kind {
		case rbacv1.ServiceAccountKind:
			v.validateOptionalName(path.Child("name"), s.Name, validation.IsDNS1123Subdomain)
			validateEnum(v, path.Child("apiGroup"), s.APIGroup, "")
		case rbacv1.UserKind, rbacv1.GroupKind:
			validateEnum(v, path.Child("apiGroup"), s.APIGroup, rbacv1.GroupName)
		}
	}
}
