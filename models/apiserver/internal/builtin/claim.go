package builtin

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
)

var claimHooks = hooks[corev1.PersistentVolumeClaim]{
	setDefaults: defaultClaim, admit: admitClaim, validate: validateClaim,
	prepare: func(w *kind.Write, claim, old *corev1.PersistentVolumeClaim) (bool, error) {
		// A new claim is stored without status.phase, so the first update is never a no-op.
		w.New.NeedsNormalization = old == nil
		spec := &claim.Spec
		if source := spec.DataSource; source != nil {
			defaultIfNil(&spec.DataSourceRef, corev1.TypedObjectReference{APIGroup: source.APIGroup, Kind: source.Kind, Name: source.Name})
		} else if ref := spec.DataSourceRef; ref != nil {
			spec.DataSource = &corev1.TypedLocalObjectReference{APIGroup: ref.APIGroup, Kind: ref.Kind, Name: ref.Name}
		}
		return true, nil
	},
}

func defaultClaim(claim *corev1.PersistentVolumeClaim) {
	defaultClaimSpec(&claim.Spec)
	defaultIfZero(&claim.Status.Phase, corev1.ClaimPending)
	roundUpQuantities(claim.Status.Capacity)
}

func defaultClaimSpec(spec *corev1.PersistentVolumeClaimSpec) {
	defaultIfNil(&spec.VolumeMode, corev1.PersistentVolumeFilesystem)
	roundUpQuantities(spec.Resources.Limits, spec.Resources.Requests)
}

// admitClaim implements the StorageObjectInUseProtection and DefaultStorageClass admission plugins.
func admitClaim(w *kind.Write, claim, old *corev1.PersistentVolumeClaim) (bool, error) {
	if old != nil {
		return false, nil
	}
	addFinalizer(w.New, "kubernetes.io/pvc-protection")
	if claim.Spec.StorageClassName == nil && jsonvalue.Lookup(w.New.Meta(), "annotations", corev1.BetaStorageClassAnnotation) == nil {
		claim.Spec.StorageClassName = findDefaultClass(w.Cluster.List(storagev1.Resource("storageclasses")),
			"storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class")
	}
	return true, nil
}

func addFinalizer(o kind.Object, name string) {
	if finalizers := jsonvalue.Get[[]any](o.Meta(), "finalizers"); !slices.Contains(finalizers, any(name)) {
		o.SetMeta("finalizers", append(slices.Clip(finalizers), name))
	}
}

// findDefaultClass returns the name of the newest of classes that has one of annotations set to "true", or nil.
func findDefaultClass(classes []kind.Object, annotations ...string) (name *string) {
	newest := ""
	for _, class := range classes {
		isTrue := func(annotation string) bool {
			return jsonvalue.Lookup(class.Meta(), "annotations", annotation) == "true"
		}
		if created := class.MetaString("creationTimestamp"); slices.ContainsFunc(annotations, isTrue) && created > newest {
			name, newest = new(class.Name()), created
		}
	}
	return name
}

func (v *validator) validateClaimSpec(path *field.Path, spec *corev1.PersistentVolumeClaimSpec) {
	v.requireField(len(spec.AccessModes) > 0, path.Child("accessModes"))
	for _, mode := range spec.AccessModes {
		validateEnum(v, path.Child("accessModes"), mode, corev1.ReadOnlyMany, corev1.ReadWriteMany, corev1.ReadWriteOnce, corev1.ReadWriteOncePod)
	}
	sizePath := path.Child("resources").Key(string(corev1.ResourceStorage))
	if size, ok := spec.Resources.Requests[corev1.ResourceStorage]; v.requireField(ok, sizePath) {
		v.rejectIf(size.Sign() <= 0, sizePath, size.String(), "must be greater than zero")
	}
	v.validateOptionalName(path.Child("storageClassName"), ptr.Deref(spec.StorageClassName, ""), validation.IsDNS1123Subdomain)
	validateEnum(v, path.Child("volumeMode"), *spec.VolumeMode, corev1.PersistentVolumeBlock, corev1.PersistentVolumeFilesystem)
}

func validateClaim(v *validator, claim, old *corev1.PersistentVolumeClaim) {
	v.validateClaimSpec(specPath, &claim.Spec)
	if old == nil {
		return
	}
	spec, oldValue := claim.Spec, old.Spec
	defaultIfZero(&oldValue.VolumeName, spec.VolumeName)
	defaultIfZero(&oldValue.StorageClassName, spec.StorageClassName)
	size, oldSize := spec.Resources.Requests.Storage(), oldValue.Resources.Requests.Storage()
	if old.Status.Phase == corev1.ClaimBound {
		spec.Resources.Requests, spec.VolumeAttributesClassName = oldValue.Resources.Requests, oldValue.VolumeAttributesClassName
	}
	v.forbidIf(!isEqual(spec, oldValue), specPath, "spec is immutable after creation except resources.requests and volumeAttributesClassName for bound claims")
	v.forbidIf(size.Cmp(*oldSize) < 0 && size.Cmp(*old.Status.Capacity.Storage()) <= 0, specPath.Child("resources", "requests", "storage"), "field can not be less than status.capacity")
	if len(v.errs) == 0 && size.Cmp(*oldSize) > 0 {
		class := getTyped[storagev1.StorageClass](v.write.Cluster.Get(storagev1.Resource("storageclasses"), "", ptr.Deref(old.Spec.StorageClassName, "")))
		if class == nil || !ptr.Deref(class.AllowVolumeExpansion, false) {
			v.write.ForbiddenReason = "only dynamically provisioned pvc can be resized and the storageclass that provisions the pvc must support resize"
		}
	}
}
