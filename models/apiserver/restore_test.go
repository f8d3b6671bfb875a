package apiserver_test

import (
	"maps"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/apiserver"
)

// The bubble gives both servers the same creation time for their initial namespaces.
func TestRestoreReproducesStoredObjects(t *testing.T) { synctest.Test(t, checkRestore) }

func checkRestore(t *testing.T) {
	const crdsPath = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
	emptyCatalog, err := apiserver.NewCatalog(nil)
	require.NoError(t, err)
	crdJSON, err := yaml.YAMLToJSON([]byte(thingCRD))
	require.NoError(t, err)

	original, objectByKey := apiserver.New(emptyCatalog, apiserver.Options{Seed: 7}), map[api.Key]api.Object{}
	const labelPatch = `{"metadata":{"labels":{"a":"b"}}}`
	for _, request := range []api.Request{
		newRequest(http.MethodPost, crdsPath, string(crdJSON)),
		newRequest(http.MethodPost, thingsPath, thingJSON),
		newRequest(http.MethodPost, configMapsPath, `{"metadata":{"name":"a"},"data":{"k":"v"}}`),
		newRequest(types.MergePatchType, "/api/v1/namespaces/default", labelPatch),
		newRequest(types.MergePatchType, crdsPath+"/things.example.test", labelPatch),
	} {
		response := original.Do(request)
		require.True(t, response.OK(), string(response.Body))
		for _, change := range response.Changes {
			objectByKey[change.Key] = change.After
		}
	}

	restored := apiserver.New(emptyCatalog, apiserver.Options{Seed: 7})
	require.NoError(t, restored.Restore(slices.Collect(maps.Values(objectByKey))))
	for _, path := range []string{crdsPath, thingsPath, configMapsPath, "/api/v1/namespaces"} {
		request := newRequest(http.MethodGet, path, "")
		assert.JSONEq(t, string(original.Do(request).Body), string(restored.Do(request).Body), path)
	}
	assert.Empty(t, restored.Do(newRequest(types.MergePatchType, configMapsPath+"/a", `{"data":{"k":"v"}}`)).Changes)
	created := sendRequest(t, restored, http.StatusCreated, http.MethodPost, configMapsPath, `{"metadata":{"name":"b"}}`)
	for _, object := range objectByKey {
		assert.NotEqual(t, object.GetUID(), created.GetUID())
	}

	thing := objectByKey[api.Key{Group: "example.test", Kind: "Thing", Namespace: "default", Name: "a"}]
	require.ErrorContains(t, apiserver.New(emptyCatalog, apiserver.Options{}).Restore([]api.Object{thing}), "does not serve its kind")
	outdated := thing.DeepCopy()
	outdated.SetAPIVersion("example.test/v0")
	assert.ErrorContains(t, restored.Restore([]api.Object{outdated}), "stored as example.test/v0, which its CRD lacks")
}
