package webhook_test

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/builtin"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/webhook"
)

const allRequests = `rules: [{operations: ["*"], apiGroups: ["*"], apiVersions: ["*"], resources: ["*"]}]`

func newConfigMap() kind.Object {
	return kind.Object{Content: map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": "a"}}}
}

// newAdmission returns the creation of a ConfigMap. respond returns the response of the webhook at
// path, or nil for a connection error.
func newAdmission(t *testing.T, respond func(path string) *admissionv1.AdmissionResponse) *webhook.Admission {
	k := builtin.Kinds()[0]
	require.Equal(t, "ConfigMap", k.Kind)
	return &webhook.Admission{
		Operation: admissionv1.Create, Kind: k, BodyKind: k, Name: "a", Options: &metav1.CreateOptions{},
		Write: &kind.Write{New: newConfigMap()}, NamespaceObject: newConfigMap(),
		Convert: func(o kind.Object, _, _ *kind.Kind) (kind.Object, error) { return o, nil },
		Send: func(path string, body []byte) ([]byte, error) {
			var review admissionv1.AdmissionReview
			require.NoError(t, json.Unmarshal(body, &review))
			if review.Response = respond(path); review.Response == nil {
				return nil, errors.New("connection refused")
			}
			review.Response.UID = review.Request.UID
			return json.Marshal(review)
		},
	}
}

func parseConfigurations[T any](t *testing.T, webhooksYAML string) (configurations []T) {
	require.NoError(t, yaml.UnmarshalStrict([]byte(`[{webhooks: [`+webhooksYAML+`]}]`), &configurations))
	return configurations
}

var parseValidating = parseConfigurations[registrationv1.ValidatingWebhookConfiguration]

func TestDenialAppliesOnlyToMatchingRequests(t *testing.T) {
	admission := newAdmission(t, func(string) *admissionv1.AdmissionResponse {
		return &admissionv1.AdmissionResponse{Result: &metav1.Status{Message: "denied"}}
	})
	for fields, expectMatch := range map[string]bool{
		allRequests: true,
		`rules: [{operations: [UPDATE], apiGroups: ["*"], apiVersions: ["*"], resources: ["*"]}]`:              false,
		`rules: [{operations: ["*"], apiGroups: ["*"], apiVersions: ["*"], resources: [configmaps/status]}]`:   false,
		`rules: [{operations: ["*"], apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], scope: Cluster}]`: false,
		allRequests + `, objectSelector: {matchLabels: {a: b}}`:                                                false,
		allRequests + `, namespaceSelector: {matchLabels: {a: b}}`:                                             false,
		allRequests + `, matchConditions: [{name: c, expression: "object.metadata.name == 'a'"}]`:              true,
		allRequests + `, matchConditions: [{name: c, expression: "object.metadata.name == 'b'"}]`:              false,
	} {
		err := admission.Validate(parseValidating(t, `{name: test, `+fields+`}`))
		if expectMatch {
			require.EqualError(t, err, `admission webhook "test" denied the request: denied`, fields)
		} else {
			require.NoError(t, err, fields)
		}
	}
}

func TestFailurePolicy(t *testing.T) {
	admission := newAdmission(t, func(string) *admissionv1.AdmissionResponse { return nil })
	assert.True(t, apierrors.IsInternalError(admission.Validate(parseValidating(t, `{`+allRequests+`}`))))
	assert.NoError(t, admission.Validate(parseValidating(t, `{failurePolicy: Ignore, `+allRequests+`}`)))
}

func TestReinvocationPolicy(t *testing.T) {
	for policy, expected := range map[string][]string{"Never": {"/first", "/second"}, "IfNeeded": {"/first", "/second", "/first"}} {
		var calls []string
		admission := newAdmission(t, func(path string) *admissionv1.AdmissionResponse {
			calls = append(calls, path)
			return &admissionv1.AdmissionResponse{Allowed: true, Patch: []byte(`[{"op":"add","path":"/data","value":{"last":"` + path + `"}}]`)}
		})
		require.NoError(t, admission.Mutate(parseConfigurations[registrationv1.MutatingWebhookConfiguration](t,
			`{clientConfig: {service: {path: /first}}, reinvocationPolicy: `+policy+`, `+allRequests+`}, {clientConfig: {service: {path: /second}}, `+allRequests+`}`)))
		assert.Equal(t, expected, calls)
		assert.Equal(t, calls[len(calls)-1], jsonvalue.Lookup(admission.Write.New.Content, "data", "last"))
	}
}

func TestConversionMayChangeOnlyLabelsAndAnnotationsInMetadata(t *testing.T) {
	convertTo := func(metadata string) (kind.Object, error) {
		return webhook.Convert(func(string, []byte) ([]byte, error) {
			return []byte(`{"response":{"result":{"status":"Success"},"convertedObjects":[{"apiVersion":"v1","kind":"ConfigMap","metadata":` + metadata + `}]}}`), nil
		}, "/convert", newConfigMap(), builtin.Kinds()[0])
	}
	converted, err := convertTo(`{"name":"a","labels":{"k":"v"},"finalizers":["f"]}`)
	require.NoError(t, err)
	assert.Equal(t, map[string]any{"name": "a", "labels": map[string]any{"k": "v"}}, converted.Meta())
	_, err = convertTo(`{"name":"b"}`)
	require.ErrorContains(t, err, "changed metadata.name")
}
