// Package webhook calls admission and conversion webhooks as kube-apiserver does.
package webhook

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	webhookerrors "k8s.io/apiserver/pkg/admission/plugin/webhook/errors"
	"k8s.io/utils/ptr"

	"github.com/levelcheck/levelcheck/internal/hookpath"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
)

// reviewUID matches a response to its review. Calls are synchronous, so a constant suffices.
const reviewUID = "00000000-0000-4000-8000-000000000000"

// Admission is one request on which admission webhooks are called.
type Admission struct {
	Send    api.Webhooks
	Convert func(o kind.Object, from, to *kind.Kind) (kind.Object, error)
	Warn    func(string)

	Operation admissionv1.Operation
	// Kind is the requested resource, and BodyKind is the kind of the objects in Write.
	Kind, BodyKind               *kind.Kind
	Write                        *kind.Write
	Namespace, Name, Subresource string
	NamespaceObject              kind.Object
	Options                      runtime.Object
	DryRun                       bool
}

// Mutate calls each matching webhook, and applies its patch to a.Write.New.
func (a *Admission) Mutate(configurations []registrationv1.MutatingWebhookConfiguration) error {
	hooks := listMutatingWebhooks(configurations)
	// A webhook with reinvocationPolicy IfNeeded is called again if a later one changed the object.
	lastOutputs := make([]map[string]any, len(hooks))
	for round := range 2 {
		for i, h := range hooks {
			if round > 0 && (lastOutputs[i] == nil || jsonvalue.Equal(lastOutputs[i], a.Write.New.Content)) {
				continue
			}
			called, err := a.callWebhook(h, true)
			if err != nil {
				return err
			}
			if called && h.allowsReinvocation {
				lastOutputs[i] = a.Write.New.Content
			}
		}
	}
	return nil
}

// Validate calls every matching webhook, and returns the first error.
func (a *Admission) Validate(configurations []registrationv1.ValidatingWebhookConfiguration) (firstErr error) {
	for _, h := range listValidatingWebhooks(configurations) {
		if _, err := a.callWebhook(h, false); firstErr == nil {
			firstErr = err
		}
	}
	return firstErr
}

func (a *Admission) callWebhook(h webhookConfig, mutating bool) (called bool, err error) {
	k, err := a.matchWebhook(h)
	if k == nil || err != nil {
		return false, err
	}
	bodyKind := a.BodyKind
	if bodyKind == a.Kind {
		bodyKind = k
	}
	request, sent, err := a.buildRequest(k, bodyKind)
	if err != nil {
		return false, apierrors.NewInternalError(err)
	}
	ignoresFailure := ptr.Deref(h.FailurePolicy, registrationv1.Fail) == registrationv1.Ignore
	switch matches, err := evaluateMatchConditions(h.MatchConditions, request); {
	case errors.As(err, new(kind.UnsupportedError)):
		return false, err
	case err != nil && !ignoresFailure:
		return false, apierrors.NewForbidden(a.Kind.GroupResource(), a.Name, err)
	case !matches:
		return false, nil
	}
	response, err := a.sendReview(h, request)
	if err != nil {
		if ignoresFailure {
			return true, nil
		}
		return true, apierrors.NewInternalError(fmt.Errorf("failed calling webhook %q: %w", h.Name, err))
	}
	for _, text := range response.Warnings {
		a.Warn(text)
	}
	if !response.Allowed {
		return true, webhookerrors.ToStatusErr(h.Name, response.Result)
	}
	if mutating && len(response.Patch) > 0 {
		if err := a.applyPatch(bodyKind, sent, response.Patch); err != nil {
			return true, apierrors.NewInternalError(fmt.Errorf("applying the patch of webhook %q: %w", h.Name, err))
		}
	}
	return true, nil
}

// buildRequest returns the AdmissionRequest for a webhook that matched the API version k.
func (a *Admission) buildRequest(k, bodyKind *kind.Kind) (r *admissionv1.AdmissionRequest, sent kind.Object, err error) {
	a.Options.GetObjectKind().SetGroupVersionKind(metav1.SchemeGroupVersion.WithKind(reflect.TypeOf(a.Options).Elem().Name()))
	r = &admissionv1.AdmissionRequest{
		UID: reviewUID, Operation: a.Operation, Name: a.Name, Namespace: a.Namespace, DryRun: &a.DryRun,
		Kind:            metav1.GroupVersionKind(bodyKind.GroupVersionKind),
		RequestKind:     ptr.To(metav1.GroupVersionKind(a.BodyKind.GroupVersionKind)),
		Resource:        metav1.GroupVersionResource(k.GroupVersion().WithResource(k.Plural)),
		RequestResource: ptr.To(metav1.GroupVersionResource(a.Kind.GroupVersion().WithResource(a.Kind.Plural))),
		SubResource:     a.Subresource, RequestSubResource: a.Subresource,
		UserInfo: kind.Caller,
		Options:  runtime.RawExtension{Object: a.Options},
	}
	if a.isNamespace() {
		r.Namespace = a.Name
	}
	if a.Write.New.Exists() {
		if sent, err = a.Convert(a.Write.New, a.BodyKind, bodyKind); err != nil {
			return nil, sent, err
		}
		r.Object.Raw = jsonvalue.Encode(sent.Content)
	}
	if a.Write.Old.Exists() {
		old, err := a.Convert(a.Write.Old, a.BodyKind, bodyKind)
		if err != nil {
			return nil, sent, err
		}
		r.OldObject.Raw = jsonvalue.Encode(old.Content)
	}
	return r, sent, nil
}

func (a *Admission) sendReview(h webhookConfig, request *admissionv1.AdmissionRequest) (*admissionv1.AdmissionResponse, error) {
	body, err := a.Send(hookpath.ResolveAdmission(h.ClientConfig), jsonvalue.Marshal(admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "AdmissionReview"}, Request: request,
	}))
	var review admissionv1.AdmissionReview
	if err == nil {
		err = json.Unmarshal(body, &review)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("failed to call webhook: %w", err)
	case review.Response == nil:
		return nil, errors.New("webhook response was absent")
	case review.Response.UID != request.UID:
		return nil, fmt.Errorf("expected response.uid=%q, got %q", request.UID, review.Response.UID)
	}
	return review.Response, nil
}

func (a *Admission) applyPatch(bodyKind *kind.Kind, sent kind.Object, body []byte) error {
	patch, err := jsonpatch.DecodePatch(body)
	if err != nil || len(patch) == 0 {
		return err
	}
	if !sent.Exists() {
		return errors.New("the patch cannot be applied, because a DELETE request has no object")
	}
	patched, err := patch.Apply(jsonvalue.Encode(sent.Content))
	if err != nil {
		return err
	}
	content, _, err := jsonvalue.ParseObject(patched)
	if err != nil {
		return err
	}
	o, err := bodyKind.Strategy.Default(content)
	if err != nil {
		return err
	}
	a.Write.New, err = a.Convert(o.ShallowCopy(), bodyKind, a.BodyKind)
	return err
}
