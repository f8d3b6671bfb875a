package fidelity

import (
	"encoding/json"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	rbacvalidation "k8s.io/component-helpers/auth/rbac/validation"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/apiserver"
)

// newerDefaultRules holds the rules that the default roles have gained since the real server's version.
var newerDefaultRules = []rbacv1.PolicyRule{
	{Verbs: []string{"*"}, APIGroups: []string{"events.k8s.io"}, Resources: []string{"events"}},
	{Verbs: []string{"get"}, NonResourceURLs: []string{"/flagz", "/statusz"}},
}

// compareInitialObjects checks that the real server has each object of a new model.
func (p *serverPair) compareInitialObjects(t *testing.T) {
	model := apiserver.New(p.catalog, p.options)
	// The real server runs without its endpoint reconciler. A script compares CRDs.
	skippedKinds := []string{"Endpoints", "EndpointSlice", "CustomResourceDefinition"}
	for _, resource := range p.catalog.Resources() {
		if slices.Contains(skippedKinds, resource.Kind) {
			continue
		}
		for _, item := range decodeJSON(model.Do(api.Request{Method: http.MethodGet, Path: resource.Path("", "")}).Body)["items"].([]any) {
			r := withDefaults(api.Request{Method: http.MethodGet, Path: resource.Path(jsonvalue.Get[string](item, "metadata", "namespace"), jsonvalue.Get[string](item, "metadata", "name"))})
			actual, modelled := sendUntil(p.do, r, api.Response.OK), model.Do(r)
			assert.Equal(t, maskInitialObject(actual), maskInitialObject(modelled), r.Path)

			var actualRole, modelledRole rbacv1.ClusterRole
			require.NoError(t, json.Unmarshal(actual.Body, &actualRole))
			require.NoError(t, json.Unmarshal(modelled.Body, &modelledRole))
			// Only kube-controller-manager gives rules to an aggregating role.
			if actualRole.AggregationRule == nil {
				_, missing := rbacvalidation.Covers(modelledRole.Rules, actualRole.Rules)
				_, extra := rbacvalidation.Covers(append(actualRole.Rules, newerDefaultRules...), modelledRole.Rules)
				assert.Empty(t, missing, r.Path)
				assert.Empty(t, extra, r.Path)
			}
		}
	}
}

// maskInitialObject returns the object in r without its rules, and without what depends on the server's flags.
func maskInitialObject(r api.Response) object {
	o := decodeJSON(r.Body)
	for _, name := range []string{"uid", "resourceVersion", "creationTimestamp", "managedFields"} {
		jsonvalue.Set(o, nil, "metadata", name)
	}
	for _, name := range []string{"rules", "data", "description"} {
		delete(o, name)
	}
	for _, port := range jsonvalue.Get[[]any](o, "spec", "ports") {
		delete(port.(object), "targetPort")
	}
	return o
}
