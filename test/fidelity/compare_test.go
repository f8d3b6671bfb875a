package fidelity

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/levelcheck/levelcheck/models/api"
)

// docs/api-server.md lists every difference that this file masks.

var (
	// These values differ between servers, so only their equality relation is compared.
	serverAssignedValue = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|"resourceVersion":"\d+"|generated-\w{5}`)
	// These are allocated randomly, and may be reused.
	allocatedIP   = regexp.MustCompile(`"10\.0\.([1-9]\d*\.\d+|0\.0)"`)
	allocatedPort = regexp.MustCompile(`([nN]odePort"):(30(08[6-9]|09\d|[1-9]\d\d)|3[12]\d{3}|30000)`)
	// kube-apiserver omits this annotation from a DaemonSet's PartialObjectMetadata.
	templateGeneration = regexp.MustCompile(`"annotations":\{"deprecated.daemonset.template.generation":"\d+"\},|"deprecated.daemonset.template.generation":"\d+",`)
)

// canonicalize returns o with the server-specific values replaced.
func (s *serverClient) canonicalize(o object) object {
	if meta, ok := o["metadata"].(object); ok && strings.HasSuffix(fmt.Sprint(o["kind"]), "List") {
		delete(meta, "resourceVersion")
		meta["continue"] = meta["continue"] != nil && meta["continue"] != ""
	}
	text := serverAssignedValue.ReplaceAllFunc(encodeJSON(o), func(value []byte) []byte {
		if s.aliases[string(value)] == 0 {
			s.aliases[string(value)] = len(s.aliases) + 1
		}
		if value[0] == '"' {
			return fmt.Appendf(nil, `"resourceVersion":"#%d"`, s.aliases[string(value)])
		}
		return fmt.Appendf(nil, "#%d", s.aliases[string(value)])
	})
	// The response to an update that deletes its object is the request's object, not the stored form.
	text = bytes.ReplaceAll(text, []byte(`"rules":[]`), []byte(`"rules":null`))
	if bytes.Contains(text, []byte("PartialObjectMetadata")) {
		text = templateGeneration.ReplaceAll(text, nil)
	}
	return decodeJSON(allocatedPort.ReplaceAll(allocatedIP.ReplaceAll(text, []byte(`"allocated"`)), []byte(`$1:"allocated"`)))
}

// responseSummary holds the parts of a response that are compared.
type responseSummary struct {
	Code     int
	Body     object
	Reason   metav1.StatusReason
	Message  string
	Causes   []string
	Warnings []string
}

func (s *serverClient) summarizeResponse(r api.Response, custom bool) responseSummary {
	a := responseSummary{Code: r.Code}
	if r.OK() {
		for _, warning := range r.Header.Values("Warning") {
			if text, _, _ := strings.Cut(warning, " contains duplicate entries"); custom || strings.Contains(warning, "unknown field") {
				a.Warnings = append(a.Warnings, text)
			}
		}
		slices.Sort(a.Warnings)
		if len(r.Body) > 0 {
			a.Body = s.canonicalize(decodeJSON(r.Body))
		}
		return a
	}
	var status metav1.Status
	if err := json.Unmarshal(r.Body, &status); err != nil {
		return a
	}
	a.Reason = status.Reason
	if r.Code == http.StatusNotFound || r.Code == http.StatusGone || status.Reason == metav1.StatusReasonAlreadyExists || strings.HasPrefix(status.Message, "admission webhook") {
		a.Message = status.Message
	}
	if status.Details != nil && r.Code != http.StatusInternalServerError {
		for _, cause := range status.Details.Causes {
			a.Causes = append(a.Causes, string(cause.Type)+" "+cause.Field)
		}
	}
	slices.Sort(a.Causes)
	a.Causes = slices.Compact(a.Causes)
	return a
}

// isKnownDifference reports whether actual and model differ in a documented way. before is the model's
// response to a GET before the request.
func isKnownDifference(r api.Request, before, actual, model api.Response) bool {
	bodyContains := func(text string) bool { return bytes.Contains(actual.Body, []byte(text)) }
	switch {
	case actual.Code == statusHandlerPanicked:
		// 1.34 panics on some Service updates that need an address of an unconfigured IP family.
		return strings.Contains(r.Path, "/services/")
	case len(model.Changes) == 1 && changesOnlyResourceVersion(model.Changes[0]):
		// Whether kube-apiserver commits such a write depends on whether its watch cache is stale.
		return actual.Code == model.Code
	case countWebhookWarnings(actual) > countWebhookWarnings(model) && r.Method != http.MethodPost:
		// With a stale watch cache, kube-apiserver first calls the webhooks with the cached object.
		return actual.Code == model.Code
	case r.ContentType == string(types.ApplyYAMLPatchType):
		// If an apply removes the last field of an object or the last item of a list, 1.34 leaves null.
		return bodyContains(`must be of type object: \"null\"`) || bodyContains(`must be of type array: \"null\"`) || bodyContains("failed to convert pruned object") ||
			before.OK() && model.OK() && actual.OK() && (hasEmptiedContainer(decodeJSON(before.Body), decodeJSON(model.Body)) || hasEmptiedContainer(decodeJSON(before.Body), decodeJSON(actual.Body)))
	case r.Method == http.MethodDelete && bytes.Contains(r.Body, []byte("dryRun")):
		// A dry run that would remove the last finalizer returns an empty object.
		return actual.OK() && !bodyContains(`"uid"`) && !bodyContains(`"items"`)
	}
	return false
}

func countWebhookWarnings(r api.Response) int {
	return strings.Count(strings.Join(r.Header.Values("Warning"), ""), `- "/`)
}

func changesOnlyResourceVersion(c api.Change) bool {
	if c.Before == nil || c.After == nil {
		return false
	}
	after := c.After.DeepCopy()
	after.SetResourceVersion(c.Before.GetResourceVersion())
	return bytes.Equal(encodeJSON(c.Before), encodeJSON(after))
}

// hasEmptiedContainer reports whether an object or list is non-empty in before and empty in after.
func hasEmptiedContainer(before, after any) bool {
	switch before := before.(type) {
	case []any:
		items, _ := after.([]any)
		for i := range min(len(before), len(items)) {
			if hasEmptiedContainer(before[i], items[i]) {
				return true
			}
		}
		return len(before) > 0 && len(items) == 0
	case object:
		fields, _ := after.(object)
		for name, value := range before {
			if name != "managedFields" && hasEmptiedContainer(value, fields[name]) {
				return true
			}
		}
		return len(before) > 0 && len(fields) == 0
	}
	return false
}

// rejectsNonMetadataField reports whether r is a 422 with a cause outside metadata.
func rejectsNonMetadataField(r api.Response) bool {
	return r.Code == http.StatusUnprocessableEntity && slices.ContainsFunc(new(serverClient).summarizeResponse(r, false).Causes, func(cause string) bool {
		return !strings.Contains(cause, " metadata.") && !strings.HasSuffix(cause, " fieldValidation") && !strings.HasSuffix(cause, " fieldManager")
	})
}

// hidesTrafficPolicy detects an ExternalName Service that had or was sent an internalTrafficPolicy.
// kube-apiserver stores the field, and returns it only from the status subresource.
func hidesTrafficPolicy(r api.Request, before, model api.Response) bool {
	return r.Method != http.MethodGet && r.Method != http.MethodDelete && model.OK() && bytes.Contains(model.Body, []byte(`"type":"ExternalName"`)) &&
		bytes.Contains(slices.Concat(r.Body, before.Body, model.Body), []byte("internalTrafficPolicy"))
}

// diffResponses returns "" if the responses match. For an invalid object of a built-in kind, the model may
// return a subset of the causes.
func diffResponses(actual, model responseSummary, custom bool) string {
	if !custom && actual.Reason == metav1.StatusReasonInvalid && slices.ContainsFunc(model.Causes, func(cause string) bool { return slices.Contains(actual.Causes, cause) }) {
		model.Causes = actual.Causes
	}
	if string(encodeJSON(actual)) == string(encodeJSON(model)) {
		return ""
	}
	return cmp.Diff(actual, model)
}
