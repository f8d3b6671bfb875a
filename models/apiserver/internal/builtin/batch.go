package builtin

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/levelcheck/levelcheck/internal/kubeversion"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
)

var jobHooks = hooks[batchv1.Job]{
	generationPaths: specPaths,
	setDefaults:     defaultJob, prepare: generateJobSelector, validate: validateJob, validateStatus: validateJobStatus,
}

func defaultJob(job *batchv1.Job) {
	s := &job.Spec
	defaultJobTemplate(s)
	if s.Parallelism == nil {
		defaultIfNil(&s.Completions, 1)
	}
	defaultIfNil(&s.Parallelism, 1)
	if s.BackoffLimitPerIndex != nil {
		defaultIfNil(&s.BackoffLimit, math.MaxInt32)
	}
	defaultIfNil(&s.BackoffLimit, 6)
	defaultIfNil(&s.CompletionMode, batchv1.NonIndexedCompletion)
	defaultIfNil(&s.Suspend, false)
	defaultIfNil(&s.ManualSelector, false)
	if s.PodFailurePolicy != nil {
		defaultIfNil(&s.PodReplacementPolicy, batchv1.Failed)
	}
	defaultIfNil(&s.PodReplacementPolicy, batchv1.TerminatingOrFailed)
	if len(job.Labels) == 0 {
		job.Labels = s.Template.Labels
	}
}

func defaultJobTemplate(s *batchv1.JobSpec) {
	defaultPodSpec(&s.Template.Spec)
	if s.PodFailurePolicy != nil {
		for _, rule := range s.PodFailurePolicy.Rules {
			for i := range rule.OnPodConditions {
				defaultIfZero(&rule.OnPodConditions[i].Status, corev1.ConditionTrue)
			}
		}
	}
}

func buildJobPodLabels(job kind.Object) map[string]string {
	name, uid := job.Name(), job.MetaString("uid")
	return map[string]string{"job-name": name, batchv1.JobNameLabel: name, "controller-uid": uid, batchv1.ControllerUidLabel: uid}
}

func generateJobSelector(w *kind.Write, job, old *batchv1.Job) (bool, error) {
	s := &job.Spec
	// Reading a Job without labels defaults them to the template's labels.
	w.New.NeedsNormalization = w.New.Meta()["labels"] == nil
	if old != nil || *s.ManualSelector {
		return false, nil
	}
	labels := buildJobPodLabels(w.New)
	maps.Copy(labels, s.Template.Labels)
	// A Job whose labels were defaulted shares the template's map, and so gains these labels too. With
	// generateName, kube-apiserver has copied the Job, and the maps are separate.
	if s.Template.Labels != nil && w.New.MetaString("generateName") == "" {
		maps.Copy(s.Template.Labels, labels)
	}
	s.Template.Labels = labels
	if len(job.Labels) > 0 {
		w.New.Unstructured().SetLabels(job.Labels)
	}
	defaultIfNil(&s.Selector, metav1.LabelSelector{})
	if s.Selector.MatchLabels[batchv1.ControllerUidLabel] == "" {
		s.Selector = metav1.AddLabelToSelector(s.Selector, batchv1.ControllerUidLabel, w.New.MetaString("uid"))
	}
	return true, nil
}

func (v *validator) validateJobSpec(path *field.Path, s *batchv1.JobSpec) {
	v.validateNonNegative(path, map[string]*int32{
		"parallelism": s.Parallelism, "completions": s.Completions, "backoffLimit": s.BackoffLimit, "ttlSecondsAfterFinished": s.TTLSecondsAfterFinished,
	})
	mode := ptr.Deref(s.CompletionMode, batchv1.NonIndexedCompletion)
	validateEnum(v, path.Child("completionMode"), mode, batchv1.NonIndexedCompletion, batchv1.IndexedCompletion)
	v.requireField(mode != batchv1.IndexedCompletion || s.Completions != nil, path.Child("completions"))
	if policy := s.Template.Spec.RestartPolicy; policy == corev1.RestartPolicyAlways {
		v.addErrors(field.Required(path.Child("template", "spec", "restartPolicy"), `valid values: "OnFailure", "Never"`))
	}
}

