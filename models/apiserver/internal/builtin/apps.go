package builtin

import (
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/internal/kubeversion"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
)

var selectorPath, templatePath = specPath.Child("selector"), specPath.Child("template")

func (v *validator) validateSelectorAndTemplate(s *metav1.LabelSelector, t *corev1.PodTemplateSpec) {
	if v.requireField(s != nil, selectorPath) {
		v.validateSelector(selectorPath, s)
	}
	selector, err := metav1.LabelSelectorAsSelector(s)
	if err != nil {
		return
	}
	v.rejectIf(!selector.Matches(labels.Set(t.Labels)), templatePath.Child("metadata", "labels"), t.Labels, "`selector` does not match template `labels`")
	v.validatePodTemplate(templatePath, t)
}

// validateWorkload holds the rules common to Deployment, ReplicaSet, StatefulSet and DaemonSet.
func (v *validator) validateWorkload(s *metav1.LabelSelector, t *corev1.PodTemplateSpec) {
	v.validateSelectorAndTemplate(s, t)
	v.rejectIf(s != nil && len(s.MatchLabels)+len(s.MatchExpressions) == 0, selectorPath, s, "empty selector is invalid")
	validateEnum(v, templatePath.Child("spec", "restartPolicy"), t.Spec.RestartPolicy, corev1.RestartPolicyAlways)
	v.forbidIf(t.Spec.ActiveDeadlineSeconds != nil, templatePath.Child("spec", "activeDeadlineSeconds"), "activeDeadlineSeconds is not supported here")
}

// validateReplicaCounts checks that each count in a status is between 0 and replicas.
func (v *validator) validateReplicaCounts(replicas int32, ready, available int32, others map[string]*int32) {
	others["replicas"], others["readyReplicas"], others["availableReplicas"] = &replicas, &ready, &available
	v.validateNonNegative(statusPath, others)
	for name, n := range others {
		v.rejectIf(*n > replicas, statusPath.Child(name), *n, "cannot be greater than status.replicas")
	}
	v.rejectIf(available > ready, statusPath.Child("availableReplicas"), available, "cannot be greater than readyReplicas")
}

var deploymentHooks = hooks[appsv1.Deployment]{
	generationPaths: [][]string{{"spec"}, {"metadata", "annotations"}},
	setDefaults: func(d *appsv1.Deployment) {
		s := &d.Spec
		defaultPodSpec(&s.Template.Spec)
		defaultIfNil(&s.Replicas, 1)
		defaultIfNil(&s.RevisionHistoryLimit, 10)
		defaultIfNil(&s.ProgressDeadlineSeconds, 600)
		if defaultIfZero(&s.Strategy.Type, appsv1.RollingUpdateDeploymentStrategyType); s.Strategy.Type == appsv1.RollingUpdateDeploymentStrategyType {
			defaultIfNil(&s.Strategy.RollingUpdate, appsv1.RollingUpdateDeployment{})
			defaultIfNil(&s.Strategy.RollingUpdate.MaxUnavailable, intstr.FromString("25%"))
			defaultIfNil(&s.Strategy.RollingUpdate.MaxSurge, intstr.FromString("25%"))
		}
	},
	validate: func(v *validator, d, old *appsv1.Deployment) {
		s, path := &d.Spec, specPath.Child("strategy", "rollingUpdate")
		v.validateWorkload(s.Selector, &s.Template)
		v.validateNonNegative(specPath, map[string]*int32{"replicas": s.Replicas, "minReadySeconds": &s.MinReadySeconds, "revisionHistoryLimit": s.RevisionHistoryLimit})
		v.rejectIf(*s.ProgressDeadlineSeconds <= s.MinReadySeconds, specPath.Child("progressDeadlineSeconds"), *s.ProgressDeadlineSeconds, "must be greater than minReadySeconds")
		validateEnum(v, specPath.Child("strategy"), s.Strategy.Type, appsv1.RecreateDeploymentStrategyType, appsv1.RollingUpdateDeploymentStrategyType)
		if rolling := s.Strategy.RollingUpdate; s.Strategy.Type == appsv1.RollingUpdateDeploymentStrategyType {
			unavailable, surge := v.validateIntOrPercent(path.Child("maxUnavailable"), rolling.MaxUnavailable, true), v.validateIntOrPercent(path.Child("maxSurge"), rolling.MaxSurge, false)
			v.rejectIf(unavailable == 0 && surge == 0, path.Child("maxUnavailable"), rolling.MaxUnavailable, "may not be 0 when `maxSurge` is 0")
		} else {
			v.forbidIf(rolling != nil && s.Strategy.Type == appsv1.RecreateDeploymentStrategyType, path, "may not be specified when strategy `type` is 'Recreate'")
		}
		if old != nil {
			v.validateImmutable(selectorPath, s.Selector, old.Spec.Selector)
		}
	},
	validateStatus: func(v *validator, d, _ *appsv1.Deployment) {
		s := &d.Status
		v.validateReplicaCounts(s.Replicas, s.ReadyReplicas, s.AvailableReplicas, map[string]*int32{"updatedReplicas": &s.UpdatedReplicas})
	},
}

