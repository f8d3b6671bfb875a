package builtin_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/builtin"
)

var completedConditions = map[string]string{"Available": "True MinimumReplicasAvailable", "Progressing": "True NewReplicaSetAvailable"}

// getRevisionsByImage maps the images of the ReplicaSets to their getRevisionsByImage.
func (c *cluster) getRevisionsByImage() map[string]string {
	found := map[string]string{}
	for _, set := range listObjects[appsv1.ReplicaSet](c, replicaSets) {
		found[set.Spec.Template.Spec.Containers[0].Image] = set.Annotations["deployment.kubernetes.io/revision"]
	}
	return found
}

func TestRollingUpdateRespectsMaxSurgeAndMaxUnavailable(t *testing.T) {
	runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
		c.createObject(deployments, buildWorkload("v1", `replicas: 4, strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 1}}`))
		c.runUntilQuiescent()
		c.checkInvariant = func() {
			states := c.countPodStates()
			ready := states["v1 ready"] + states["v2 ready"]
			assert.GreaterOrEqual(t, ready, 3)
			assert.LessOrEqual(t, ready+states["v2 pending"], 5)
		}
		c.patchObject(deployments+"a", buildImagePatch("v2"))
		c.runUntilQuiescent()
		assert.Equal(t, map[string]int{"v2 ready": 4}, c.countPodStates())
		assert.Equal(t, completedConditions, c.getConditions(deployments+"a"))
		status := getObject[appsv1.Deployment](c, deployments+"a").Status
		status.Conditions = nil
		assert.Equal(t, appsv1.DeploymentStatus{ObservedGeneration: 2, Replicas: 4, UpdatedReplicas: 4, ReadyReplicas: 4, AvailableReplicas: 4, TerminatingReplicas: new(int32(0))}, status)
	})
}

func TestRecreateNeverRunsTwoVersions(t *testing.T) {
	runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
		c.createObject(deployments, buildWorkload("v1", `replicas: 2, strategy: {type: Recreate}`))
		c.runUntilQuiescent()
		c.checkInvariant = func() {
			images := map[string]bool{}
			for _, pod := range listObjects[corev1.Pod](c, pods) {
				image := pod.Spec.Containers[0].Image
				images[image] = images[image] || pod.Status.Phase != corev1.PodSucceeded
			}
			assert.False(t, images["v1"] && images["v2"])
		}
		c.patchObject(deployments+"a", buildImagePatch("v2"))
		c.runUntilQuiescent()
		assert.Equal(t, map[string]int{"v2 ready": 2}, c.countPodStates())
		assert.Equal(t, completedConditions, c.getConditions(deployments+"a"))
	})
}

func TestStuckRolloutTimesOutScalesAndRollsBack(t *testing.T) {
	runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
		// The example of proportional scaling in Kubernetes' documentation.
		c.createObject(deployments, buildWorkload("v1", `replicas: 10, strategy: {rollingUpdate: {maxSurge: 3, maxUnavailable: 2}}`))
		c.runUntilQuiescent()
		c.patchObject(deployments+"a", buildImagePatch("pending"))
		c.runUntilQuiescent()
		assert.Equal(t, map[string]int{"v1 ready": 8, "pending pending": 5}, c.countPodStates())
		assert.Equal(t, "False ProgressDeadlineExceeded", c.getConditions(deployments + "a")["Progressing"])
		c.patchObject(deployments+"a", `spec: {replicas: 15}`)
		c.controllers.Step(builtin.Deployment)
		var sizes []int32
		for _, set := range listObjects[appsv1.ReplicaSet](c, replicaSets) {
			sizes = append(sizes, *set.Spec.Replicas)
		}
		assert.ElementsMatch(t, []int32{11, 7}, sizes)
		c.patchObject(deployments+"a", buildImagePatch("v1"))
		c.runUntilQuiescent()
		assert.Equal(t, map[string]int{"v1 ready": 15}, c.countPodStates())
		assert.Equal(t, map[string]string{"pending": "2", "v1": "3"}, c.getRevisionsByImage())
	})
}

func TestPausedDeploymentOnlyScales(t *testing.T) {
	runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
		c.createObject(deployments, buildWorkload("v1", `replicas: 1, revisionHistoryLimit: 0`))
		c.runUntilQuiescent()
		c.patchObject(deployments+"a", `spec: {paused: true, replicas: 2}`)
		c.patchObject(deployments+"a", buildImagePatch("v2"))
		c.runUntilQuiescent()
		assert.Equal(t, map[string]int{"v1 ready": 2}, c.countPodStates())
		c.patchObject(deployments+"a", `spec: {paused: false}`)
		c.runUntilQuiescent()
		assert.Equal(t, map[string]int{"v2 ready": 2}, c.countPodStates())
		assert.Equal(t, map[string]string{"v2": "2"}, c.getRevisionsByImage())
	})
}

func TestPodIsAvailableOnlyAfterMinReadySeconds(t *testing.T) {
	runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
		c.createObject(deployments, buildWorkload("v1", `minReadySeconds: 30`))
		c.runReadyControllers()
		assert.Equal(t, "False MinimumReplicasUnavailable", c.getConditions(deployments + "a")["Available"])
		start := time.Now()
		c.runUntilQuiescent()
		assert.Equal(t, 31*time.Second, time.Since(start), "expected the start-up time plus minReadySeconds")
		assert.Equal(t, completedConditions, c.getConditions(deployments+"a"))
	})
}

func TestReplicaSetReleasesAndAdopts(t *testing.T) {
	runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
		c.createObject(replicaSets, buildWorkload("v1", `replicas: 1`))
		c.runUntilQuiescent()
		first := pods + c.listNames(pods)[0]
		c.patchObject(first, `metadata: {labels: null}`)
		c.runUntilQuiescent()
		assert.Empty(t, c.getMetadata(first).OwnerReferences)
		assert.Len(t, c.listNames(pods), 2)
		c.patchObject(first, `metadata: {labels: {app: a}}`)
		c.runUntilQuiescent()
		assert.Len(t, c.getMetadata(first).OwnerReferences, 1)
		assert.Len(t, c.listNames(pods), 1, "the newer Pod is deleted")
	})
}

func TestFailedPodCreationIsReportedAndRetried(t *testing.T) {
	for code, expectRecovery := range map[int]bool{http.StatusInternalServerError: true, http.StatusForbidden: false} {
		runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
			end := time.Now().Add(10 * time.Minute)
			c.injectError = func(r api.Request) int {
				if r.Method == http.MethodPost && r.Path+"/" == pods && time.Now().Before(end) {
					return code
				}
				return 0
			}
			c.createObject(deployments, buildWorkload("v1", `replicas: 1`))
			c.runReadyControllers()
			assert.Equal(t, "True FailedCreate", c.getConditions(deployments + "a")["ReplicaFailure"])
			c.runUntilQuiescent()
			assert.Equal(t, expectRecovery, assert.ObjectsAreEqual(completedConditions, c.getConditions(deployments+"a")), code)
		})
	}
}
