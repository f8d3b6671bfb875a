package fidelity

import (
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/levelcheck/levelcheck/models/apiserver"
)

// handleReview implements the webhooks of the kind Hook. The object's spec.behavior selects the response.
func handleReview(path string, body []byte) ([]byte, error) {
	if path == "/convert" {
		return convertHooks(decodeJSON(body)), nil
	}
	var review admissionv1.AdmissionReview
	if err := json.Unmarshal(body, &review); err != nil {
		return nil, err
	}
	r := review.Request
	raw := r.Object.Raw
	if r.Operation == admissionv1.Delete {
		raw = r.OldObject.Raw
	}
	spec, _ := decodeJSON(raw)["spec"].(object)
	// Responses include a summary of the request, so that the two servers' reviews are compared.
	requestSummary := fmt.Sprint(r.Operation, r.Kind, r.RequestKind, r.Resource, r.SubResource, *r.DryRun, r.OldObject.Raw != nil, spec)
	response := &admissionv1.AdmissionResponse{UID: r.UID, Allowed: true}
	patch := func(field string) {
		response.PatchType, response.Patch = new(admissionv1.PatchTypeJSONPatch), encodeJSON([]object{{"op": "add", "path": "/spec/" + field, "value": string(r.Operation)}})
	}
	switch behavior, mutating := spec["behavior"], path == "/mutate"; {
	case mutating && behavior == "fail":
		return nil, errors.New("spec.behavior is fail")
	case mutating && behavior == "addUnknown":
		patch("unknown")
	case mutating && spec != nil && spec["stamp"] == nil:
		patch("stamp")
	case behavior == "warn":
		response.Warnings = []string{path + " " + requestSummary}
	case !mutating && behavior == "deny", behavior == "denyDelete" && r.Operation == admissionv1.Delete:
		response.Allowed, response.Result = false, &metav1.Status{Code: http.StatusForbidden, Message: requestSummary}
	}
	return encodeJSON(admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: response}), nil
}

func convertHooks(review object) []byte {
	request := review["request"].(object)
	from, to := "size", "count"
	if request["desiredAPIVersion"] == "fidelity.test/v1" {
		from, to = to, from
	}
	for _, item := range request["objects"].([]any) {
		o := item.(object)
		o["apiVersion"] = request["desiredAPIVersion"]
		if n, found, _ := unstructured.NestedFieldNoCopy(o, "spec", from); found {
			o["spec"].(object)[to] = n
			unstructured.RemoveNestedField(o, "spec", from)
		}
	}
	review["response"] = object{"uid": request["uid"], "convertedObjects": request["objects"], "result": object{"status": metav1.StatusSuccess}}
	return encodeJSON(review)
}

// serveWebhooks serves handleReview on loopback. It returns options that give the model the same webhooks, and
// the client config of the conversion webhook.
func serveWebhooks(t *testing.T) (apiserver.Options, registrationv1.WebhookClientConfig) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := handleReview(r.URL.Path, must(io.ReadAll(r.Body)))
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(body)
	}))
	t.Cleanup(server.Close)
	newClientConfig := func(path string) registrationv1.WebhookClientConfig {
		return registrationv1.WebhookClientConfig{URL: new(server.URL + path), CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})}
	}
	rules := func(version string, resources []string, operations ...registrationv1.OperationType) []registrationv1.RuleWithOperations {
		return []registrationv1.RuleWithOperations{{Operations: operations, Rule: registrationv1.Rule{APIGroups: []string{"fidelity.test"}, APIVersions: []string{version}, Resources: resources}}}
	}
	name, none, reviews := metav1.ObjectMeta{Name: "hooks"}, new(registrationv1.SideEffectClassNone), []string{"v1"}
	return apiserver.Options{
		Webhooks: handleReview,
		Mutating: []registrationv1.MutatingWebhookConfiguration{{ObjectMeta: name, Webhooks: []registrationv1.MutatingWebhook{{
			Name: "mutate.fidelity.test", ClientConfig: newClientConfig("/mutate"), SideEffects: none, AdmissionReviewVersions: reviews,
			Rules:          rules("v1", []string{"hooks"}, registrationv1.Create, registrationv1.Update),
			ObjectSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "other", Operator: metav1.LabelSelectorOpDoesNotExist}}},
		}}}},
		Validating: []registrationv1.ValidatingWebhookConfiguration{{ObjectMeta: name, Webhooks: []registrationv1.ValidatingWebhook{{
			Name: "validate.fidelity.test", ClientConfig: newClientConfig("/validate"), SideEffects: none, AdmissionReviewVersions: reviews,
			Rules:           rules("v2", []string{"hooks", "hooks/status"}, registrationv1.OperationAll),
			MatchConditions: []registrationv1.MatchCondition{{Name: "named", Expression: `object == null || !has(object.metadata.annotations)`}},
		}}}},
	}, newClientConfig("/convert")
}