var replicaSetHooks = hooks[appsv1.ReplicaSet]{
	generationPaths: specPaths,
	setDefaults: func(r *appsv1.ReplicaSet) {
		defaultPodSpec(&r.Spec.Template.Spec)
		defaultIfNil(&r.Spec.Replicas, 1)
	},
	validate: func(v *validator, r, old *appsv1.ReplicaSet) {
		v.validateWorkload(r.Spec.Selector, &r.Spec.Template)
		v.validateNonNegative(specPath, map[string]*int32{"replicas": r.Spec.Replicas, "minReadySeconds": &r.Spec.MinReadySeconds})
		if old != nil {
			v.validateImmutable(selectorPath, r.Spec.Selector, old.Spec.Selector)
		}
	},
	validateStatus: func(v *validator, r, _ *appsv1.ReplicaSet) {
		s := &r.Status
		v.validateReplicaCounts(s.Replicas, s.ReadyReplicas, s.AvailableReplicas, map[string]*int32{"fullyLabeledReplicas": &s.FullyLabeledReplicas})
	},
}

var statefulSetHooks = hooks[appsv1.StatefulSet]{
	validateName: apivalidation.NameIsDNSLabel, generationPaths: specPaths, setDefaults: defaultStatefulSet, prepare: dropMaxUnavailable, validate: validateStatefulSet,
	validateStatus: func(v *validator, set, _ *appsv1.StatefulSet) {
		s := &set.Status
		v.validateReplicaCounts(s.Replicas, s.ReadyReplicas, s.AvailableReplicas, map[string]*int32{"currentReplicas": &s.CurrentReplicas, "updatedReplicas": &s.UpdatedReplicas})
	},
}

func defaultStatefulSet(set *appsv1.StatefulSet) {
	s := &set.Spec
	defaultPodSpec(&s.Template.Spec)
	defaultIfNil(&s.Replicas, 1)
	defaultIfNil(&s.RevisionHistoryLimit, 10)
	defaultIfZero(&s.PodManagementPolicy, appsv1.OrderedReadyPodManagement)
	if s.UpdateStrategy.Type == "" {
		s.UpdateStrategy.Type = appsv1.RollingUpdateStatefulSetStrategyType
		defaultIfNil(&s.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
	}
	if rolling := s.UpdateStrategy.RollingUpdate; rolling != nil && s.UpdateStrategy.Type == appsv1.RollingUpdateStatefulSetStrategyType {
		defaultIfNil(&rolling.Partition, 0)
		if kubeversion.AtLeast(37) {
			defaultIfNil(&rolling.MaxUnavailable, intstr.FromInt32(1))
		}
	}
	defaultIfNil(&s.PersistentVolumeClaimRetentionPolicy, appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{})
	defaultIfZero(&s.PersistentVolumeClaimRetentionPolicy.WhenDeleted, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	defaultIfZero(&s.PersistentVolumeClaimRetentionPolicy.WhenScaled, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	for i := range s.VolumeClaimTemplates {
		defaultClaim(&s.VolumeClaimTemplates[i])
		s.VolumeClaimTemplates[i].TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "PersistentVolumeClaim"}
	}
}

// dropMaxUnavailable removes a field whose feature gate is off before 1.37.
func dropMaxUnavailable(w *kind.Write, set, _ *appsv1.StatefulSet) (bool, error) {
	rolling := set.Spec.UpdateStrategy.RollingUpdate
	if kubeversion.AtLeast(37) || w.Subresource != "" || rolling == nil || rolling.MaxUnavailable == nil {
		return false, nil
	}
	rolling.MaxUnavailable = nil
	return true, nil
}

// buildEffectiveTemplate returns the Pod template of s without the values that the StatefulSet controller overwrites,
// which kube-apiserver does not validate. Each claim template replaces the volumes of its name.
func buildEffectiveTemplate(s *appsv1.StatefulSetSpec) *corev1.PodTemplateSpec {
	template := s.Template
	template.Spec.Hostname, template.Spec.Subdomain = "", ""
	for _, claim := range slices.Backward(s.VolumeClaimTemplates) {
		source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name}}
		otherVolumes := slices.DeleteFunc(slices.Clone(template.Spec.Volumes), func(volume corev1.Volume) bool { return volume.Name == claim.Name })
		template.Spec.Volumes = slices.Insert(otherVolumes, 0, corev1.Volume{Name: claim.Name, VolumeSource: source})
	}
	return &template
}

