package harness_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/conversion"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	v1 "github.com/levelcheck/levelcheck/controllers_under_test/api/v1"
	"github.com/levelcheck/levelcheck/harness"
)

// writeWebhookManifests writes the manifests that controller-gen would generate for Widget.
func writeWebhookManifests(t *testing.T) []string {
	t.Helper()
	const manifest = `---
apiVersion: admissionregistration.k8s.io/v1
kind: %singWebhookConfiguration
metadata: {name: widgets}
webhooks:
- name: widgets.example.com
  admissionReviewVersions: [v1]
  clientConfig: {service: {name: webhook-service, namespace: system, path: /%se-corpus-levelcheck-test-v1-widget}}
  failurePolicy: Fail
  sideEffects: None
  rules: [{apiGroups: [corpus.levelcheck.test], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [widgets]}]
`
	return writeTempFile(t, "manifests.yaml", fmt.Sprintf(manifest+manifest, "Mutat", "mutat", "Validat", "validat"))
}

// policyWebhook defaults a label and forbids a color. It reads both values from a Secret through the manager's
// cache.
type policyWebhook struct{ client.Reader }

func (p policyWebhook) read(ctx context.Context, key string) (string, error) {
	var secret corev1.Secret
	err := p.Get(ctx, client.ObjectKey{Namespace: "default", Name: "policy"}, &secret)
	return string(secret.Data[key]), err
}

func (p policyWebhook) Default(ctx context.Context, w *v1.Widget) error {
	team, err := p.read(ctx, "team")
	metav1.SetMetaDataLabel(&w.ObjectMeta, "team", team)
	return err
}

func (p policyWebhook) ValidateCreate(ctx context.Context, w *v1.Widget) (admission.Warnings, error) {
	forbidden, err := p.read(ctx, "forbidden")
	if w.Spec.Color == forbidden {
		err = errors.New("forbidden color " + forbidden)
	}
	return nil, err
}

func (p policyWebhook) ValidateUpdate(ctx context.Context, _, w *v1.Widget) (admission.Warnings, error) {
	return p.ValidateCreate(ctx, w)
}

func (policyWebhook) ValidateDelete(context.Context, *v1.Widget) (admission.Warnings, error) {
	return nil, nil
}

func newPolicyConfig(t *testing.T, forbidden string) harness.Config {
	t.Helper()
	c := newWidgetConfig(func(mgr ctrl.Manager) error {
		p := policyWebhook{mgr.GetClient()}
		return errors.Join(ctrl.NewWebhookManagedBy(mgr, &v1.Widget{}).WithDefaulter(p).WithValidator(p).Complete(), setUpWidgets(mgr))
	})
	c.Webhooks = writeWebhookManifests(t)
	c.Objects = []client.Object{&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "policy"}, StringData: map[string]string{"team": "paint", "forbidden": forbidden}}}
	return c
}

func TestAdmissionWebhooks(t *testing.T) {
	t.Parallel()
	checkAdmitted := newWidgetCheck(func(_ context.Context, _ client.Reader, w *v1.Widget) error {
		if w.Labels["team"] != "paint" || w.Spec.Color == "blue" {
			return fmt.Errorf("a %s Widget of team %q was stored", w.Spec.Color, w.Labels["team"])
		}
		return nil
	})
	t.Run("default and validate every write", func(t *testing.T) {
		c := newPolicyConfig(t, "blue")
		c.Goal, c.Invariants = checkAllObserved, append(c.Invariants, checkAdmitted)
		checkFewSchedules(t, c)
	})
	t.Run("the workload generates the value that the other case forbids", func(t *testing.T) {
		c := newPolicyConfig(t, "pink")
		c.Invariants = append(c.Invariants, checkAdmitted)
		assert.Contains(t, findFirstFinding(t, c).Message, `a blue Widget of team "((secret default/policy/team))"`)
	})
}

// Lamp is a kind whose state is a string in v1 and a boolean in v2.
type (
	lampV1 struct {
		metav1.TypeMeta   `json:",inline"`
		metav1.ObjectMeta `json:"metadata,omitempty"`
		Spec              struct {
			State string `json:"state"`
		} `json:"spec"`
	}
	lampV2 struct {
		metav1.TypeMeta   `json:",inline"`
		metav1.ObjectMeta `json:"metadata,omitempty"`
		Spec              struct {
			Lit bool `json:"lit"`
		} `json:"spec"`
	}
	lampList struct {
		metav1.TypeMeta `json:",inline"`
		metav1.ListMeta `json:"metadata,omitempty"`
		Items           []lampV2 `json:"items"`
	}
)

