package builtin_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/levelcheck/levelcheck/models/builtin"
)

func (c *cluster) formatBudget() string {
	status := getObject[policyv1.PodDisruptionBudget](c, budgets+"a").Status
	return fmt.Sprintf("%d healthy, %d desired, %d expected, %d allowed: %s",
		status.CurrentHealthy, status.DesiredHealthy, status.ExpectedPods, status.DisruptionsAllowed, c.getConditions(budgets + "a")["DisruptionAllowed"])
}

func buildBudget(limit string) string {
	return `{metadata: {name: a}, spec: {selector: {matchLabels: {app: a}}, ` + limit + `}}`
}

func TestDisruptionBudgetStatus(t *testing.T) {
	for limit, expected := range map[string]string{
		`minAvailable: 2`:       "3 healthy, 2 desired, 3 expected, 1 allowed: True SufficientPods",
		`minAvailable: "70%"`:   "3 healthy, 3 desired, 3 expected, 0 allowed: False InsufficientPods",
		`maxUnavailable: "40%"`: "3 healthy, 1 desired, 3 expected, 2 allowed: True SufficientPods",
	} {
		runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
			c.createObject(budgets, buildBudget(limit))
			c.createObject(deployments, buildWorkload("v1", `replicas: 3`))
			c.runUntilQuiescent()
			assert.Equal(t, expected, c.formatBudget(), limit)
		})
	}
}

func TestDisruptionBudgetCountsAnEvictedPodUntilTheTimeout(t *testing.T) {
	runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
		c.createObject(budgets, buildBudget(`maxUnavailable: 1`))
		c.createObject(statefulSets, buildWorkload("v1", `replicas: 2`))
		c.runUntilQuiescent()
		c.patchObject(budgets+"a/status", fmt.Sprintf(`status: {disruptedPods: {a-0: %q}}`, time.Now().UTC().Format(time.RFC3339)))
		c.runForDuration(time.Minute)
		assert.Equal(t, "1 healthy, 1 desired, 2 expected, 0 allowed: False InsufficientPods", c.formatBudget())
		c.runUntilQuiescent()
		assert.Equal(t, "2 healthy, 1 desired, 2 expected, 1 allowed: True SufficientPods", c.formatBudget())
	})
}

func TestDisruptionBudgetNeedsAScaleSubresource(t *testing.T) {
	runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
		c.createObject(daemonSets, buildWorkload("v1", `minReadySeconds: 0`))
		c.createObject(budgets, buildBudget(`maxUnavailable: 1`))
		c.runUntilQuiescent()
		assert.Contains(t, c.formatBudget(), "0 allowed: False SyncFailed")
	})
}
