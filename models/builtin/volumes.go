package builtin

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

const claimProtectionFinalizer = "kubernetes.io/pvc-protection"

// syncClaim binds a claim like a dynamic provisioner, but creates no PersistentVolume. It removes the
// protection finalizer of a terminating claim once no scheduled Pod uses it.
func (c *Controllers) syncClaim(o *object) error {
	if o.terminating {
		usesClaim := func(pod *object) bool {
			// A finished Pod in foreground deletion waits for its claim, so counting it would deadlock.
			waitsForDependents := isFinished(pod) && pod.isDeletingDependents()
			return isBound(pod) && !waitsForDependents && slices.Contains(listClaimNames(decodeAs[corev1.Pod](pod)), o.key.Name)
		}
		if !o.hasFinalizer(claimProtectionFinalizer) || slices.ContainsFunc(c.store.listObjects(podKind, o.key.Namespace), usesClaim) {
			return nil
		}
		return c.removeFinalizer(o, claimProtectionFinalizer)
	}
	claim := decodeAs[corev1.PersistentVolumeClaim](o)
	if claim.Spec.VolumeName == "" {
		annotations := jsonObject{"pv.kubernetes.io/bind-completed": "yes", "pv.kubernetes.io/bound-by-controller": "yes"}
		return c.patchObject(o, jsonObject{"annotations": annotations}, jsonObject{"spec": jsonObject{"volumeName": "pvc-" + o.uid}})
	}
	updated := *claim
	updated.Status.Phase, updated.Status.AccessModes = corev1.ClaimBound, claim.Spec.AccessModes
	updated.Status.Capacity = corev1.ResourceList{corev1.ResourceStorage: *claim.Spec.Resources.Requests.Storage()}
	return updateStatusIfChanged(c, o, &updated, &claim.Status, &updated.Status)
}

func listClaimNames(pod *corev1.Pod) []string {
	var names []string
	for i := range pod.Spec.Volumes {
		if source := pod.Spec.Volumes[i].PersistentVolumeClaim; source != nil {
			names = append(names, source.ClaimName)
		}
	}
	return names
}
