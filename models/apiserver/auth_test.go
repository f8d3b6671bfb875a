package apiserver_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/internal/rbac"
	"github.com/levelcheck/levelcheck/models/apiserver"
)

const (
	accountsPath      = "/api/v1/namespaces/default/serviceaccounts"
	authorizationPath = "/apis/authorization.k8s.io/v1/"
	rbacPath          = "/apis/rbac.authorization.k8s.io/v1/"
)

func newServerWithAccount(t *testing.T) *apiserver.Server {
	s := apiserver.New(getCatalog(), apiserver.Options{})
	sendRequest(t, s, 201, "POST", accountsPath, `{"metadata":{"name":"a"}}`)
	return s
}

func requestToken(t *testing.T, s *apiserver.Server, spec string) string {
	return jsonvalue.Get[string](sendRequest(t, s, 201, "POST", accountsPath+"/a/token", `{"spec":`+spec+`}`).Object, "status", "token")
}

func reviewToken(t *testing.T, s *apiserver.Server, token string) map[string]any {
	review := sendRequest(t, s, 201, "POST", "/apis/authentication.k8s.io/v1/tokenreviews", `{"spec":{"token":"`+token+`"}}`)
	return jsonvalue.Get[map[string]any](review.Object, "status")
}

func TestTokensAreUniqueAndDeterministic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServerWithAccount(t)
		first := requestToken(t, s, `{}`)
		assert.NotEqual(t, first, requestToken(t, s, `{}`))
		assert.Equal(t, first, requestToken(t, newServerWithAccount(t), `{}`))
	})
}

func TestTokenIsValidUntilItExpiresOrItsObjectIsDeleted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const secretsPath = "/api/v1/namespaces/default/secrets"
		s := newServerWithAccount(t)
		sendRequest(t, s, 201, "POST", secretsPath, `{"metadata":{"name":"s"}}`)
		short, long := requestToken(t, s, `{"expirationSeconds":600}`), requestToken(t, s, `{}`)
		bound := requestToken(t, s, `{"boundObjectRef":{"apiVersion":"v1","kind":"Secret","name":"s"}}`)
		for _, token := range []string{short, long, bound} {
			require.Equal(t, "system:serviceaccount:default:a", jsonvalue.Lookup(reviewToken(t, s, token), "user", "username"))
		}
		assert.Equal(t, "invalid bearer token", reviewToken(t, s, long+"A")["error"])
		assert.Contains(t, reviewToken(t, s, requestToken(t, s, `{"audiences":["other"]}`))["error"], "audiences")

		time.Sleep(12 * time.Minute)
		sendRequest(t, s, 200, "DELETE", secretsPath+"/s", "")
		assert.Contains(t, reviewToken(t, s, short)["error"], "expired")
		assert.Contains(t, reviewToken(t, s, bound)["error"], "invalidated")
		assert.Equal(t, true, reviewToken(t, s, long)["authenticated"])

		sendRequest(t, s, 200, "DELETE", accountsPath+"/a", "")
		sendRequest(t, s, 201, "POST", accountsPath, `{"metadata":{"name":"a"}}`)
		assert.Contains(t, reviewToken(t, s, long)["error"], "invalidated")
	})
}

func isAllowed(t *testing.T, s *apiserver.Server, reviewPlural, spec string) bool {
	return jsonvalue.Get[bool](sendRequest(t, s, 201, "POST", authorizationPath+reviewPlural, `{"spec":{`+spec+`}}`).Object, "status", "allowed")
}

func TestSelfReviewsFollowTheGrants(t *testing.T) {
	newRules := func(resource string) []rbacv1.PolicyRule {
		return []rbacv1.PolicyRule{rbac.NewResourceRule([]string{"get"}, "", resource, "", "")}
	}
	unrestricted := apiserver.New(getCatalog(), apiserver.Options{})
	restricted := apiserver.New(getCatalog(), apiserver.Options{Grants: &rbac.Grants{
		ClusterRules: newRules("nodes"), NamespaceRules: map[string][]rbacv1.PolicyRule{"": newRules("configmaps"), "team": newRules("pods")},
	}})
	for _, testCase := range []struct {
		resource, namespace string
		expected            bool
	}{
		{"nodes", "", true}, {"secrets", "team", false}, {"pods", "team", true}, {"pods", "other", false}, {"configmaps", "other", true}, {"configmaps", "", false},
	} {
		spec := fmt.Sprintf(`"resourceAttributes":{"verb":"get","resource":%q,"namespace":%q}`, testCase.resource, testCase.namespace)
		assert.Equal(t, testCase.expected, isAllowed(t, restricted, "selfsubjectaccessreviews", spec), spec)
		assert.True(t, isAllowed(t, unrestricted, "selfsubjectaccessreviews", spec), spec)
	}
	assert.True(t, isAllowed(t, restricted, "selfsubjectaccessreviews", `"nonResourceAttributes":{"verb":"get","path":"/apis/apps"}`))

	var resources []any
	review := sendRequest(t, restricted, 201, "POST", authorizationPath+"selfsubjectrulesreviews", `{"spec":{"namespace":"other"}}`)
	for _, rule := range jsonvalue.Get[[]any](review.Object, "status", "resourceRules") {
		resources = append(resources, jsonvalue.Get[[]any](rule, "resources")...)
	}
	assert.ElementsMatch(t, []string{"nodes", "configmaps", "selfsubjectaccessreviews", "selfsubjectrulesreviews", "selfsubjectreviews"}, resources)
}

func TestAccessReviewAggregatesStoredRoles(t *testing.T) {
	const spec = `"user":"u","resourceAttributes":{"verb":"get","group":"example.test","resource":"things"}`
	s := apiserver.New(getCatalog(), apiserver.Options{})
	sendRequest(t, s, 201, "POST", rbacPath+"clusterrolebindings", `{"metadata":{"name":"b"},"roleRef":{"kind":"ClusterRole","name":"admin"},"subjects":[{"kind":"User","name":"u"}]}`)
	assert.True(t, isAllowed(t, s, "subjectaccessreviews", `"user":"u","resourceAttributes":{"verb":"get","resource":"pods"}`))
	assert.False(t, isAllowed(t, s, "subjectaccessreviews", spec))
	sendRequest(t, s, 201, "POST", rbacPath+"clusterroles",
		`{"metadata":{"name":"r","labels":{"rbac.authorization.k8s.io/aggregate-to-view":"true"}},"rules":[{"verbs":["get"],"apiGroups":["example.test"],"resources":["things"]}]}`)
	assert.True(t, isAllowed(t, s, "subjectaccessreviews", spec))
}
