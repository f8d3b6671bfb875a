package apiserver_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	certutil "k8s.io/client-go/util/cert"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/apiserver"
)

func TestInitialObjectsHaveDistinctUIDsAndDoNotAffectLaterOnes(t *testing.T) {
	s, uids := apiserver.New(getCatalog(), apiserver.Options{}), map[string]bool{}
	for _, r := range getCatalog().Resources() {
		for _, item := range sendRequest(t, s, 200, "GET", r.Path("", ""), "").Object["items"].([]any) {
			uid := jsonvalue.Get[string](item, "metadata", "uid")
			require.False(t, uids[uid], "%v", item)
			uids[uid] = true
		}
	}
	expected := sendRequest(t, apiserver.New(getCatalog(), apiserver.Options{}), 201, "POST", thingsPath, thingJSON)
	actual := sendRequest(t, s, 201, "POST", thingsPath, thingJSON)
	assert.Equal(t, expected.GetUID(), actual.GetUID())
	assert.Equal(t, expected.GetResourceVersion(), actual.GetResourceVersion())
}

func TestWriteToInitialObjectDoesNotAffectOtherServers(t *testing.T) {
	for _, path := range []string{
		"/api/v1/namespaces/default/services/kubernetes", "/api/v1/namespaces/default/endpoints/kubernetes",
		"/apis/discovery.k8s.io/v1/namespaces/default/endpointslices/kubernetes", "/apis/scheduling.k8s.io/v1/priorityclasses/system-node-critical",
		rbacPath + "clusterroles/view", rbacPath + "namespaces/kube-system/roles/extension-apiserver-authentication-reader",
	} {
		sendRequest(t, apiserver.New(getCatalog(), apiserver.Options{}), 200, types.MergePatchType, path, `{"metadata":{"labels":{"a":"b"}}}`)
		assert.NotContains(t, sendRequest(t, apiserver.New(getCatalog(), apiserver.Options{}), 200, "GET", path, "").GetLabels(), "a")
	}
}

func TestAuthenticationConfigMapHoldsACertificate(t *testing.T) {
	o := sendRequest(t, apiserver.New(getCatalog(), apiserver.Options{}), 200, "GET", "/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication", "")
	certificates, err := certutil.ParseCertsPEM([]byte(jsonvalue.Get[string](o.Object, "data", "client-ca-file")))
	require.NoError(t, err)
	assert.True(t, certificates[0].IsCA)
}
