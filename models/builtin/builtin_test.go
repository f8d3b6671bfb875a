package builtin_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/levelcheck/levelcheck/internal/rapidtest"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/builtin"
)

// applyRandomActions edits a workload randomly while the controllers lag randomly. It returns the expected
// result of countPodStates.
func applyRandomActions(t *rapid.T, c *cluster) map[string]int {
	kind := rapid.SampledFrom([]struct{ collection, spec string }{
		{deployments, `strategy: {type: RollingUpdate}`},
		{deployments, `strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}, minReadySeconds: 5`},
		{deployments, `strategy: {type: Recreate}`},
		{statefulSets, claimTemplates + `podManagementPolicy: Parallel`},
		{statefulSets, claimTemplates + `persistentVolumeClaimRetentionPolicy: {whenScaled: Delete, whenDeleted: Delete}`},
	}).Draw(t, "kind")
	path, image, replicas := kind.collection+"a", "v1", 2
	manifest := func() string { return buildWorkload(image, fmt.Sprintf("%s, replicas: %d", kind.spec, replicas)) }
	c.createObject(kind.collection, manifest())
	for range rapid.IntRange(1, 6).Draw(t, "actions") {
		runRandomSteps(t, c)
		switch rapid.IntRange(0, 3).Draw(t, "action") {
		case 0:
			replicas = rapid.IntRange(0, 4).Draw(t, "replicas")
			c.patchObject(path, fmt.Sprintf("spec: {replicas: %d}", replicas))
		case 1:
			image = rapid.SampledFrom([]string{"v1", "v2", "v3"}).Draw(t, "image")
			c.patchObject(path, buildImagePatch(image))
		case 2:
			collection := rapid.SampledFrom([]string{pods, replicaSets}).Draw(t, "children")
			if names := c.listNames(collection); len(names) > 0 {
				c.deleteObject(collection+rapid.SampledFrom(names).Draw(t, "child"), background)
			}
		case 3:
			c.deleteObject(path, rapid.SampledFrom([]metav1.DeletionPropagation{background, foreground, orphan}).Draw(t, "policy"))
			if c.tryRequest(http.MethodGet, path, "").OK() {
				c.runUntilQuiescent()
			}
			c.createObject(kind.collection, manifest())
		}
	}
	c.runUntilQuiescent()
	if replicas == 0 {
		return map[string]int{}
	}
	return map[string]int{image + " ready": replicas}
}

func runRandomSteps(t *rapid.T, c *cluster) {
	for _, choice := range rapid.SliceOfN(rapid.IntRange(0, 8), 0, 60).Draw(t, "steps") {
		if ready := c.controllers.Ready(); len(ready) > 0 {
			c.stepController(ready[choice%len(ready)])
		} else {
			time.Sleep(time.Second)
		}
	}
}

func TestWorkloadsConvergeUnderRandomLag(t *testing.T) {
	rapidtest.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			c := newCluster(t, builtin.Options{})
			expected := applyRandomActions(t, c)
			require.Equal(t, expected, c.countPodStates())
			require.Empty(t, c.failedWrites)
		})
	})
}

func TestJobCountsEachPodOnceUnderRandomLag(t *testing.T) {
	rapidtest.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			c := newCluster(t, builtin.Options{})
			mode := rapid.SampledFrom([]string{"Indexed", "NonIndexed"}).Draw(t, "mode")
			c.createObject(jobs, buildJob("v1", "Never", `completions: 3, parallelism: 2, completionMode: `+mode))
			for range 4 {
				runRandomSteps(t, c)
				if names := c.listNames(pods); len(names) > 0 && rapid.Bool().Draw(t, "delete") {
					c.deleteObject(pods+rapid.SampledFrom(names).Draw(t, "pod"), background)
				} else {
					c.patchObject(jobs+"a", fmt.Sprintf("spec: {suspend: %t}", rapid.Bool().Draw(t, "suspend")))
				}
			}
			c.patchObject(jobs+"a", `spec: {suspend: false}`)
			c.runUntilQuiescent()
			require.Contains(t, c.formatJobOutcome(), "Complete CompletionsReached, 3 succeeded")
			for _, pod := range listObjects[corev1.Pod](c, pods) {
				require.Empty(t, pod.Finalizers)
			}
			require.Empty(t, c.failedWrites)
		})
	})
}

func TestCommitsAreDeterministic(t *testing.T) {
	var runs [2][]api.Change
	for i := range runs {
		runInVirtualTime(t, builtin.Options{Capacity: 5}, func(_ *testing.T, c *cluster) {
			c.createObject(deployments, buildWorkload("v1", `replicas: 3`))
			c.createObject(statefulSets, buildWorkload("v1", claimTemplates+`replicas: 3`))
			c.createObject(jobs, buildJob("v1", "Never", `completionMode: Indexed, completions: 3, parallelism: 3`))
			c.runUntilQuiescent()
			c.patchObject(deployments+"a", buildImagePatch("v2"))
			c.deleteObject(statefulSets+"a", foreground)
			c.runUntilQuiescent()
			runs[i] = c.changes
		})
	}
	assert.Equal(t, runs[0], runs[1])
}

// BenchmarkRollout creates, updates and deletes a Deployment. The API server model takes most of the time.
func BenchmarkRollout(b *testing.B) {
	for _, pods := range []string{"3", "30", "100"} {
		b.Run(pods+"-pods", func(b *testing.B) {
			for b.Loop() {
				c := newCluster(b, builtin.Options{})
				// A grace period of 0 avoids waiting for timers.
				c.createObject(deployments, buildWorkload("v1", "replicas: "+pods))
				c.patchObject(deployments+"a", `spec: {template: {spec: {terminationGracePeriodSeconds: 0}}}`)
				c.runReadyControllers()
				c.patchObject(deployments+"a", buildImagePatch("v2"))
				c.runReadyControllers()
				c.deleteObject(deployments+"a", background)
				c.runReadyControllers()
				b.ReportMetric(float64(len(c.changes)), "commits/op")
			}
		})
	}
}

func BenchmarkObserveUnusedKind(b *testing.B) {
	c := newCluster(b, builtin.Options{})
	c.createConfigMap("a")
	c.createConfigMap("b", "a")
	for b.Loop() {
		c.controllers.Observe(c.changes[1])
		c.controllers.Ready()
	}
}
