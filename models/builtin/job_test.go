package builtin_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/levelcheck/levelcheck/models/builtin"
)

func buildJob(image, restartPolicy, spec string) string {
	return `{metadata: {name: a}, spec: {` + spec + `,
		template: {spec: {restartPolicy: ` + restartPolicy + `, containers: [{name: c, image: ` + image + `}]}}}}`
}

// formatJobOutcome returns text such as "Complete CompletionsReached, 2 succeeded, 0 failed [0,1] []".
func (c *cluster) formatJobOutcome() string {
	status := getObject[batchv1.Job](c, jobs+"a").Status
	result := "unfinished"
	for _, condition := range status.Conditions {
		if condition.Type == batchv1.JobComplete || condition.Type == batchv1.JobFailed {
			result = string(condition.Type) + " " + condition.Reason
		}
	}
	text := fmt.Sprintf("%s, %d succeeded, %d failed [%s] [%s]", result, status.Succeeded, status.Failed, status.CompletedIndexes, ptr.Deref(status.FailedIndexes, ""))
	return strings.TrimSuffix(text, " [] []")
}

// selectOutcomeByIndex makes index 1 fail and index 2 run indefinitely, in Pods with the image "mixed".
func selectOutcomeByIndex(pod *corev1.Pod) builtin.PodFate {
	if pod.Spec.Containers[0].Image != "mixed" {
		return selectOutcomeByImage(pod)
	}
	return map[string]builtin.PodFate{"1": builtin.Fail, "2": builtin.Ready}[pod.Annotations[batchv1.JobCompletionIndexAnnotation]]
}

func TestJobOutcomes(t *testing.T) {
	const indexed = `completionMode: Indexed, `
	onExit := func(action string) string {
		return `podFailurePolicy: {rules: [{action: ` + action + `, onExitCodes: {operator: In, values: [1]}}]}`
	}
	for _, test := range []struct{ image, restartPolicy, spec, expected string }{
		{"v1", "Never", `completions: 3, parallelism: 2`, "Complete CompletionsReached, 3 succeeded, 0 failed"},
		{"v1", "Never", `parallelism: 2`, "Complete CompletionsReached, 2 succeeded, 0 failed"},
		{"v1", "Never", `completions: 0`, "Complete CompletionsReached, 0 succeeded, 0 failed"},
		{"v1", "Never", indexed + `completions: 4, parallelism: 2`, "Complete CompletionsReached, 4 succeeded, 0 failed [0-3] []"},
		{"v1", "Never", `managedBy: example.com/other`, "unfinished, 0 succeeded, 0 failed"},
		{"ready", "Never", `completions: 1`, "unfinished, 0 succeeded, 0 failed"},
		{"ready", "Never", `activeDeadlineSeconds: 60`, "Failed DeadlineExceeded, 0 succeeded, 1 failed"},
		{"pending", "Never", `activeDeadlineSeconds: 60`, "Failed DeadlineExceeded, 0 succeeded, 1 failed"},
		{"fail", "Never", `backoffLimit: 2`, "Failed BackoffLimitExceeded, 0 succeeded, 3 failed"},
		{"fail", "OnFailure", `backoffLimit: 2`, "Failed BackoffLimitExceeded, 0 succeeded, 1 failed"},
		{"fail", "Never", onExit("FailJob"), "Failed PodFailurePolicy, 0 succeeded, 1 failed"},
		{"mixed", "Never", indexed + `completions: 2, backoffLimitPerIndex: 1`, "Failed FailedIndexes, 1 succeeded, 2 failed [0] [1]"},
		{"mixed", "Never", indexed + `completions: 2, backoffLimitPerIndex: 1, ` + onExit("FailIndex"), "Failed FailedIndexes, 1 succeeded, 1 failed [0] [1]"},
		{"mixed", "Never", indexed + `completions: 3, parallelism: 3, backoffLimitPerIndex: 0, maxFailedIndexes: 0`, "Failed MaxFailedIndexesExceeded, 1 succeeded, 2 failed [0] [1,2]"},
		{"mixed", "Never", indexed + `completions: 3, successPolicy: {rules: [{succeededIndexes: "0"}]}`, "Complete SuccessPolicy, 1 succeeded, 0 failed [0] []"},
	} {
		runInVirtualTime(t, builtin.Options{Pod: selectOutcomeByIndex}, func(t *testing.T, c *cluster) {
			c.createObject(jobs, buildJob(test.image, test.restartPolicy, test.spec))
			c.runUntilQuiescent()
			assert.Equal(t, test.expected, c.formatJobOutcome(), test.spec)
			c.deleteObject(jobs+"a", background)
			c.runUntilQuiescent()
			assert.Empty(t, c.listNames(pods), test.spec)
		})
	}
}

func TestSuspendingJobCountsNoFailures(t *testing.T) {
	runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
		c.createObject(jobs, buildJob("v1", "Never", `completions: 2, parallelism: 2, backoffLimit: 0`))
		c.runForDuration(time.Second)
		assert.Equal(t, ptr.To[int32](2), getObject[batchv1.Job](c, jobs+"a").Status.Ready)
		c.patchObject(jobs+"a", `spec: {suspend: true}`)
		c.runUntilQuiescent()
		assert.Empty(t, c.listNames(pods))
		assert.Equal(t, map[string]string{"Suspended": "True JobSuspended"}, c.getConditions(jobs+"a"))
		c.patchObject(jobs+"a", `spec: {suspend: false}`)
		c.runUntilQuiescent()
		assert.Equal(t, map[string]string{
			"Suspended": "False JobResumed", "SuccessCriteriaMet": "True CompletionsReached", "Complete": "True CompletionsReached",
		}, c.getConditions(jobs+"a"))
	})
}

func TestDeletedPodCountsAsFailedAndIsReplaced(t *testing.T) {
	runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
		c.createObject(jobs, buildJob("v1", "Never", `completions: 1`))
		c.runReadyControllers()
		c.deleteObject(pods+c.listNames(pods)[0], background)
		c.runUntilQuiescent()
		assert.Equal(t, "Complete CompletionsReached, 1 succeeded, 1 failed", c.formatJobOutcome())
	})
}

func TestIndexedJobPodHasCompletionIndex(t *testing.T) {
	runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
		c.createObject(jobs, buildJob("v1", "Never", `completionMode: Indexed, completions: 1`))
		c.runReadyControllers()
		pod := listObjects[corev1.Pod](c, pods)[0]
		assert.Regexp(t, `^a-0-\w{5}$`, pod.Name)
		assert.Equal(t, "a-0", pod.Spec.Hostname)
		assert.Equal(t, "0", pod.Labels[batchv1.JobCompletionIndexAnnotation])
		assert.Equal(t, "JOB_COMPLETION_INDEX", pod.Spec.Containers[0].Env[0].Name)
	})
}

func TestFinishedJobIsDeletedAfterTTL(t *testing.T) {
	runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
		start := time.Now()
		c.createObject(jobs, buildJob("v1", "Never", `ttlSecondsAfterFinished: 100`))
		c.runUntilQuiescent()
		assert.Equal(t, 103*time.Second, time.Since(start))
		assert.Empty(t, c.listNames(jobs))
		assert.Empty(t, c.listNames(pods))
	})
}
