package builtin

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/apps/poddisruptionbudget"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
)

// evictionTimeout is how long a Pod in disruptedPods counts as unhealthy while it is not deleted.
const evictionTimeout = 2 * time.Minute

func (c *Controllers) syncDisruptionBudget(o *object) error {
	budget := decodeAs[policyv1.PodDisruptionBudget](o)
	updated := *budget
	updated.Status = *budget.Status.DeepCopy()
	if err := c.computeBudgetStatus(&updated); err != nil {
		updated.Status.DisruptionsAllowed = 0
		meta.SetStatusCondition(&updated.Status.Conditions, metav1.Condition{
			Type: policyv1.DisruptionAllowedCondition, Status: metav1.ConditionFalse, Reason: policyv1.SyncFailedReason,
			Message: err.Error(), ObservedGeneration: budget.Status.ObservedGeneration,
		})
	}
	return updateStatusIfChanged(c, o, &updated, &budget.Status, &updated.Status)
}

// computeBudgetStatus sets the status of budget, unless it returns an error.
func (c *Controllers) computeBudgetStatus(budget *policyv1.PodDisruptionBudget) error {
	selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	if err != nil {
		return err
	}
	pods := filterObjects(c.store.listObjects(podKind, budget.Namespace), func(pod *object) bool { return selector.Matches(pod.getLabels()) })
	expected, desired, err := c.countRequiredPods(&budget.Spec, pods)
	if err != nil {
		return err
	}
	status := policyv1.PodDisruptionBudgetStatus{
		ObservedGeneration: budget.Generation, ExpectedPods: expected, DesiredHealthy: desired,
		DisruptedPods: map[string]metav1.Time{}, Conditions: budget.Status.Conditions,
	}
	for _, pod := range pods {
		switch evictionTime, isEvicted := budget.Status.DisruptedPods[pod.key.Name]; {
		case pod.terminating:
		case isEvicted && !c.checkDeadline(evictionTime.Add(evictionTimeout)):
			status.DisruptedPods[pod.key.Name] = evictionTime
		case isReady(pod):
			status.CurrentHealthy++
		}
	}
	if expected > 0 {
		status.DisruptionsAllowed = max(status.CurrentHealthy-desired, 0)
	}
	budget.Status = status
	poddisruptionbudget.UpdateDisruptionAllowedCondition(budget)
	return nil
}

// countRequiredPods returns the expectedPods and desiredHealthy of a budget that selects pods.
func (c *Controllers) countRequiredPods(spec *policyv1.PodDisruptionBudgetSpec, pods []*object) (expected, desired int32, err error) {
	limit := cmp.Or(spec.MaxUnavailable, spec.MinAvailable)
	switch {
	case limit == nil:
		return 0, 0, nil
	case limit == spec.MinAvailable && limit.Type == intstr.Int:
		return int32(len(pods)), limit.IntVal, nil
	}
	if expected, err = c.sumControllerScales(pods); err != nil {
		return 0, 0, err
	}
	if desired = resolvePercentage(limit, expected); limit == spec.MaxUnavailable {
		desired = max(expected-desired, 0)
	}
	return expected, desired, nil
}

// resolvePercentage returns value as a part of total, rounded up. A nil value gives 0.
func resolvePercentage(value *intstr.IntOrString, total int32) int32 {
	count, _ := intstr.GetScaledValueFromIntOrPercent(value, int(total), true) // The server has validated value.
	return int32(count)
}

// sumControllerScales adds the desired replicas of the controllers of pods.
func (c *Controllers) sumControllerScales(pods []*object) (sum int32, err error) {
	counted := sets.New[types.UID]()
	for _, pod := range pods {
		ref, isControlled := pod.getControllerRef()
		if !isControlled {
			continue
		}
		controller := c.store.findOwner(pod.key.Namespace, ref)
		if controller == nil {
			return 0, fmt.Errorf("found no controllers for pod %q", pod.key.Name)
		}
		if ref.kind == replicaSetKind {
			controller = cmp.Or(c.findController(controller, deploymentKind), controller)
		}
		if counted.Has(controller.uid) {
			continue
		}
		counted.Insert(controller.uid)
		replicas, err := c.getScale(controller)
		if err != nil {
			return 0, err
		}
		sum += replicas
	}
	return sum, nil
}

func (c *Controllers) getScale(controller *object) (int32, error) {
	switch controller.key.GroupKind() {
	case deploymentKind, replicaSetKind, statefulSetKind:
		return int32(jsonvalue.Get[int64](controller.raw.Object, "spec", "replicas")), nil
	}
	var scale autoscalingv1.Scale
	body, err := c.sendRequest(http.MethodGet, controller.key, "scale", nil)
	if err == nil {
		err = json.Unmarshal(body, &scale)
	}
	if err != nil {
		return 0, fmt.Errorf("reading the scale subresource of %s: %w", controller.key, err)
	}
	return scale.Spec.Replicas, nil
}
