package manifest

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/internal/rbac"
)

// rbacObject has the fields of all four RBAC kinds.
type rbacObject struct {
	rbacv1.ClusterRole `json:",inline"`
	Subjects           []rbacv1.Subject `json:"subjects"`
	RoleRef            rbacv1.RoleRef   `json:"roleRef"`

	source     string
	isRendered bool
}

// ReadGrants returns the rules that the bindings at paths give to service accounts. Without such a binding, it
// returns the rules of the roles in the files named role.yaml, or else of all roles. Other objects and kustomize
// patches are skipped. A binding to a role that is not defined is an error.
func (r *Reader) ReadGrants(paths []string) (rbac.Grants, error) {
	documents, err := r.readMatching(paths, "role or role binding", func(document Document) bool {
		kind := document.Object.GroupVersionKind()
		return kind.Group == rbacv1.GroupName && (strings.HasSuffix(kind.Kind, "Role") || hasField(document.Object.Object, "roleRef", "name"))
	})
	if err != nil {
		return rbac.Grants{}, err
	}
	var roles, bindings, mainRoles []rbacObject
	clusterRoles := slices.Clone(rbac.DefaultClusterRoles())
	for _, document := range documents {
		object := rbacObject{source: document.Source, isRendered: document.isRendered}
		if err := utiljson.Unmarshal(jsonvalue.Marshal(document.Object.Object), &object); err != nil {
			return rbac.Grants{}, fmt.Errorf("%s is not a valid %s: %w", document.Source, document.Object.GetKind(), err)
		}
		if object.Namespace == "system" { // kubebuilder's placeholder, which kustomize replaces.
			object.Namespace = ""
		}
		if object.RoleRef.Name == "" {
			roles = append(roles, object)
			if object.Kind == "ClusterRole" {
				clusterRoles = append(clusterRoles, object.ClusterRole)
			}
			if path, _, _ := strings.Cut(document.Source, ", document "); filepath.Base(path) == "role.yaml" {
				mainRoles = append(mainRoles, object)
			}
		} else if slices.ContainsFunc(object.Subjects, includesServiceAccount) {
			bindings = append(bindings, object)
		}
	}

	grants := rbac.Grants{NamespaceRules: map[string][]rbacv1.PolicyRule{}}
	for _, binding := range bindings {
		bound := slices.DeleteFunc(slices.Clone(roles), func(role rbacObject) bool { return !isBoundBy(role, binding) })
		defaultRole, isDefaultRole := findDefaultRole(binding.RoleRef)
		if len(bound) == 0 && !isDefaultRole {
			return rbac.Grants{}, fmt.Errorf("%s binds %s %q, which none of the files defines", binding.source, binding.RoleRef.Kind, binding.RoleRef.Name)
		}
		if len(bound) == 0 {
			bound = []rbacObject{{ClusterRole: defaultRole}}
		}
		var rules []rbacv1.PolicyRule
		for _, role := range bound {
			rules = append(rules, rbac.ListAggregatedRules(role.ClusterRole, clusterRoles)...)
		}
		// A test does not run the operator in the namespace that kustomize has given to it and to its service account.
		if binding.isRendered && binding.Namespace != "" && slices.ContainsFunc(binding.Subjects, func(subject rbacv1.Subject) bool { return subject.Namespace == binding.Namespace }) {
			installed := binding
			installed.Namespace = ""
			addRules(&grants, installed, rules)
		}
		addRules(&grants, binding, rules)
	}
	if len(bindings) == 0 {
		if len(mainRoles) == 0 {
			mainRoles = roles
		}
		for _, role := range mainRoles {
			addRules(&grants, role, rbac.ListAggregatedRules(role.ClusterRole, clusterRoles))
		}
	}
	return grants, nil
}

// addRules grants rules in the scope of a role or binding.
func addRules(g *rbac.Grants, scope rbacObject, rules []rbacv1.PolicyRule) {
	if strings.HasPrefix(scope.Kind, "Cluster") {
		g.ClusterRules = append(g.ClusterRules, rules...)
	} else {
		g.NamespaceRules[scope.Namespace] = append(g.NamespaceRules[scope.Namespace], rules...)
	}
}

func includesServiceAccount(subject rbacv1.Subject) bool {
	return subject.Kind == rbacv1.ServiceAccountKind || strings.HasPrefix(subject.Name, "system:serviceaccount") || subject.Name == "system:authenticated"
}

// isBoundBy reports whether binding refers to role. An empty namespace matches any, because kustomize sets it.
func isBoundBy(role, binding rbacObject) bool {
	return role.Kind == binding.RoleRef.Kind && role.Name == binding.RoleRef.Name &&
		(role.Kind == "ClusterRole" || role.Namespace == binding.Namespace || role.Namespace == "" || binding.Namespace == "")
}

// findDefaultRole returns the default role that reference names, if there is one.
func findDefaultRole(reference rbacv1.RoleRef) (rbacv1.ClusterRole, bool) {
	if reader := rbac.NewAuthenticationReaderRole(); reference.Kind == "Role" {
		return rbacv1.ClusterRole{Rules: reader.Rules}, reference.Name == reader.Name
	}
	for _, role := range rbac.DefaultClusterRoles() {
		if role.Name == reference.Name {
			return role, true
		}
	}
	return rbacv1.ClusterRole{}, false
}
