package builtin

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// defaultJobsPerCronJob is the default of Options.JobsPerCronJob.
const defaultJobsPerCronJob = 2

func (c *Controllers) syncCronJob(o *object) error {
	cronJob := decodeAs[batchv1.CronJob](o)
	jobs := filterObjects(c.listDependents(o), func(job *object) bool {
		ref, _ := job.getControllerRef()
		return job.key.GroupKind() == jobKind && ref.uid == o.uid
	})
	updated := *cronJob
	updated.Status = computeCronJobStatus(cronJob, jobs)
	if err := updateStatusIfChanged(c, o, &updated, &cronJob.Status, &updated.Status); err != nil || c.currentSync.hasWritten || o.terminating {
		return err
	}
	if expired := cmp.Or(
		findExcessJob(jobs, batchv1.JobComplete, cronJob.Spec.SuccessfulJobsHistoryLimit),
		findExcessJob(jobs, batchv1.JobFailed, cronJob.Spec.FailedJobsHistoryLimit),
	); expired != nil {
		return c.deleteObject(expired, newDeleteOptions(metav1.DeletePropagationBackground))
	}
	if ptr.Deref(cronJob.Spec.Suspend, false) || o.runtime.startedJobCount >= cmp.Or(c.options.JobsPerCronJob, defaultJobsPerCronJob) {
		return nil
	}
	return c.startDueJob(o, filterObjects(jobs, func(job *object) bool { return isListedAsActive(cronJob, job) }))
}

func isListedAsActive(cronJob *batchv1.CronJob, job *object) bool {
	return slices.ContainsFunc(cronJob.Status.Active, func(ref corev1.ObjectReference) bool { return ref.UID == job.uid })
}

func hasJobCondition(job *object, kinds ...batchv1.JobConditionType) bool {
	return findTrueJobCondition(&decodeAs[batchv1.Job](job).Status, kinds...) != nil
}

// computeCronJobStatus accounts for jobs. One that the controller did not create is never active.
func computeCronJobStatus(cronJob *batchv1.CronJob, jobs []*object) batchv1.CronJobStatus {
	status := batchv1.CronJobStatus{LastScheduleTime: cronJob.Status.LastScheduleTime, LastSuccessfulTime: cronJob.Status.LastSuccessfulTime}
	for _, o := range jobs {
		job := decodeAs[batchv1.Job](o)
		scheduledTime, err := time.Parse(time.RFC3339, job.Annotations[batchv1.CronJobScheduledTimestampAnnotation])
		isNew := err == nil && (status.LastScheduleTime == nil || scheduledTime.After(status.LastScheduleTime.Time))
		if isNew {
			status.LastScheduleTime = &metav1.Time{Time: scheduledTime}
		}
		if (isNew || isListedAsActive(cronJob, o)) && !hasJobCondition(o, batchv1.JobComplete, batchv1.JobFailed) {
			status.Active = append(status.Active, corev1.ObjectReference{APIVersion: "batch/v1", Kind: jobKind.Kind, Namespace: job.Namespace, Name: job.Name, UID: job.UID})
		}
		if end := job.Status.CompletionTime; end != nil && (status.LastSuccessfulTime == nil || status.LastSuccessfulTime.Before(end)) {
			status.LastSuccessfulTime = end
		}
	}
	return status
}

// findExcessJob returns the oldest Job with the condition outcome if there are more than limit, and otherwise nil.
func findExcessJob(jobs []*object, outcome batchv1.JobConditionType, limit *int32) *object {
	finished := filterObjects(jobs, func(job *object) bool { return !job.terminating && hasJobCondition(job, outcome) })
	if limit == nil || len(finished) <= int(*limit) {
		return nil
	}
	return slices.MinFunc(finished, compareCreationOrder)
}

// startDueJob creates the Job of the latest scheduled time of the CronJob o that has none, if its policies allow that.
func (c *Controllers) startDueJob(o *object, activeJobs []*object) error {
	cronJob := decodeAs[batchv1.CronJob](o)
	if cronJob.Spec.ConcurrencyPolicy == batchv1.ForbidConcurrent && len(activeJobs) > 0 {
		return nil // The end of the active Job enqueues the CronJob.
	}
	dueTime, err := c.findDueTime(cronJob)
	if err != nil || dueTime.IsZero() {
		return err
	}
	running := filterObjects(activeJobs, func(job *object) bool { return !job.terminating })
	if cronJob.Spec.ConcurrencyPolicy == batchv1.ReplaceConcurrent && len(running) > 0 {
		return c.deleteObject(running[0], newDeleteOptions(metav1.DeletePropagationBackground))
	}
	template := &cronJob.Spec.JobTemplate
	name := cronJob.Name + "-" + strconv.FormatInt(dueTime.Unix()/60, 10)
	err = c.createIfMissing(jobKind, cronJob.Namespace, name, &batchv1.Job{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		Name: name, Labels: template.Labels, OwnerReferences: []metav1.OwnerReference{newControllerRef(o)},
		Annotations: withEntry(template.Annotations, batchv1.CronJobScheduledTimestampAnnotation, dueTime.Format(time.RFC3339)),
	}})
	// A rejected Job counts too, so that the attempts end.
	if c.currentSync.hasWritten || err != nil && !isServerError(err) {
		o.runtime.startedJobCount++
	}
	return err
}

// findDueTime returns the latest scheduled time that has passed, has no Job and is within startingDeadlineSeconds, or
// the zero time. It requeues cronJob for its next scheduled time.
func (c *Controllers) findDueTime(cronJob *batchv1.CronJob) (dueTime time.Time, err error) {
	location, err := time.LoadLocation(ptr.Deref(cronJob.Spec.TimeZone, "UTC"))
	if err != nil {
		return dueTime, err
	}
	schedule, err := cron.ParseStandard(cronJob.Spec.Schedule)
	if err != nil {
		return dueTime, err
	}
	// Next uses the location of its argument, and returns the zero time for a date that does not exist.
	next := schedule.Next(ptr.Deref(cronJob.Status.LastScheduleTime, cronJob.CreationTimestamp).In(location))
	for ; !next.IsZero() && c.checkDeadline(next); next = schedule.Next(next) {
		dueTime = next
	}
	if limit := cronJob.Spec.StartingDeadlineSeconds; limit != nil && time.Since(dueTime) > secondsToDuration(*limit) {
		return time.Time{}, nil
	}
	return dueTime, nil
}