func validateStatefulSet(v *validator, set, old *appsv1.StatefulSet) {
	s := set.Spec
	v.validateWorkload(s.Selector, buildEffectiveTemplate(&s))
	if old == nil {
		for i, claim := range s.VolumeClaimTemplates {
			v.validateClaimSpec(specPath.Child("volumeClaimTemplates").Index(i).Child("spec"), &claim.Spec)
		}
	}
	retention, retentionPath := s.PersistentVolumeClaimRetentionPolicy, specPath.Child("persistentVolumeClaimRetentionPolicy")
	policies := []appsv1.PersistentVolumeClaimRetentionPolicyType{appsv1.RetainPersistentVolumeClaimRetentionPolicyType, appsv1.DeletePersistentVolumeClaimRetentionPolicyType}
	validateEnum(v, retentionPath.Child("whenDeleted"), retention.WhenDeleted, policies...)
	validateEnum(v, retentionPath.Child("whenScaled"), retention.WhenScaled, policies...)
	if s.Ordinals != nil {
		v.validateNonNegative(specPath.Child("ordinals"), map[string]*int32{"start": &s.Ordinals.Start})
	}
	v.validateNonNegative(specPath, map[string]*int32{"replicas": s.Replicas, "minReadySeconds": &s.MinReadySeconds})
	v.rejectIf(s.PodManagementPolicy != appsv1.OrderedReadyPodManagement && s.PodManagementPolicy != appsv1.ParallelPodManagement,
		specPath.Child("podManagementPolicy"), s.PodManagementPolicy, "must be 'OrderedReady' or 'Parallel'")
	switch path := specPath.Child("updateStrategy"); s.UpdateStrategy.Type {
	case appsv1.OnDeleteStatefulSetStrategyType:
		v.rejectIf(s.UpdateStrategy.RollingUpdate != nil, path.Child("rollingUpdate"), s.UpdateStrategy.RollingUpdate, "only allowed for updateStrategy 'RollingUpdate'")
	case appsv1.RollingUpdateStatefulSetStrategyType:
		if rolling := s.UpdateStrategy.RollingUpdate; rolling != nil {
			v.validateNonNegative(path.Child("rollingUpdate"), map[string]*int32{"partition": rolling.Partition})
			path = path.Child("rollingUpdate", "maxUnavailable")
			v.rejectIf(v.validateIntOrPercent(path, rolling.MaxUnavailable, true) == 0 && rolling.MaxUnavailable != nil, path, rolling.MaxUnavailable, "cannot be 0")
		}
	default:
		v.addErrors(field.Invalid(path, s.UpdateStrategy, "must be 'RollingUpdate' or 'OnDelete'"))
	}
	if old == nil {
		v.validateOptionalName(specPath.Child("serviceName"), s.ServiceName, validation.IsDNS1123Label)
		return
	}
	oldValue := &old.Spec
	if kubeversion.AtLeast(37) {
		v.validateImmutable(selectorPath, s.Selector, oldValue.Selector)
		v.validateImmutable(specPath.Child("volumeClaimTemplates"), s.VolumeClaimTemplates, oldValue.VolumeClaimTemplates)
		v.validateImmutable(specPath.Child("serviceName"), s.ServiceName, oldValue.ServiceName)
		v.validateImmutable(specPath.Child("podManagementPolicy"), s.PodManagementPolicy, oldValue.PodManagementPolicy)
		return
	}
	v.forbidIf(s.ServiceName != oldValue.ServiceName || s.PodManagementPolicy != oldValue.PodManagementPolicy || !isEqual(s.Selector, oldValue.Selector) || !isEqual(s.VolumeClaimTemplates, oldValue.VolumeClaimTemplates), specPath,
		"updates to statefulset spec for fields other than 'replicas', 'ordinals', 'template', 'updateStrategy', 'revisionHistoryLimit', 'persistentVolumeClaimRetentionPolicy' and 'minReadySeconds' are forbidden")
}

