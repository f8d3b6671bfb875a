package apiserver_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/levelcheck/levelcheck/models/apiserver"
)

// newWebhookOptions configures one validating webhook on things, which calls onReview and allows the request.
func newWebhookOptions(operation registrationv1.OperationType, onReview func()) apiserver.Options {
	return apiserver.Options{
		Validating: []registrationv1.ValidatingWebhookConfiguration{{Webhooks: []registrationv1.ValidatingWebhook{{
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{operation},
				Rule:       registrationv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: []string{"things"}},
			}},
		}}}},
		Webhooks: func(_ string, body []byte) ([]byte, error) {
			var review admissionv1.AdmissionReview
			if err := json.Unmarshal(body, &review); err != nil {
				return nil, err
			}
			onReview()
			review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
			return json.Marshal(review)
		},
	}
}

func TestConcurrentWriteDuringWebhookIsPreserved(t *testing.T) {
	var s *apiserver.Server
	s = apiserver.New(getCatalog(), newWebhookOptions(registrationv1.Update, func() {
		sendRequest(t, s, 200, types.MergePatchType, thingsPath+"/a/status", `{"status":{"replicas":7}}`)
	}))
	sendRequest(t, s, 201, "POST", thingsPath, thingJSON)

	patched := sendRequest(t, s, 200, types.MergePatchType, thingsPath+"/a", `{"spec":{"color":"blue"}}`)
	assert.Equal(t, map[string]any{"replicas": int64(7)}, patched.Object["status"])
	assert.Equal(t, map[string]any{"replicas": int64(1), "color": "blue"}, patched.Object["spec"])
}

func TestWebhookCanSendHTTPRequests(t *testing.T) {
	var s *apiserver.Server
	serve := func(method, path, body string) int {
		recorder := httptest.NewRecorder()
		s.ServeHTTP(recorder, httptest.NewRequestWithContext(t.Context(), method, path, strings.NewReader(body)))
		return recorder.Code
	}
	var nestedStatusCode int
	s = apiserver.New(getCatalog(), newWebhookOptions(registrationv1.Create, func() { nestedStatusCode = serve(http.MethodGet, thingsPath+"/a", "") }))
	require.Equal(t, http.StatusCreated, serve(http.MethodPost, thingsPath, thingJSON))
	assert.Equal(t, http.StatusNotFound, nestedStatusCode)
}
