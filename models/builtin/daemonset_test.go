package builtin_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/levelcheck/levelcheck/models/builtin"
)

func (c *cluster) listPodNodes() (names []string) {
	for _, pod := range listObjects[corev1.Pod](c, pods) {
		names = append(names, pod.Spec.NodeName)
	}
	return names
}

func TestDaemonSetRollingUpdate(t *testing.T) {
	for update, expected := range map[string]struct{ minReady, maxActive int }{
		`{maxUnavailable: 1}`: {2, 3}, `{maxUnavailable: "50%"}`: {1, 3}, `{maxUnavailable: 0, maxSurge: 2}`: {3, 5},
	} {
		runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
			c.createObject(daemonSets, buildWorkload("v1", `revisionHistoryLimit: 0, updateStrategy: {rollingUpdate: `+update+`}`))
			c.runUntilQuiescent()
			minReady, maxActive := 3, 3
			c.checkInvariant = func() {
				states := c.countPodStates()
				ready := states["v1 ready"] + states["v2 ready"]
				minReady, maxActive = min(minReady, ready), max(maxActive, ready+states["v2 pending"])
			}
			c.patchObject(daemonSets+"a", buildImagePatch("v2"))
			c.runUntilQuiescent()
			assert.Equal(t, []int{expected.minReady, expected.maxActive}, []int{minReady, maxActive}, update)
			assert.Equal(t, map[string]int{"v2 ready": 3}, c.countPodStates())
			assert.ElementsMatch(t, []string{"node-1", "node-2", "node-3"}, c.listPodNodes())
			assert.Len(t, c.listNames(revisions), 1)
		})
	}
}

func TestDaemonSetOnDelete(t *testing.T) {
	runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
		c.createObject(daemonSets, buildWorkload("v1", `updateStrategy: {type: OnDelete}`))
		c.runUntilQuiescent()
		c.patchObject(daemonSets+"a", buildImagePatch("v2"))
		c.deleteObject(pods+c.listNames(pods)[0], background)
		c.runUntilQuiescent()
		assert.Equal(t, map[string]int{"v1 ready": 2, "v2 ready": 1}, c.countPodStates())
		assert.Equal(t, appsv1.DaemonSetStatus{
			ObservedGeneration: 2, DesiredNumberScheduled: 3, CurrentNumberScheduled: 3, NumberReady: 3, NumberAvailable: 3, UpdatedNumberScheduled: 1,
		}, getObject[appsv1.DaemonSet](c, daemonSets+"a").Status)
	})
}

func TestDaemonSetFollowsTheNodes(t *testing.T) {
	runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
		c.createObject(daemonSets, buildWorkload("v1", `minReadySeconds: 1`))
		c.patchObject(daemonSets+"a", `spec: {template: {spec: {nodeSelector: {kubernetes.io/os: linux}}}}`)
		c.runUntilQuiescent()
		c.startOnDemand(nodes)
		c.createObject(nodes, `{metadata: {name: cordoned, labels: {kubernetes.io/os: linux}}, spec: {unschedulable: true}}`)
		c.patchObject(nodes+"node-1", `metadata: {labels: {kubernetes.io/os: windows}}`)
		c.patchObject(nodes+"node-2", `spec: {taints: [{key: dedicated, effect: NoSchedule}]}`)
		c.deleteObject(nodes+"node-3", background)
		c.runUntilQuiescent()
		assert.ElementsMatch(t, []string{"cordoned", "node-2"}, c.listPodNodes())
		status := getObject[appsv1.DaemonSet](c, daemonSets+"a").Status
		assert.Equal(t, []int32{1, 1, 1}, []int32{status.DesiredNumberScheduled, status.NumberAvailable, status.NumberMisscheduled})
	})
}