func (l *lampV1) DeepCopyObject() runtime.Object {
	return &lampV1{TypeMeta: l.TypeMeta, ObjectMeta: *l.DeepCopy(), Spec: l.Spec}
}

func (l *lampV2) DeepCopyObject() runtime.Object {
	return &lampV2{TypeMeta: l.TypeMeta, ObjectMeta: *l.DeepCopy(), Spec: l.Spec}
}

func (l *lampList) DeepCopyObject() runtime.Object {
	list := &lampList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy()}
	for _, item := range l.Items {
		list.Items = append(list.Items, *item.DeepCopyObject().(*lampV2))
	}
	return list
}

func (*lampV2) Hub() {}

func (l *lampV1) ConvertTo(hub conversion.Hub) error {
	to := hub.(*lampV2)
	to.ObjectMeta, to.Spec.Lit = l.ObjectMeta, l.Spec.State == "bright"
	return nil
}

func (l *lampV1) ConvertFrom(hub conversion.Hub) error {
	from := hub.(*lampV2)
	l.ObjectMeta, l.Spec.State = from.ObjectMeta, map[bool]string{true: "bright", false: "dark"}[from.Spec.Lit]
	return nil
}

// lampCRD has no conversion stanza, like a CRD that kustomize has not yet patched.
const lampCRD = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: lamps.example.com}
spec:
  group: example.com
  names: {kind: Lamp, plural: lamps}
  scope: Namespaced
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, required: [state], properties: {state: {type: string, enum: [bright, dark]}}}}}}}
  - {name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {lit: {type: boolean}}}}}}}
`

// newLampConfig returns a test in which the user writes v1. The operator reads v2, and copies spec.lit to an annotation.
func newLampConfig(t *testing.T, crd string) harness.Config {
	first, second := schema.GroupVersion{Group: "example.com", Version: "v1"}, schema.GroupVersion{Group: "example.com", Version: "v2"}
	scheme := v1.NewScheme()
	scheme.AddKnownTypeWithName(first.WithKind("Lamp"), &lampV1{})
	scheme.AddKnownTypeWithName(second.WithKind("Lamp"), &lampV2{})
	scheme.AddKnownTypeWithName(second.WithKind("LampList"), &lampList{})
	metav1.AddToGroupVersion(scheme, first)
	metav1.AddToGroupVersion(scheme, second)

	return harness.Config{
		Scheme:  scheme,
		CRDs:    writeTempFile(t, "crd.yaml", crd),
		Samples: writeTempFile(t, "lamp.yaml", "apiVersion: example.com/v1\nkind: Lamp\nmetadata: {name: a}\nspec: {state: bright}"),
		Setup: func(mgr ctrl.Manager) error {
			return errors.Join(ctrl.NewWebhookManagedBy(mgr, &lampV2{}).Complete(), ctrl.NewControllerManagedBy(mgr).For(&lampV2{}).Complete(lampReconciler{mgr.GetClient()}))
		},
		Goal: func(ctx context.Context, r client.Reader) error {
			var lamp lampV1
			err := r.Get(ctx, client.ObjectKey{Namespace: "default", Name: "a"}, &lamp)
			if err == nil && lamp.Annotations["lit"] != fmt.Sprint(lamp.Spec.State == "bright") {
				return fmt.Errorf("the lamp is %s, and the operator saw lit=%s", lamp.Spec.State, lamp.Annotations["lit"])
			}
			return client.IgnoreNotFound(err)
		},
	}
}

func TestConversionWebhook(t *testing.T) {
	t.Parallel()
	checkFewSchedules(t, newLampConfig(t, lampCRD))
}

type lampReconciler struct{ client.Client }

func (r lampReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	var lamp lampV2
	err := r.Get(ctx, req.NamespacedName, &lamp)
	if lit := fmt.Sprint(lamp.Spec.Lit); err == nil && lamp.Annotations["lit"] != lit {
		metav1.SetMetaDataAnnotation(&lamp.ObjectMeta, "lit", lit)
		err = r.Update(ctx, &lamp)
	}
	return ctrl.Result{}, client.IgnoreNotFound(err)
}
