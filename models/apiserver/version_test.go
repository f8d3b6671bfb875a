package apiserver_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/internal/kubeversion"
	"github.com/levelcheck/levelcheck/models/apiserver"
)

// forEachVersion calls test with a new server for each supported minor version.
func forEachVersion(t *testing.T, test func(t *testing.T, s *apiserver.Server, minor int)) {
	for _, minor := range []int{36, 37} {
		t.Run(fmt.Sprint(minor), func(t *testing.T) {
			s := apiserver.New(getCatalog(), apiserver.Options{})
			defer kubeversion.Override(minor)()
			test(t, s, minor)
		})
	}
}

func TestVersionAndHealthEndpoints(t *testing.T) {
	s := apiserver.New(getCatalog(), apiserver.Options{})
	assert.Contains(t, string(s.Do(newRequest("GET", "/version", "")).Body), fmt.Sprintf(`"gitVersion":"v1.%d.`, kubeversion.Minor()))
	for _, path := range []string{"/healthz", "/livez", "/readyz"} {
		assert.Equal(t, "ok", string(s.Do(newRequest("GET", path, "")).Body))
	}
}

func TestStatefulSetFollowsTheVersion(t *testing.T) {
	const path = "/apis/apps/v1/namespaces/default/statefulsets"
	forEachVersion(t, func(t *testing.T, s *apiserver.Server, minor int) {
		created := sendRequest(t, s, 201, "POST", path, `{"metadata":{"name":"a"},"spec":{"selector":{"matchLabels":{"a":"b"}},
			"template":{"metadata":{"labels":{"a":"b"}},"spec":{"containers":[{"name":"c","image":"c"}]}}}}`)
		updated := sendRequest(t, s, 200, types.MergePatchType, path+"/a", `{"spec":{"updateStrategy":{"rollingUpdate":{"maxUnavailable":2}}}}`)
		fieldPath := []string{"spec", "updateStrategy", "rollingUpdate", "maxUnavailable"}
		actual := []any{jsonvalue.Lookup(created.Object, fieldPath...), jsonvalue.Lookup(updated.Object, fieldPath...)}
		assert.Equal(t, map[int][]any{36: {nil, nil}, 37: {int64(1), int64(2)}}[minor], actual)
		assert.Contains(t, sendRequest(t, s, 422, types.MergePatchType, path+"/a", `{"spec":{"serviceName":"b"}}`).Object["message"],
			map[int]string{36: "spec: Forbidden: updates to statefulset spec", 37: `spec.serviceName: Invalid value: "b": field is immutable`}[minor])
	})
}

func TestAutoscalerGenerationFollowsTheVersion(t *testing.T) {
	const path = "/apis/autoscaling/v2/namespaces/default/horizontalpodautoscalers"
	forEachVersion(t, func(t *testing.T, s *apiserver.Server, minor int) {
		sendRequest(t, s, 201, "POST", path, `{"metadata":{"name":"a"},"spec":{"maxReplicas":2}}`)
		sendRequest(t, s, 200, types.MergePatchType, path+"/a/status", `{"status":{"desiredReplicas":2}}`)
		assert.Equal(t, map[int]int64{36: 0, 37: 2}[minor], sendRequest(t, s, 200, types.MergePatchType, path+"/a", `{"spec":{"maxReplicas":3}}`).GetGeneration())
	})
}

func TestServedKindsFollowTheVersion(t *testing.T) {
	forEachVersion(t, func(t *testing.T, s *apiserver.Server, minor int) {
		sendRequest(t, s, 201, "POST", "/apis/admissionregistration.k8s.io/v1/mutatingadmissionpolicies", `{"metadata":{"name":"a"}}`)
		sendRequest(t, s, map[int]int{36: 404, 37: 501}[minor], "GET", "/apis/certificates.k8s.io/v1/clustertrustbundles", "")
	})
}

func TestJobResourcesAreMutableOnlyWhileSuspended(t *testing.T) {
	const path = "/apis/batch/v1/namespaces/default/jobs"
	s := apiserver.New(getCatalog(), apiserver.Options{})
	patchContainer := func(expectedCode int, fields string) {
		t.Helper()
		sendRequest(t, s, expectedCode, types.StrategicMergePatchType, path+"/a", `{"spec":{"template":{"spec":{"containers":[{"name":"c",`+fields+`}]}}}}`)
	}
	sendRequest(t, s, 201, "POST", path, `{"metadata":{"name":"a"},"spec":{"suspend":true,"template":{"spec":{"restartPolicy":"Never","containers":[{"name":"c","image":"c"}]}}}}`)
	patchContainer(200, `"resources":{"limits":{"cpu":"1"}}`)
	patchContainer(422, `"image":"other"`)
	sendRequest(t, s, 200, types.MergePatchType, path+"/a/status", `{"status":{"startTime":"2020-01-01T00:00:00Z","active":1,"conditions":[{"type":"Suspended","status":"True"}]}}`)
	patchContainer(422, `"resources":{"limits":{"cpu":"2"}}`)
	sendRequest(t, s, 200, types.MergePatchType, path+"/a/status", `{"status":{"active":0}}`)
	patchContainer(200, `"resources":{"limits":{"cpu":"2"}}`)
	sendRequest(t, s, 200, types.MergePatchType, path+"/a", `{"spec":{"suspend":false}}`)
	patchContainer(422, `"resources":{"limits":{"cpu":"3"}}`)
}

func TestServiceNameMayBeginWithADigit(t *testing.T) {
	s := apiserver.New(getCatalog(), apiserver.Options{})
	sendRequest(t, s, 201, "POST", "/api/v1/namespaces/default/services", `{"metadata":{"name":"1a"},"spec":{"ports":[{"port":80}]}}`)
	sendRequest(t, s, 201, "POST", "/apis/networking.k8s.io/v1/namespaces/default/ingresses",
		`{"metadata":{"name":"a"},"spec":{"defaultBackend":{"service":{"name":"1a","port":{"number":80}}}}}`)
}