func validateJob(v *validator, job, old *batchv1.Job) {
	s := &job.Spec
	v.validateJobSpec(specPath, s)
	v.validateSelectorAndTemplate(s.Selector, &s.Template)
	if old == nil {
		for key, expected := range buildJobPodLabels(v.write.New) {
			v.rejectIf(!*s.ManualSelector && s.Template.Labels[key] != expected, templatePath.Child("metadata", "labels").Key(key), s.Template.Labels, "must be '"+expected+"'")
		}
		return
	}
	oldValue := &old.Spec
	v.validateImmutable(selectorPath, s.Selector, oldValue.Selector)
	v.validateImmutable(specPath.Child("completionMode"), s.CompletionMode, oldValue.CompletionMode)
	v.validateImmutable(specPath.Child("podFailurePolicy"), s.PodFailurePolicy, oldValue.PodFailurePolicy)
	v.validateImmutable(specPath.Child("backoffLimitPerIndex"), s.BackoffLimitPerIndex, oldValue.BackoffLimitPerIndex)
	v.validateImmutable(specPath.Child("managedBy"), s.ManagedBy, oldValue.ManagedBy)
	v.validateImmutable(specPath.Child("successPolicy"), s.SuccessPolicy, oldValue.SuccessPolicy)
	if elastic := *s.CompletionMode == batchv1.IndexedCompletion && ptr.Equal(s.Completions, s.Parallelism); !elastic {
		v.validateImmutable(specPath.Child("completions"), s.Completions, oldValue.Completions)
	}
	validateJobTemplateUpdate(v, &s.Template, old)
}

// validateJobTemplateUpdate allows a suspended Job to change its scheduling directives, and from 1.36 its resources.
func validateJobTemplateUpdate(v *validator, t *corev1.PodTemplateSpec, old *batchv1.Job) {
	if !isJobTemplateMutable(old) {
		v.validateImmutable(templatePath, *t, old.Spec.Template)
		return
	}
	expected := old.Spec.Template.DeepCopy()
	spec := &expected.Spec
	expected.Labels, expected.Annotations = t.Labels, t.Annotations
	spec.NodeSelector, spec.Tolerations, spec.SchedulingGates, spec.Affinity = t.Spec.NodeSelector, t.Spec.Tolerations, t.Spec.SchedulingGates, withNodeAffinity(spec.Affinity, t.Spec.Affinity)
	if !kubeversion.AtLeast(36) {
		v.validateImmutable(templatePath, t, expected)
		return
	}
	for c := range iterateContainers(spec) {
		for updated := range iterateContainers(&t.Spec) {
			if updated.Name == c.Name {
				c.Resources = updated.Resources
			}
		}
	}
	v.validateImmutable(templatePath.Child("spec"), t.Spec, *spec)
}

func isJobTemplateMutable(job *batchv1.Job) bool {
	isUnstarted := job.Status.StartTime == nil
	if !kubeversion.AtLeast(36) {
		return *job.Spec.Suspend && isUnstarted
	}
	return *job.Spec.Suspend && job.Status.Active == 0 && (isUnstarted || hasJobCondition(&job.Status, batchv1.JobSuspended))
}

func hasJobCondition(s *batchv1.JobStatus, t batchv1.JobConditionType) bool {
	return slices.ContainsFunc(s.Conditions, func(c batchv1.JobCondition) bool { return c.Type == t && c.Status == corev1.ConditionTrue })
}

