package builtin

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
)

func formatClaimName(template *corev1.PersistentVolumeClaim, podName string) string {
	return template.Name + "-" + podName
}

func (s *statefulSetSync) findClaim(template *corev1.PersistentVolumeClaim, podName string) *object {
	return s.store.objects[newKey(claimKind, s.owner.key.Namespace, formatClaimName(template, podName))]
}

// createClaims creates the missing claims of ordinal, and reports whether a new Pod may use them.
func (s *statefulSetSync) createClaims(ordinal int) (usable bool, err error) {
	podName := s.formatPodName(ordinal)
	for _, template := range s.set.Spec.VolumeClaimTemplates {
		if claim := s.findClaim(&template, podName); claim != nil {
			// A claim owned by a previous Pod of this name is about to be garbage collected.
			if ref, _ := claim.getControllerRef(); claim.terminating || ref.kind == podKind && ref.name == podName {
				return false, nil
			}
			continue
		}
		err := s.createObject(claimKind, s.owner.key.Namespace, &corev1.PersistentVolumeClaim{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
			Name: formatClaimName(&template, podName), Annotations: template.Annotations, Finalizers: template.Finalizers,
			Labels: labels.Merge(template.Labels, s.set.Spec.Selector.MatchLabels), OwnerReferences: s.buildClaimOwners(ordinal),
		}})
		if err != nil {
			return false, err
		}
	}
	return true, nil
}

// mountClaims adds a volume to pod for each claim template, replacing any volume of the same name.
func (s *statefulSetSync) mountClaims(pod *corev1.Pod) {
	var volumes []corev1.Volume
	for _, template := range s.set.Spec.VolumeClaimTemplates {
		source := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: formatClaimName(&template, pod.Name)}
		volumes = append(volumes, corev1.Volume{Name: template.Name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: source}})
		pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == template.Name })
	}
	pod.Spec.Volumes = append(volumes, pod.Spec.Volumes...)
}

// buildClaimOwners returns the owner references that the retention policy requires for ordinal's claims.
func (s *statefulSetSync) buildClaimOwners(ordinal int) []metav1.OwnerReference {
	const deletePolicy = appsv1.DeletePersistentVolumeClaimRetentionPolicyType
	switch policy := ptr.Deref(s.set.Spec.PersistentVolumeClaimRetentionPolicy, appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{}); {
	case policy.WhenScaled == deletePolicy && !s.isDesiredOrdinal(ordinal):
		return []metav1.OwnerReference{newControllerRef(s.pods[ordinal])}
	case policy.WhenDeleted == deletePolicy:
		return []metav1.OwnerReference{newControllerRef(s.owner)}
	}
	return nil
}

// syncClaimOwners updates the owner references of the claims of pods to match the retention policy.
func (s *statefulSetSync) syncClaimOwners(pods ...*object) error {
	for _, pod := range pods {
		isManagedOwner := func(ref metav1.OwnerReference) bool { return ref.UID == s.owner.uid || ref.UID == pod.uid }
		for _, template := range s.set.Spec.VolumeClaimTemplates {
			claim := s.findClaim(&template, pod.key.Name)
			if claim == nil {
				continue
			}
			ref, controlled := claim.getControllerRef()
			desired := s.buildClaimOwners(s.getOrdinal(pod))
			switch {
			case controlled && !isManagedOwner(metav1.OwnerReference{UID: ref.uid}):
			case len(desired) == 0 && !controlled, len(desired) > 0 && desired[0].UID == ref.uid:
			default:
				if err := s.setOwners(claim, append(slices.DeleteFunc(claim.raw.GetOwnerReferences(), isManagedOwner), desired...)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
