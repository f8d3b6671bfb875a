package apiserver_test

import (
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/openapi"
	"k8s.io/client-go/openapi3"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/levelcheck/levelcheck/models/apiserver"
)

func newOpenAPIClient(t *testing.T, s *apiserver.Server) openapi.Client {
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	return discovery.NewDiscoveryClientForConfigOrDie(&rest.Config{Host: server.URL, QPS: -1}).OpenAPIV3()
}

func TestOpenAPITypeConverterMatchesClientGo(t *testing.T) {
	converter, err := openapi.NewTypeConverter(newOpenAPIClient(t, apiserver.New(getCatalog(), apiserver.Options{})), false)
	require.NoError(t, err)
	parseObject := func(text string) *unstructured.Unstructured {
		o := &unstructured.Unstructured{}
		require.NoError(t, yaml.Unmarshal([]byte(text), o))
		return o
	}
	for _, text := range []string{
		`{apiVersion: v1, kind: Service, metadata: {name: a, finalizers: [a]}, spec: {selector: {a: b}, ports: [{port: 80, targetPort: http}]}}`,
		`{apiVersion: apps/v1, kind: Deployment, spec: {selector: {matchLabels: {a: b}}, strategy: {rollingUpdate: {maxSurge: 1}}, template: {spec: {
			containers: [{name: c, args: [a], ports: [{containerPort: 1}], resources: {limits: {cpu: 1, memory: 1Gi}}}]}}}}`,
		`{apiVersion: v1, kind: PersistentVolume, spec: {claimRef: {name: a}}}`,
	} {
		expected, err := applyconfigurations.NewTypeConverter(scheme.Scheme).ObjectToTyped(parseObject(text))
		require.NoError(t, err)
		actual, err := converter.ObjectToTyped(parseObject(text))
		require.NoError(t, err)
		expectedFields, err := expected.ToFieldSet()
		require.NoError(t, err)
		actualFields, err := actual.ToFieldSet()
		require.NoError(t, err)
		assert.Equal(t, expectedFields.String(), actualFields.String())
	}
	_, err = converter.ObjectToTyped(parseObject(thingJSON))
	require.NoError(t, err)
	_, err = converter.ObjectToTyped(parseObject(strings.Replace(thingJSON, "replicas", "typo", 1)))
	assert.ErrorContains(t, err, "field not declared in schema")
}

func TestOpenAPIDocumentsHaveNoDanglingReference(t *testing.T) {
	s := apiserver.New(getCatalog(), apiserver.Options{})
	root := openapi3.NewRoot(newOpenAPIClient(t, s))
	versions, err := root.GroupVersions()
	require.NoError(t, err)
	require.Contains(t, versions, schema.GroupVersion{Group: "example.test", Version: "v1"})
	referencePattern := regexp.MustCompile(`"#/components/schemas/([^"]+)"`)
	for _, version := range versions {
		document, err := root.GVSpec(version)
		require.NoError(t, err)
		text, err := document.MarshalJSON()
		require.NoError(t, err)
		for _, match := range referencePattern.FindAllStringSubmatch(string(text), -1) {
			require.NotNil(t, document.Components.Schemas[match[1]], "%s in %s", match[1], version)
		}
	}
}

func TestOpenAPIFollowsCRDsAtRunTime(t *testing.T) {
	const crdPath = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/things.example.test"
	request := newRequest("GET", "/openapi/v3/apis/example.test/v1", "")
	s := apiserver.New(getCatalog(), apiserver.Options{})
	assert.Contains(t, string(s.Do(request).Body), `"color"`)
	sendRequest(t, s, 200, "DELETE", crdPath, "")
	assert.Equal(t, 404, s.Do(request).Code)
	sendRequest(t, s, 201, types.ApplyPatchType, crdPath+"?fieldManager=test", strings.Replace(thingCRD, "color", "shade", 1))
	assert.Contains(t, string(s.Do(request).Body), `"shade"`)
	assert.Contains(t, string(apiserver.New(getCatalog(), apiserver.Options{}).Do(request).Body), `"color"`)
}
