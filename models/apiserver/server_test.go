package apiserver_test

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/yaml"

	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/apiserver"
)

const (
	thingsPath     = "/apis/example.test/v1/namespaces/default/things"
	configMapsPath = "/api/v1/namespaces/default/configmaps"
	thingJSON      = `{"apiVersion":"example.test/v1","kind":"Thing","metadata":{"name":"a"},"spec":{"replicas":1}}`
	thingCRD       = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: things.example.test}
spec:
  group: example.test
  names: {kind: Thing, plural: things}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            required: [replicas]
            properties:
              replicas: {type: integer, format: int32, minimum: 0}
              color: {type: string, default: red, enum: [red, blue]}
          status:
            type: object
            properties:
              replicas: {type: integer}
              observedGeneration: {type: integer}
`
)

func parseCRD(text string) *apiextensionsv1.CustomResourceDefinition {
	crd := &apiextensionsv1.CustomResourceDefinition{}
	if err := yaml.UnmarshalStrict([]byte(text), crd); err != nil {
		panic(err)
	}
	return crd
}

var getCatalog = sync.OnceValue(func() *apiserver.Catalog {
	c, err := apiserver.NewCatalog([]*apiextensionsv1.CustomResourceDefinition{parseCRD(thingCRD)})
	if err != nil {
		panic(err)
	}
	return c
})

// newRequest builds a request. If method is a media type, the request is a PATCH of that type.
func newRequest[M ~string](method M, target, body string) api.Request {
	u, err := url.Parse(target)
	if err != nil {
		panic(err)
	}
	r := api.Request{Method: string(method), Path: u.Path, Query: u.Query(), UserAgent: "test", Body: []byte(body)}
	if strings.Contains(r.Method, "/") {
		r.Method, r.ContentType = http.MethodPatch, r.Method
	}
	return r
}

func sendRequest[M ~string](t testing.TB, s *apiserver.Server, expectedCode int, method M, target, body string) api.Object {
	t.Helper()
	r := s.Do(newRequest(method, target, body))
	require.Equal(t, expectedCode, r.Code, string(r.Body))
	o := &unstructured.Unstructured{}
	require.NoError(t, json.Unmarshal(r.Body, o))
	return o
}

func pollEventTypes(s api.Stream) (seen []watch.EventType) {
	for _, e := range s.Poll() {
		seen = append(seen, e.Type)
	}
	return seen
}

func TestObjectLifecycle(t *testing.T) {
	s := apiserver.New(getCatalog(), apiserver.Options{})
	stream, _ := s.Watch(newRequest("GET", thingsPath+"?watch=true&sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true", ""))

	created := sendRequest(t, s, 201, "POST", thingsPath, thingJSON)
	assert.Equal(t, map[string]any{"replicas": int64(1), "color": "red"}, created.Object["spec"])
	sendRequest(t, s, 422, types.MergePatchType, thingsPath+"/a", `{"spec":{"color":"pink"}}`)
	assert.EqualValues(t, 1, sendRequest(t, s, 200, types.MergePatchType, thingsPath+"/a/status", `{"status":{"replicas":1}}`).GetGeneration())
	sendRequest(t, s, 409, types.ApplyPatchType, thingsPath+"/a?fieldManager=other", strings.Replace(thingJSON, ":1", ":2", 1))
	sendRequest(t, s, 200, types.JSONPatchType, thingsPath+"/a", `[{"op":"add","path":"/metadata/finalizers","value":["example.test/f"]}]`)
	assert.EqualValues(t, 2, sendRequest(t, s, 200, "DELETE", thingsPath+"/a", "").GetGeneration())
	sendRequest(t, s, 200, types.MergePatchType, thingsPath+"/a", `{"metadata":{"finalizers":null}}`)
	sendRequest(t, s, 404, "GET", thingsPath+"/a", "")

	assert.Equal(t, []watch.EventType{watch.Bookmark, watch.Added, watch.Modified, watch.Modified, watch.Modified, watch.Deleted}, pollEventTypes(stream))
}

func TestOldRevisionsAreReadableUntilCompaction(t *testing.T) {
	s := apiserver.New(getCatalog(), apiserver.Options{})
	atRevision := "?resourceVersion=" + sendRequest(t, s, 201, "POST", thingsPath, thingJSON).GetResourceVersion()
	sendRequest(t, s, 200, "DELETE", thingsPath+"/a", "")

	assert.Len(t, sendRequest(t, s, 200, "GET", thingsPath+atRevision+"&resourceVersionMatch=Exact", "").Object["items"], 1)
	stream, _ := s.Watch(newRequest("GET", thingsPath+atRevision+"&watch=1", ""))
	assert.Equal(t, []watch.EventType{watch.Deleted}, pollEventTypes(stream))

	s.Compact()
	sendRequest(t, s, 410, "GET", thingsPath+atRevision+"&resourceVersionMatch=Exact", "")
	stream, _ = s.Watch(newRequest("GET", thingsPath+atRevision+"&watch=1", ""))
	assert.Equal(t, []watch.EventType{watch.Error}, pollEventTypes(stream))
}

func TestResponsesAreDeterministicPerSeed(t *testing.T) {
	createService := func(seed uint64) (body string) {
		synctest.Test(t, func(*testing.T) {
			s := apiserver.New(getCatalog(), apiserver.Options{Seed: seed})
			body = string(s.Do(newRequest("POST", "/api/v1/namespaces/default/services", `{"metadata":{"generateName":"a-"},"spec":{"type":"NodePort","ports":[{"port":80}]}}`)).Body)
		})
		require.Contains(t, body, "nodePort")
		return body
	}
	first := createService(1)
	assert.Equal(t, first, createService(1))
	assert.NotEqual(t, first, createService(2))
}

func TestEveryKindCanBeListed(t *testing.T) {
	s := apiserver.New(getCatalog(), apiserver.Options{})
	for _, r := range getCatalog().Resources() {
		assert.Equal(t, r.Kind+"List", sendRequest(t, s, 200, "GET", r.Path("", ""), "").GetKind())
	}
}

func TestUnsupportedRequestNamesTheFeature(t *testing.T) {
	s := apiserver.New(getCatalog(), apiserver.Options{})
	for path, name := range map[string]string{
		"/api/v1/namespaces/default/pods/a/log": "pods/log",
		"/api/v1/componentstatuses":             "componentstatuses in v1",
		"/apis/metrics.k8s.io/v1beta1/nodes":    "the aggregated API metrics.k8s.io",
	} {
		r := s.Do(newRequest("GET", path, ""))
		assert.Equal(t, name, r.Unsupported)
		assert.False(t, r.OK())
	}
}

func TestCRDDeletionAndCreationAtRunTime(t *testing.T) {
	const crds = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
	s := apiserver.New(getCatalog(), apiserver.Options{})
	sendRequest(t, s, 201, "POST", thingsPath, strings.Replace(thingJSON, `"name"`, `"finalizers":["example.test/f"],"name"`, 1))
	sendRequest(t, s, 200, "DELETE", crds+"/things.example.test", "")
	sendRequest(t, s, 403, "POST", thingsPath, thingJSON)
	sendRequest(t, s, 200, types.MergePatchType, thingsPath+"/a", `{"metadata":{"finalizers":null}}`)
	sendRequest(t, s, 404, "GET", thingsPath, "")

	sendRequest(t, s, 201, types.ApplyPatchType, crds+"/things.example.test?fieldManager=test", thingCRD)
	sendRequest(t, s, 201, "POST", thingsPath, thingJSON)
}

func TestSizeLimits(t *testing.T) {
	s := apiserver.New(getCatalog(), apiserver.Options{})
	revision := func(size int) string {
		return `{"metadata":{"generateName":"a"},"revision":1,"data":{"a":"` + strings.Repeat("x", size) + `"}}`
	}
	const revisions = "/apis/apps/v1/namespaces/default/controllerrevisions"
	sendRequest(t, s, 422, "POST", configMapsPath, `{"metadata":{"name":"a"},"data":{"a":"`+strings.Repeat("x", 1<<20+1)+`"}}`)
	sendRequest(t, s, 201, "POST", revisions, revision(1<<20))
	assert.Contains(t, sendRequest(t, s, 500, "POST", revisions, revision(2<<20)).Object["message"], "request is too large")
	sendRequest(t, s, 413, "POST", revisions, revision(3<<20))
}

func TestInvalidCRDErrors(t *testing.T) {
	newCatalog := func(texts ...string) (*apiserver.Catalog, error) {
		var crds []*apiextensionsv1.CustomResourceDefinition
		for _, text := range texts {
			crds = append(crds, parseCRD(text))
		}
		return apiserver.NewCatalog(crds)
	}
	_, err := newCatalog(thingCRD, thingCRD)
	require.ErrorContains(t, err, "pass each CRD only once")
	_, err = newCatalog(strings.Replace(thingCRD, "storage: true", "storage: false", 1))
	require.ErrorContains(t, err, `CRD "things.example.test" is invalid: spec.versions`)

	untyped, err := newCatalog(strings.Replace(thingCRD, "type: string, ", "", 1))
	require.NoError(t, err)
	assert.Contains(t, sendRequest(t, apiserver.New(untyped, apiserver.Options{}), 500, "POST", thingsPath, thingJSON).Object["message"], "properties[color].type: Required value")
}

func TestRESTMapper(t *testing.T) {
	mapping, err := getCatalog().RESTMapper().RESTMapping(schema.GroupKind{Group: "example.test", Kind: "Thing"})
	require.NoError(t, err)
	assert.Equal(t, "example.test/v1, Resource=things", mapping.Resource.String())
	_, err = getCatalog().RESTMapper().RESTMapping(schema.GroupKind{Group: "example.test", Kind: "Thing"}, "v2")
	require.True(t, meta.IsNoMatchError(err))
	_, err = getCatalog().RESTMapper().RESTMapping(schema.GroupKind{Kind: "ComponentStatus"})
	assert.NoError(t, err, "an unsupported kind must be mapped, so that the request fails with its name")
}

func TestIdleWatchReceivesBookmarks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := apiserver.New(getCatalog(), apiserver.Options{})
		stream, _ := s.Watch(newRequest("GET", thingsPath+"?watch=1&allowWatchBookmarks=true", ""))
		version := sendRequest(t, s, 201, "POST", configMapsPath, `{"metadata":{"name":"a"}}`).GetResourceVersion()
		require.Empty(t, stream.Poll())
		time.Sleep(time.Minute)
		events := stream.Poll()
		require.Len(t, events, 1)
		assert.JSONEq(t, `{"type":"BOOKMARK","object":{"apiVersion":"example.test/v1","kind":"Thing","metadata":{"resourceVersion":"`+version+`"}}}`, string(events[0].Frame()))
	})
}

// FuzzDo checks that no request causes a panic or a response with malformed JSON.
func FuzzDo(f *testing.F) {
	methods := []types.PatchType{"GET", "POST", "PUT", "DELETE", types.MergePatchType, types.JSONPatchType, types.StrategicMergePatchType, types.ApplyPatchType}
	for _, k := range benchmarkKinds {
		for i := range methods {
			for _, body := range []string{k.object, k.patch, `{"metadata":null}`, `{"metadata":1}`, `[{"op":"remove","path":"/metadata"}]`, `null`} {
				for _, path := range []string{"", "/a", "/a/status", "/a/scale"} {
					f.Add(uint8(i), k.path+path, body)
				}
			}
		}
	}
	f.Fuzz(func(t *testing.T, method uint8, path, body string) {
		s := apiserver.New(getCatalog(), apiserver.Options{})
		for _, k := range benchmarkKinds {
			sendRequest(t, s, 201, "POST", k.path, k.object)
		}
		r := newRequest(methods[int(method)%len(methods)], "?fieldManager=fuzz", body)
		r.Path = path
		if response := s.Do(r); response.Header.Get("Content-Type") == "" {
			require.True(t, json.Valid(response.Body), string(response.Body))
		}
	})
}