func validateJobStatus(v *validator, job, old *batchv1.Job) {
	s, oldValue, path := &job.Status, &old.Status, statusPath.Child("conditions")
	complete, failed := hasJobCondition(s, batchv1.JobComplete), hasJobCondition(s, batchv1.JobFailed)
	v.validateNonNegative(statusPath, map[string]*int32{"active": &s.Active, "succeeded": &s.Succeeded, "failed": &s.Failed, "ready": s.Ready, "terminating": s.Terminating})
	for _, t := range []batchv1.JobConditionType{batchv1.JobComplete, batchv1.JobFailed, batchv1.JobFailureTarget} {
		v.rejectIf(hasJobCondition(oldValue, t) && !hasJobCondition(s, t), path, field.OmitValueType{}, "cannot disable the terminal "+string(t)+"=True condition")
	}
	v.rejectIf(complete && failed, path, field.OmitValueType{}, "cannot set Complete=True and Failed=true conditions")
	v.rejectIf(failed && !hasJobCondition(s, batchv1.JobFailureTarget), path, field.OmitValueType{}, "cannot set Failed=True condition without the FailureTarget=true condition")
	v.rejectIf(complete && !hasJobCondition(s, batchv1.JobSuccessCriteriaMet), path, field.OmitValueType{}, "cannot set Complete=True condition without the SuccessCriteriaMet=true condition")
	v.requireField(!complete || s.CompletionTime != nil, statusPath.Child("completionTime"))
	v.rejectIf(!complete && s.CompletionTime != nil, statusPath.Child("completionTime"), s.CompletionTime, "cannot set completionTime when there is no Complete=True condition")
	isSuspendedAndEmpty := *job.Spec.Suspend && ptr.Deref(job.Spec.Completions, 1) == 0
	v.requireField(!complete && !failed || s.StartTime != nil || isSuspendedAndEmpty, statusPath.Child("startTime"))
	v.rejectIf((complete || failed) && s.Active > 0, statusPath.Child("active"), s.Active, "active>0 is invalid for finished job")
	v.rejectIf(ptr.Deref(s.Ready, 0) > s.Active, statusPath.Child("ready"), s.Ready, "cannot set more ready pods than active")
	v.rejectIf(s.Failed < oldValue.Failed, statusPath.Child("failed"), s.Failed, "cannot decrease the failed counter")
	elastic := *job.Spec.CompletionMode == batchv1.IndexedCompletion && ptr.Equal(job.Spec.Completions, job.Spec.Parallelism)
	v.rejectIf(s.Succeeded < oldValue.Succeeded && !elastic, statusPath.Child("succeeded"), s.Succeeded, "cannot decrease the succeeded counter")
	v.requireField(oldValue.StartTime == nil || oldValue.StartTime.Equal(s.StartTime) || *job.Spec.Suspend || hasJobCondition(oldValue, batchv1.JobSuspended), statusPath.Child("startTime"))
	if oldValue.CompletionTime != nil {
		v.validateImmutable(statusPath.Child("completionTime"), s.CompletionTime, oldValue.CompletionTime)
	}
}

var cronJobHooks = hooks[batchv1.CronJob]{
	generationPaths: specPaths,
	setDefaults: func(c *batchv1.CronJob) {
		s := &c.Spec
		defaultJobTemplate(&s.JobTemplate.Spec)
		defaultIfZero(&s.ConcurrencyPolicy, batchv1.AllowConcurrent)
		defaultIfNil(&s.Suspend, false)
		defaultIfNil(&s.SuccessfulJobsHistoryLimit, 3)
		defaultIfNil(&s.FailedJobsHistoryLimit, 1)
	},
	validate: func(v *validator, c, old *batchv1.CronJob) {
		const maxNameLength = 52
		s, path, name := &c.Spec, specPath.Child("jobTemplate", "spec"), v.write.New.Name()
		v.rejectIf(old == nil && len(name) > maxNameLength, field.NewPath("metadata", "name"), name, "must be no more than 52 characters")
		v.validateRequiredName(specPath.Child("schedule"), s.Schedule, validateCronSchedule)
		validateEnum(v, specPath.Child("concurrencyPolicy"), s.ConcurrencyPolicy, batchv1.AllowConcurrent, batchv1.ForbidConcurrent, batchv1.ReplaceConcurrent)
		v.validateNonNegative(specPath, map[string]*int32{"successfulJobsHistoryLimit": s.SuccessfulJobsHistoryLimit, "failedJobsHistoryLimit": s.FailedJobsHistoryLimit})
		v.validateJobSpec(path, &s.JobTemplate.Spec)
		v.validatePodTemplate(path.Child("template"), &s.JobTemplate.Spec.Template)
		v.rejectIf(s.JobTemplate.Spec.Selector != nil, path.Child("selector"), s.JobTemplate.Spec.Selector, "`selector` will be auto-generated")
	},
}

func validateCronSchedule(schedule string) []string {
	if strings.Contains(schedule, "TZ") {
		return []string{"cannot use TZ or CRON_TZ in schedule, use timeZone field instead"}
	}
	if _, err := cron.ParseStandard(schedule); err != nil {
		return []string{err.Error()}
	}
	return nil
}
