package builtin

import (
	"context"
	"crypto/sha256"
	"slices"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
)

type definition = apiextensionsv1.CustomResourceDefinition

var crdHooks = hooks[definition]{
	generationPaths: specPaths, setDefaults: apiextensionsv1.SetObjectDefaults_CustomResourceDefinition, validate: validateCRD, alwaysValidates: true,
	prepare: func(w *kind.Write, crd, _ *definition) (bool, error) {
		if w.Subresource == "" {
			recordStoredVersion(crd)
		}
		return true, nil
	},
}

func recordStoredVersion(crd *definition) {
	for _, v := range crd.Spec.Versions {
		if v.Storage && !slices.Contains(crd.Status.StoredVersions, v.Name) {
			crd.Status.StoredVersions = append(slices.Clip(crd.Status.StoredVersions), v.Name)
		}
	}
}

// validCRDDigests caches the digests of valid CRDs. Validation compiles CEL rules, and an operator that
// installs its CRDs repeats that in every run.
var validCRDDigests sync.Map

func validateCRD(v *validator, crd, old *definition) {
	if old != nil && old.Spec.Scope != crd.Spec.Scope {
		v.validateImmutable(specPath.Child("scope"), crd.Spec.Scope, old.Spec.Scope)
	}
	if old != nil && old.Spec.Names.Kind != crd.Spec.Names.Kind {
		v.validateImmutable(specPath.Child("names", "kind"), crd.Spec.Names.Kind, old.Spec.Names.Kind)
	}
	o := v.write.New
	digest := sha256.Sum256(jsonvalue.Encode([]any{o.Name(), o.Meta()["annotations"], o.Content["spec"], jsonvalue.Lookup(o.Content, "status", "storedVersions")}))
	if _, ok := validCRDDigests.Load(digest); ok {
		return
	}
	var internal apiextensions.CustomResourceDefinition
	if err := apiextensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(crd.DeepCopy(), &internal, nil); err != nil {
		v.addErrors(field.InternalError(specPath, err))
		return
	}
	internal.ObjectMeta = metav1.ObjectMeta{Name: o.Name(), Annotations: o.Unstructured().GetAnnotations()}
	if v.addErrors(validation.ValidateCustomResourceDefinition(context.Background(), &internal)...); len(v.errs) == 0 {
		validCRDDigests.Store(digest, true)
	}
}

// NewEstablishedCRD returns crd as it is stored once its kind is served.
func NewEstablishedCRD(k *kind.Kind, crd *definition) kind.Object {
	crd = crd.DeepCopy()
	crd.Status = apiextensionsv1.CustomResourceDefinitionStatus{}
	apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(crd)
	o := EstablishCRD(k, kind.Object{Typed: crd, Content: map[string]any{"metadata": map[string]any{"name": crd.Name, "generation": int64(1)}}})
	o.Unstructured().SetLabels(crd.Labels)
	o.Unstructured().SetAnnotations(crd.Annotations)
	return o
}

// EstablishCRD returns a copy of o with the NamesAccepted and Established conditions.
func EstablishCRD(k *kind.Kind, o kind.Object) kind.Object {
	return editCopy(k, o, func(crd *definition) {
		crd.Status.AcceptedNames = crd.Spec.Names
		recordStoredVersion(crd)
		setTrueCondition(crd, apiextensionsv1.NamesAccepted, "NoConflicts", "no conflicts found")
		setTrueCondition(crd, apiextensionsv1.Established, "InitialNamesAccepted", "the initial names have been accepted")
	})
}

func terminateCRD(k *kind.Kind, o kind.Object) kind.Object {
	o = editCopy(k, o, func(crd *definition) {
		setTrueCondition(crd, apiextensionsv1.Terminating, "InstanceDeletionPending", "CustomResourceDefinition marked for deletion; CustomResource deletion will begin soon")
	})
	addFinalizer(o, apiextensionsv1.CustomResourceCleanupFinalizer)
	return o
}

func setTrueCondition(crd *definition, t apiextensionsv1.CustomResourceDefinitionConditionType, reason, message string) {
	crd.Status.Conditions = slices.Clone(crd.Status.Conditions)
	apihelpers.SetCRDCondition(crd, apiextensionsv1.CustomResourceDefinitionCondition{Type: t, Status: apiextensionsv1.ConditionTrue, Reason: reason, Message: message})
}
