package apiserver

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/apps/poddisruptionbudget"
	"k8s.io/utils/ptr"

	"github.com/levelcheck/levelcheck/internal/gotype"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/builtin"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/store"
)

var budgetResource = policyv1.Resource("poddisruptionbudgets")

// maxDisruptedPods is the size of status.disruptedPods above which a budget allows no eviction.
const maxDisruptedPods = 2000

// handleEviction deletes the Pod, if its PodDisruptionBudget allows that.
func (c *requestContext) handleEviction() (api.Response, error) {
	isAllowed := false
	return c.handlePodSubresource(func(posted kind.Object, old *store.Version) error {
		options := cmp.Or(posted.Typed.(*policyv1.Eviction).DeleteOptions, &metav1.DeleteOptions{})
		if err := c.setDeleteOptions(options); err != nil {
			return err
		}
		// A retry after a concurrent write to the Pod must not decrement the budget again.
		if !isAllowed {
			if err := c.checkDisruptionBudget(old); err != nil {
				return err
			}
			isAllowed = true
		}
		if err := c.checkPreconditions(old.Object, options.Preconditions); err != nil {
			return err
		}
		if !c.dryRun {
			if c.shouldDeleteOnUpdate(old, old.Object) {
				return cmp.Or(c.removeObject(old), c.newNotFoundError())
			}
			var err error
			if old, err = c.saveObject(old, builtin.MarkPodEvicted(c.kind, old.Object)); err != nil {
				return err
			}
		}
		_, _, err := c.deleteObject(old, old.Object, options)
		return err
	})
}

// checkDisruptionBudget returns an error if the budget of pod forbids its eviction, and otherwise records the
// disruption in that budget.
func (c *requestContext) checkDisruptionBudget(pod *store.Version) error {
	status := pod.Typed.(*corev1.Pod).Status
	if pod.IsTerminating() || status.Phase == corev1.PodPending || status.Phase == corev1.PodSucceeded || status.Phase == corev1.PodFailed {
		return nil
	}
	budgets := c.listDisruptionBudgets(pod)
	switch {
	case len(budgets) == 0:
		return nil
	case len(budgets) > 1:
		return errors.New("This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.") //nolint:revive // Clients match this message.
	}
	budget, _, err := gotype.FromMap[policyv1.PodDisruptionBudget](budgets[0].Content)
	if err != nil || !isPodReady(status) && allowsUnhealthyEviction(budget) {
		return err
	}
	if err := checkDisruptionsAllowed(budget); err != nil || c.dryRun {
		return err
	}
	return c.recordDisruption(budget)
}

func (c *requestContext) listDisruptionBudgets(pod *store.Version) (budgets []kind.Object) {
	for _, budget := range (clusterView{c.Server}).List(budgetResource) {
		selector, err := metav1.LabelSelectorAsSelector(budget.Typed.(*policyv1.PodDisruptionBudget).Spec.Selector)
		if err == nil && budget.Namespace() == c.namespace && selector.Matches(labels.Set(pod.Unstructured().GetLabels())) {
			budgets = append(budgets, budget)
		}
	}
	return budgets
}

func isPodReady(status corev1.PodStatus) bool {
	for _, condition := range status.Conditions {
		if condition.Type == corev1.PodReady {
			return condition.Status == corev1.ConditionTrue
		}
	}
	return false
}

// allowsUnhealthyEviction reports whether a Pod that is not ready can be evicted without a disruption.
func allowsUnhealthyEviction(budget *policyv1.PodDisruptionBudget) bool {
	return ptr.Deref(budget.Spec.UnhealthyPodEvictionPolicy, "") == policyv1.AlwaysAllow ||
		budget.Status.DesiredHealthy > 0 && budget.Status.CurrentHealthy >= budget.Status.DesiredHealthy
}

func checkDisruptionsAllowed(budget *policyv1.PodDisruptionBudget) error {
	const message = "Cannot evict pod as it would violate the pod's disruption budget."
	var err *apierrors.StatusError
	var cause string
	switch status := budget.Status; {
	case status.ObservedGeneration < budget.Generation:
		err, cause = apierrors.NewTooManyRequests(message, 10), "is still being processed by the server."
	case len(status.DisruptedPods) > maxDisruptedPods:
		cause = fmt.Sprintf("has more than %d status.disruptedPods", maxDisruptedPods)
		err = apierrors.NewForbidden(policyv1.Resource("poddisruptionbudget"), budget.Name, errors.New(cause))
	case status.DisruptionsAllowed == 0:
		err, cause = apierrors.NewTooManyRequests(message, 0), fmt.Sprintf("needs %d healthy pods and has %d currently", status.DesiredHealthy, status.CurrentHealthy)
	default:
		return nil
	}
	err.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: policyv1.DisruptionBudgetCause, Message: "The disruption budget " + budget.Name + " " + cause}}
	return err
}

// recordDisruption updates the status of budget with a request of the server's own, which passes through admission.
func (c *requestContext) recordDisruption(budget *policyv1.PodDisruptionBudget) error {
	if budget.Status.DisruptionsAllowed--; budget.Status.DisruptionsAllowed == 0 {
		poddisruptionbudget.UpdateDisruptionAllowedCondition(budget)
	}
	if budget.Status.DisruptedPods == nil {
		budget.Status.DisruptedPods = map[string]metav1.Time{}
	}
	budget.Status.DisruptedPods[c.name] = metav1.Now()
	path := c.catalog.byPlural[budgetResource].Path(c.namespace, budget.Name) + "/status"
	response := c.handleRequest(api.Request{Method: http.MethodPut, Path: path, UserAgent: "kube-apiserver", Body: jsonvalue.Marshal(budget)}, c.webhooks)
	c.changes = append(c.changes, response.Changes...)
	switch {
	case response.OK():
		return nil
	case response.Code == http.StatusConflict:
		return errConcurrentWrite
	}
	failure := &apierrors.StatusError{}
	return cmp.Or[error](json.Unmarshal(response.Body, &failure.ErrStatus), failure)
}
