package fidelity

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/apiserver"
)

// compareOpenAPI compares the types and the merge rules of the fields that both servers have.
func (p *serverPair) compareOpenAPI(t *testing.T) {
	model := apiserver.New(p.catalog, p.options)
	for path, name := range map[string]string{
		"api/v1": "io.k8s.api.core.v1.Service", "apis/apps/v1": "io.k8s.api.apps.v1.Deployment", "apis/fidelity.test/v1": "test.fidelity.v1.Gadget",
	} {
		r := withDefaults(api.Request{Method: http.MethodGet, Path: "/openapi/v3/" + path})
		actual := jsonvalue.Get[object](decodeJSON(sendUntil(p.do, r, api.Response.OK).Body), "components", "schemas")
		modelled := jsonvalue.Get[object](decodeJSON(model.Do(r).Body), "components", "schemas")
		require.NotNil(t, actual[name], name)
		require.NotNil(t, modelled[name], name)
		assert.Equal(t, jsonvalue.Lookup(actual, name, "x-kubernetes-group-version-kind"), jsonvalue.Lookup(modelled, name, "x-kubernetes-group-version-kind"))
		for name := range modelled {
			compareSchemas(t, name, actual[name], modelled[name])
		}
	}
}

func compareSchemas(t *testing.T, path string, actual, modelled any) {
	if actual == nil || modelled == nil {
		return
	}
	for _, key := range []string{"type", "x-kubernetes-list-map-keys", "x-kubernetes-map-type", "x-kubernetes-patch-merge-key", "x-kubernetes-patch-strategy"} {
		assert.Equal(t, jsonvalue.Lookup(actual, key), jsonvalue.Lookup(modelled, key), "%s: %s", path, key)
	}
	for _, key := range []string{"items", "additionalProperties"} {
		compareSchemas(t, path+"[]", jsonvalue.Lookup(actual, key), jsonvalue.Lookup(modelled, key))
	}
	for name, property := range jsonvalue.Get[object](actual, "properties") {
		compareSchemas(t, path+"."+name, property, jsonvalue.Lookup(modelled, "properties", name))
	}
}
