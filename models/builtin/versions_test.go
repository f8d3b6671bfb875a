package builtin_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/levelcheck/levelcheck/internal/kubeversion"
	"github.com/levelcheck/levelcheck/models/builtin"
)

func TestOnDeleteCompletesAnUpdateSince137(t *testing.T) {
	for _, minor := range []int{36, 37} {
		t.Cleanup(kubeversion.Override(minor))
		runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
			c.createObject(statefulSets, buildWorkload("v1", `updateStrategy: {type: OnDelete}`))
			c.runUntilQuiescent()
			c.patchObject(statefulSets+"a", buildImagePatch("v2"))
			c.deleteObject(pods+"a-0", background)
			c.runUntilQuiescent()
			status := getObject[appsv1.StatefulSet](c, statefulSets+"a").Status
			assert.Equal(t, minor == 37, status.CurrentRevision == status.UpdateRevision, minor)
		})
	}
}

func TestStatefulSetHonorsMaxUnavailableSince137(t *testing.T) {
	for minor, expectedMinReady := range map[int]int{36: 4, 37: 3} {
		t.Cleanup(kubeversion.Override(minor))
		for _, policy := range []string{"OrderedReady", "Parallel"} {
			runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
				c.createObject(statefulSets, buildWorkload("v1", `replicas: 5, updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: "50%"}}, podManagementPolicy: `+policy))
				c.runUntilQuiescent()
				minReady := 5
				c.checkInvariant = func() {
					states := c.countPodStates()
					minReady = min(minReady, states["v1 ready"]+states["v2 ready"])
				}
				c.patchObject(statefulSets+"a", buildImagePatch("v2"))
				c.runUntilQuiescent()
				assert.Equal(t, expectedMinReady, minReady, "1.%d, %s", minor, policy)
				assert.Equal(t, map[string]int{"v2 ready": 5}, c.countPodStates())
			})
		}
	}
}

func TestDeploymentCountsTerminatingReplicas(t *testing.T) {
	runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
		c.createObject(deployments, buildWorkload("v1", `replicas: 3`))
		c.runUntilQuiescent()
		c.patchObject(deployments+"a", `spec: {replicas: 1}`)
		c.runReadyControllers()
		assert.Equal(t, new(int32(2)), getObject[appsv1.Deployment](c, deployments+"a").Status.TerminatingReplicas)
		c.runUntilQuiescent()
		assert.Equal(t, new(int32(0)), getObject[appsv1.Deployment](c, deployments+"a").Status.TerminatingReplicas)
	})
}
