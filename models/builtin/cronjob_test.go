package builtin_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"

	"github.com/levelcheck/levelcheck/models/builtin"
)

// The virtual clock starts at midnight UTC of 2000-01-01, which is minute 15778080.
func buildCronJob(image, spec string) string {
	return `{metadata: {name: a}, spec: {` + spec + `,
		jobTemplate: {spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, containers: [{name: c, image: ` + image + `}]}}}}}}`
}

func TestCronJobPolicies(t *testing.T) {
	for _, testCase := range []struct {
		image, spec string
		expected    []string
		activeCount int
	}{
		{"v1", `successfulJobsHistoryLimit: 2`, []string{"a-15778084", "a-15778086"}, 0},
		{"fail", `failedJobsHistoryLimit: 1`, []string{"a-15778086"}, 0},
		{"ready", `concurrencyPolicy: Allow`, []string{"a-15778082", "a-15778084", "a-15778086"}, 3},
		{"ready", `concurrencyPolicy: Forbid`, []string{"a-15778082"}, 1},
		{"ready", `concurrencyPolicy: Replace`, []string{"a-15778086"}, 1},
		{"v1", `suspend: true`, nil, 0},
	} {
		runInVirtualTime(t, builtin.Options{JobsPerCronJob: 3}, func(t *testing.T, c *cluster) {
			c.createObject(cronJobs, buildCronJob(testCase.image, `schedule: "*/2 * * * *", `+testCase.spec))
			c.runUntilQuiescent()
			assert.Equal(t, testCase.expected, c.listNames(jobs), testCase.spec)
			status := getObject[batchv1.CronJob](c, cronJobs+"a").Status
			assert.Len(t, status.Active, testCase.activeCount, testCase.spec)
			assert.Equal(t, testCase.image == "v1" && testCase.expected != nil, status.LastSuccessfulTime != nil, testCase.spec)
		})
	}
}

func TestCronJobTimeZone(t *testing.T) {
	runInVirtualTime(t, builtin.Options{JobsPerCronJob: 1}, func(t *testing.T, c *cluster) {
		c.createObject(cronJobs, buildCronJob("v1", `schedule: "0 12 * * *", timeZone: Asia/Tokyo`))
		c.runUntilQuiescent()
		created := listObjects[batchv1.Job](c, jobs)
		require.Len(t, created, 1)
		assert.Equal(t, "2000-01-01T12:00:00+09:00", created[0].Annotations[batchv1.CronJobScheduledTimestampAnnotation])
		assert.Equal(t, 3, created[0].CreationTimestamp.UTC().Hour())
	})
}

func TestResumedCronJobStartsOnlyTheLatestMissedJob(t *testing.T) {
	for deadline, expected := range map[string][]string{"null": {"a-15778200"}, "3600": {"a-15778200"}, "60": nil} {
		runInVirtualTime(t, builtin.Options{}, func(t *testing.T, c *cluster) {
			c.createObject(cronJobs, buildCronJob("v1", `schedule: "@hourly", suspend: true, startingDeadlineSeconds: `+deadline))
			time.Sleep(150 * time.Minute)
			c.patchObject(cronJobs+"a", `spec: {suspend: false}`)
			c.runReadyControllers()
			assert.Equal(t, expected, c.listNames(jobs), deadline)
		})
	}
}