var daemonSetHooks = hooks[appsv1.DaemonSet]{
	generationPaths: specPaths, prepare: updateTemplateGeneration,
	setDefaults: func(d *appsv1.DaemonSet) {
		s := &d.Spec
		defaultPodSpec(&s.Template.Spec)
		defaultIfNil(&s.RevisionHistoryLimit, 10)
		if defaultIfZero(&s.UpdateStrategy.Type, appsv1.RollingUpdateDaemonSetStrategyType); s.UpdateStrategy.Type == appsv1.RollingUpdateDaemonSetStrategyType {
			defaultIfNil(&s.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateDaemonSet{})
			defaultIfNil(&s.UpdateStrategy.RollingUpdate.MaxUnavailable, intstr.FromInt32(1))
		}
		if rolling := s.UpdateStrategy.RollingUpdate; rolling != nil {
			defaultIfNil(&rolling.MaxUnavailable, intstr.FromInt32(0))
			defaultIfNil(&rolling.MaxSurge, intstr.FromInt32(0))
		}
		// kube-apiserver derives this annotation from an internal field, so it is always present.
		if _, ok := d.Annotations[appsv1.DeprecatedTemplateGeneration]; !ok {
			metav1.SetMetaDataAnnotation(&d.ObjectMeta, appsv1.DeprecatedTemplateGeneration, "0")
		}
	},
	validate: func(v *validator, d, old *appsv1.DaemonSet) {
		s, path := &d.Spec, specPath.Child("updateStrategy", "rollingUpdate")
		v.validateWorkload(s.Selector, &s.Template)
		v.validateNonNegative(specPath, map[string]*int32{"minReadySeconds": &s.MinReadySeconds, "revisionHistoryLimit": s.RevisionHistoryLimit})
		validateEnum(v, specPath.Child("updateStrategy"), s.UpdateStrategy.Type, appsv1.RollingUpdateDaemonSetStrategyType, appsv1.OnDeleteDaemonSetStrategyType)
		if rolling := s.UpdateStrategy.RollingUpdate; s.UpdateStrategy.Type == appsv1.RollingUpdateDaemonSetStrategyType {
			unavailable, surge := v.validateIntOrPercent(path.Child("maxUnavailable"), rolling.MaxUnavailable, true), v.validateIntOrPercent(path.Child("maxSurge"), rolling.MaxSurge, true)
			v.rejectIf(unavailable != 0 && surge != 0, path.Child("maxSurge"), rolling.MaxSurge, "may not be set when maxUnavailable is non-zero")
			v.requireField(unavailable != 0 || surge != 0, path.Child("maxUnavailable"))
		}
		if old != nil {
			v.validateImmutable(selectorPath, s.Selector, old.Spec.Selector)
		}
	},
	validateStatus: func(v *validator, d, _ *appsv1.DaemonSet) {
		s := &d.Status
		v.validateNonNegative(statusPath, map[string]*int32{
			"currentNumberScheduled": &s.CurrentNumberScheduled, "numberMisscheduled": &s.NumberMisscheduled, "desiredNumberScheduled": &s.DesiredNumberScheduled,
			"numberReady": &s.NumberReady, "updatedNumberScheduled": &s.UpdatedNumberScheduled, "numberAvailable": &s.NumberAvailable, "numberUnavailable": &s.NumberUnavailable,
		})
	},
}

// updateTemplateGeneration increments the template generation annotation when spec.template changes.
func updateTemplateGeneration(w *kind.Write, d, old *appsv1.DaemonSet) (bool, error) {
	source := w.Old
	if old == nil {
		source = w.New
	}
	n, _ := strconv.Atoi(jsonvalue.Get[string](source.Meta(), "annotations", appsv1.DeprecatedTemplateGeneration))
	if old != nil && !isEqual(d.Spec.Template, old.Spec.Template) {
		n++
	}
	jsonvalue.Set(w.New.Meta(), strconv.Itoa(max(n, 1)), "annotations", appsv1.DeprecatedTemplateGeneration)
	return false, nil
}

var controllerRevisionHooks = hooks[appsv1.ControllerRevision]{
	validate: func(v *validator, revision, old *appsv1.ControllerRevision) {
		if old != nil {
			v.validateImmutable(dataPath, revision.Data, old.Data)
		}
	},
}
