package builtin

import (
	coordinationv1 "k8s.io/api/coordination/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/utils/ptr"
)

var disruptionBudgetHooks = hooks[policyv1.PodDisruptionBudget]{
	validateName: allowAnyName, generationPaths: specPaths,
	validate: func(v *validator, b, _ *policyv1.PodDisruptionBudget) {
		s := &b.Spec
		v.rejectIf(s.MinAvailable != nil && s.MaxUnavailable != nil, specPath, s, "minAvailable and maxUnavailable cannot be both set")
		v.validateIntOrPercent(specPath.Child("minAvailable"), s.MinAvailable, true)
		v.validateIntOrPercent(specPath.Child("maxUnavailable"), s.MaxUnavailable, true)
		v.validateSelector(selectorPath, s.Selector)
	},
	validateStatus: func(v *validator, b, _ *policyv1.PodDisruptionBudget) {
		s := &b.Status
		v.validateNonNegative(statusPath, map[string]*int32{
			"disruptionsAllowed": &s.DisruptionsAllowed, "currentHealthy": &s.CurrentHealthy, "desiredHealthy": &s.DesiredHealthy, "expectedPods": &s.ExpectedPods,
		})
	},
}

var leaseHooks = hooks[coordinationv1.Lease]{
	validate: func(v *validator, l, _ *coordinationv1.Lease) {
		v.rejectIf(ptr.Deref(l.Spec.LeaseDurationSeconds, 1) <= 0, specPath.Child("leaseDurationSeconds"), l.Spec.LeaseDurationSeconds, "must be greater than 0")
		v.validateNonNegative(specPath, map[string]*int32{"leaseTransitions": l.Spec.LeaseTransitions})
	},
}
