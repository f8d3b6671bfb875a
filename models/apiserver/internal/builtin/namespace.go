package builtin

import (
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
)

var namespaceHooks = hooks[corev1.Namespace]{
	validateName: apivalidation.ValidateNamespaceName, alwaysValidates: true,
	setDefaults: func(n *corev1.Namespace) {
		defaultIfZero(&n.Status.Phase, corev1.NamespaceActive)
		if n.Name != "" {
			metav1.SetMetaDataLabel(&n.ObjectMeta, corev1.LabelMetadataName, n.Name)
		}
	},
	prepare: func(w *kind.Write, n, old *corev1.Namespace) (bool, error) {
		jsonvalue.Set(w.New.Meta(), w.New.Name(), "labels", corev1.LabelMetadataName)
		switch {
		case old == nil:
			n.Status.Phase = corev1.NamespaceActive
			if !slices.Contains(n.Spec.Finalizers, corev1.FinalizerKubernetes) {
				n.Spec.Finalizers = append(n.Spec.Finalizers, corev1.FinalizerKubernetes)
			}
		case w.Subresource == "":
			n.Spec = old.Spec
		}
		return true, nil
	},
	validateStatus: func(v *validator, n, _ *corev1.Namespace) {
		expected := corev1.NamespaceActive
		if v.write.New.IsTerminating() {
			expected = corev1.NamespaceTerminating
		}
		v.rejectIf(n.Status.Phase != expected, statusPath.Child("Phase"), n.Status.Phase, "must be 'Terminating' with a `deletionTimestamp`, and 'Active' without")
	},
}

// InitialNamespaces returns the namespaces of a new cluster.
var InitialNamespaces = sync.OnceValue(func() (objects []kind.Object) {
	k := Kinds()[slices.IndexFunc(Kinds(), func(k *kind.Kind) bool { return k.Kind == "Namespace" })]
	for _, name := range []string{metav1.NamespaceSystem, metav1.NamespacePublic, corev1.NamespaceNodeLease, metav1.NamespaceDefault} {
		objects = append(objects, k.Strategy.(*strategy[corev1.Namespace]).toObject(&corev1.Namespace{
			Spec:   corev1.NamespaceSpec{Finalizers: []corev1.FinalizerName{corev1.FinalizerKubernetes}},
			Status: corev1.NamespaceStatus{Phase: corev1.NamespaceActive},
		}, map[string]any{"name": name, "labels": map[string]any{corev1.LabelMetadataName: name}}))
	}
	return objects
})

// StartTermination marks a Namespace or CRD as terminating, so that its contents are deleted first. It returns
// false for other kinds, and if o is already terminating.
func StartTermination(k *kind.Kind, o kind.Object) (kind.Object, bool) {
	if o.IsTerminating() {
		return o, false
	}
	switch o.Typed.(type) {
	case *corev1.Namespace:
		o = editCopy(k, o, func(n *corev1.Namespace) { n.Status.Phase = corev1.NamespaceTerminating })
	case *apiextensionsv1.CustomResourceDefinition:
		o = terminateCRD(k, o)
	default:
		return o, false
	}
	o.SetMeta("deletionTimestamp", kind.FormatTimestamp(time.Now()))
	return o, true
}
