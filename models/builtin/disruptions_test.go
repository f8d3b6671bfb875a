package builtin_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/builtin"
)

var (
	ownerKey = api.Key{Kind: "ConfigMap", Namespace: "default", Name: "owner"}
	podKey   = api.Key{Kind: "Pod", Namespace: "default", Name: "a"}
)

// createChild creates an object named a, whose owner is the existing object at ownerKey.
func (c *cluster) createChild(collection, body string) {
	c.createObject(collection, body)
	c.patchObject(collection+"a", fmt.Sprintf(`metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner, uid: %s}]}`, c.getMetadata(configMaps+"owner").UID))
}

func TestListRunningPods(t *testing.T) {
	runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
		c.createObject(configMaps, `metadata: {name: owner}`)
		c.createChild(deployments, buildWorkload("v1", `replicas: 5`))
		c.createChild(pods, buildPod("a", "v1", "Always"))
		c.createChild(jobs, buildJob("v1", "Never", `parallelism: 1`))
		c.createObject(pods, buildPod("unrelated", "v1", "Always"))
		c.changes = nil
		c.runReadyControllers()
		assert.Empty(t, c.controllers.ListRunningPods(ownerKey, ""))
		c.runForDuration(time.Second)
		assert.Len(t, c.controllers.ListRunningPods(ownerKey, ""), 6)
		assert.Equal(t, []api.Key{podKey}, c.controllers.ListRunningPods(ownerKey, "Pod"))

		var expected []api.Key
		for _, change := range c.changes {
			if change.Before == nil && change.Key.Kind == "Pod" && change.After.GetLabels()["app"] == "a" {
				expected = append(expected, change.Key)
			}
		}
		assert.Equal(t, expected, c.controllers.ListRunningPods(ownerKey, "Deployment"), "expected generated names in the order of creation")
	})
}

func TestPodDisruptions(t *testing.T) {
	for name, test := range map[string]struct {
		disrupt                      func(*builtin.Controllers, api.Key) error
		restartPolicy, during, after string
		reason                       string
		restartCounts                []int32
	}{
		"evict":                 {(*builtin.Controllers).EvictPod, "Always", "v1 failed", "v1 failed", "Evicted", nil},
		"crash":                 {(*builtin.Controllers).CrashPod, "Always", "v1 running", "v1 ready", "", []int32{1}},
		"crash without restart": {(*builtin.Controllers).CrashPod, "Never", "v1 failed", "v1 failed", "", []int32{0}},
		"unready":               {(*builtin.Controllers).FailReadiness, "Always", "v1 running", "v1 ready", "", []int32{0}},
	} {
		t.Run(name, func(t *testing.T) {
			runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
				c.createObject(pods, buildPod("a", "v1", test.restartPolicy))
				c.runUntilQuiescent()
				require.NoError(t, test.disrupt(c.controllers, podKey))
				c.runForDuration(9 * time.Second)
				assert.Equal(t, map[string]int{test.during: 1}, c.countPodStates())
				c.runUntilQuiescent()
				assert.Equal(t, map[string]int{test.after: 1}, c.countPodStates())
				status := getObject[corev1.Pod](c, pods+"a").Status
				var restartCounts []int32
				for _, container := range status.ContainerStatuses {
					restartCounts = append(restartCounts, container.RestartCount)
				}
				assert.Equal(t, test.restartCounts, restartCounts)
				assert.Equal(t, test.reason, status.Reason)
			})
		})
	}
}

func TestJobFailureAffectsOnlyTheNextJob(t *testing.T) {
	for name, test := range map[string]struct {
		fail                func(*builtin.Controllers, api.Key)
		restartPolicy, spec string
		expectedCondition   string
		expectedFailedCount int32
	}{
		"one Pod":           {(*builtin.Controllers).FailJobPod, "Never", "backoffLimit: 6", "Complete", 1},
		"one container":     {(*builtin.Controllers).FailJobPod, "OnFailure", "backoffLimit: 6", "Complete", 0},
		"Job":               {(*builtin.Controllers).FailJob, "Never", "backoffLimit: 6", "Failed", 7},
		"Job that restarts": {(*builtin.Controllers).FailJob, "OnFailure", "backoffLimit: 6", "Failed", 1},
		"Job without limit": {(*builtin.Controllers).FailJob, "Never", "backoffLimit: 2147483647", "Complete", 10},
	} {
		t.Run(name, func(t *testing.T) {
			runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
				runJob := func(create func(collection, body string), expectedCondition string, expectedFailedCount int32) {
					create(jobs, buildJob("v1", test.restartPolicy, test.spec))
					c.runUntilQuiescent()
					assert.Contains(t, c.getConditions(jobs+"a"), expectedCondition)
					assert.Equal(t, expectedFailedCount, getObject[batchv1.Job](c, jobs+"a").Status.Failed)
					c.deleteObject(jobs+"a", background)
					c.runUntilQuiescent()
				}
				test.fail(c.controllers, ownerKey)
				c.createObject(configMaps, `metadata: {name: owner}`)
				runJob(c.createObject, "Complete", 0) // This Job has no owner.
				runJob(c.createChild, test.expectedCondition, test.expectedFailedCount)
				runJob(c.createChild, "Complete", 0)
			})
		})
	}
}
