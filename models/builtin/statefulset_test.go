package builtin_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/levelcheck/levelcheck/models/builtin"
)

const (
	dataClaim      = `{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
	claimTemplates = `volumeClaimTemplates: [` + dataClaim + `], `
)

func TestStatefulSetOrdersPodOperations(t *testing.T) {
	runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
		c.createObject(statefulSets, buildWorkload("v1", claimTemplates+`replicas: 3`))
		c.runUntilQuiescent()
		assert.Equal(t, []string{"+a-0", "+a-1", "+a-2"}, c.takeLifecycleEvents("Pod"))
		c.patchObject(statefulSets+"a", buildImagePatch("v2"))
		c.runUntilQuiescent()
		assert.Equal(t, []string{"-a-2", "+a-2", "-a-1", "+a-1", "-a-0", "+a-0"}, c.takeLifecycleEvents("Pod"))
		status := getObject[appsv1.StatefulSet](c, statefulSets+"a").Status
		assert.Equal(t, status.UpdateRevision, status.CurrentRevision)
		assert.EqualValues(t, 3, status.CurrentReplicas)
		c.patchObject(statefulSets+"a", `spec: {replicas: 1}`)
		c.runUntilQuiescent()
		assert.Equal(t, []string{"-a-2", "-a-1"}, c.takeLifecycleEvents("Pod"))
		assert.Equal(t, []string{"data-a-0", "data-a-1", "data-a-2"}, c.listNames(claims))
	})
}

func TestPodManagementPolicy(t *testing.T) {
	for policy, expected := range map[string][]string{"OrderedReady": {"a-5"}, "Parallel": {"a-5", "a-6"}} {
		runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
			c.createObject(statefulSets, buildWorkload("pending", `replicas: 2, ordinals: {start: 5}, podManagementPolicy: `+policy))
			c.runUntilQuiescent()
			assert.Equal(t, expected, c.listNames(pods))
		})
	}
}

func TestUpdateStrategyDecidesWhichPodsChange(t *testing.T) {
	for strategy, expected := range map[string]map[string]int{
		`{rollingUpdate: {partition: 1}}`: {"v1 ready": 1, "v2 ready": 2},
		`{type: OnDelete}`:                {"v1 ready": 2, "v2 ready": 1},
	} {
		runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
			c.createObject(statefulSets, buildWorkload("v1", `replicas: 3, updateStrategy: `+strategy))
			c.runUntilQuiescent()
			c.patchObject(statefulSets+"a", buildImagePatch("v2"))
			c.deleteObject(pods+"a-0", background)
			c.runUntilQuiescent()
			assert.Equal(t, expected, c.countPodStates())
		})
	}
}

func TestRetentionPolicyCollectsClaims(t *testing.T) {
	runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
		c.createObject(statefulSets, buildWorkload("v1", claimTemplates+`replicas: 2`))
		c.runUntilQuiescent()
		c.patchObject(statefulSets+"a", `spec: {replicas: 1, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete, whenDeleted: Delete}}`)
		c.runUntilQuiescent()
		assert.Equal(t, []string{"data-a-0"}, c.listNames(claims))
		c.deleteObject(statefulSets+"a", background)
		c.runUntilQuiescent()
		assert.Empty(t, c.listNames(claims))
		assert.Empty(t, c.listNames(revisions))
	})
}
