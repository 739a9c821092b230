package object

import (
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

func validateJob(r *report, job *batchv1.Job) {
	spec := &job.Spec
	r.jobSpec(specPath, spec)
	if spec.ManualSelector == nil || !*spec.ManualSelector {
		r.nameLength(job.Name, 63, "it becomes a label's value")
	} else if r.required(selectorPath, spec.Selector != nil) {
		r.templateSelector(specPath, spec.Selector, &spec.Template)
	}
}

func validateCronJob(r *report, job *batchv1.CronJob) {
	spec := &job.Spec
	r.nameLength(job.Name, 52, "its Jobs' names add 11 more")
	r.name(specPath.Child("schedule"), spec.Schedule, parsing(parseSchedule))
	if spec.TimeZone != nil {
		r.name(specPath.Child("timeZone"), *spec.TimeZone, parsing(parseZone))
	}
	oneOf(r, specPath.Child("concurrencyPolicy"), spec.ConcurrencyPolicy, "Allow", "Forbid", "Replace")
	atLeast(r, specPath.Child("startingDeadlineSeconds"), spec.StartingDeadlineSeconds, 0)
	atLeast(r, specPath.Child("successfulJobsHistoryLimit"), spec.SuccessfulJobsHistoryLimit, 0)
	atLeast(r, specPath.Child("failedJobsHistoryLimit"), spec.FailedJobsHistoryLimit, 0)
	at := specPath.Child("jobTemplate", "spec")
	r.jobSpec(at, &spec.JobTemplate.Spec)
	if spec.JobTemplate.Spec.Selector != nil {
		r.add(at.Child("selector"), "must be left out: each Job gets its own")
	}
}

func (r *report) nameLength(name string, most int, reason string) {
	if len(name) > most {
		r.add(metadataPath.Child("name"), "must be at most %d characters, because %s", most, reason)
	}
}

func (r *report) jobSpec(at *field.Path, spec *batchv1.JobSpec) {
	atLeast(r, at.Child("parallelism"), spec.Parallelism, 0)
	atLeast(r, at.Child("completions"), spec.Completions, 0)
	atLeast(r, at.Child("backoffLimit"), spec.BackoffLimit, 0)
	atLeast(r, at.Child("activeDeadlineSeconds"), spec.ActiveDeadlineSeconds, 0)
	atLeast(r, at.Child("ttlSecondsAfterFinished"), spec.TTLSecondsAfterFinished, 0)
	if mode := spec.CompletionMode; mode != nil {
		oneOf(r, at.Child("completionMode"), *mode, "NonIndexed", "Indexed")
		if *mode == batchv1.IndexedCompletion && spec.Completions == nil {
			r.add(at.Child("completions"), "is required when completionMode is Indexed")
		}
	}
	r.jobPolicies(at, spec)
	r.template(at.Child("template"), &spec.Template, nil)
	if spec.Template.Spec.RestartPolicy == corev1.RestartPolicyAlways {
		r.add(at.Child("template", "spec", "restartPolicy"), "must be set to OnFailure or Never")
	}
}

// jobPolicies checks the rules that say when a Job has failed or succeeded.
func (r *report) jobPolicies(at *field.Path, spec *batchv1.JobSpec) {
	indexed := spec.CompletionMode != nil && *spec.CompletionMode == batchv1.IndexedCompletion
	never := spec.Template.Spec.RestartPolicy == corev1.RestartPolicyNever
	needs := func(name string, set, met bool, what string) {
		if set && !met {
			r.add(at.Child(name), "needs %s", what)
		}
	}
	needs("backoffLimitPerIndex", spec.BackoffLimitPerIndex != nil, indexed && never, "completionMode: Indexed and restartPolicy: Never")
	needs("maxFailedIndexes", spec.MaxFailedIndexes != nil, spec.BackoffLimitPerIndex != nil, "backoffLimitPerIndex")
	needs("successPolicy", spec.SuccessPolicy != nil, indexed, "completionMode: Indexed")
	needs("podFailurePolicy", spec.PodFailurePolicy != nil, never, "restartPolicy: Never")
	atLeast(r, at.Child("backoffLimitPerIndex"), spec.BackoffLimitPerIndex, 0)
	atLeast(r, at.Child("maxFailedIndexes"), spec.MaxFailedIndexes, 0)
	for i, rule := range ptr.Deref(spec.PodFailurePolicy, batchv1.PodFailurePolicy{}).Rules {
		path := at.Child("podFailurePolicy", "rules").Index(i)
		oneOf(r, path.Child("action"), rule.Action, "FailJob", "FailIndex", "Ignore", "Count")
		if rule.Action == batchv1.PodFailurePolicyActionFailIndex && spec.BackoffLimitPerIndex == nil {
			r.add(path.Child("action"), "FailIndex needs backoffLimitPerIndex")
		}
		if rule.OnExitCodes != nil {
			oneOf(r, path.Child("onExitCodes", "operator"), rule.OnExitCodes.Operator, "In", "NotIn")
		}
	}
	for i, rule := range ptr.Deref(spec.SuccessPolicy, batchv1.SuccessPolicy{}).Rules {
		_, err := ParseIndexes(ptr.Deref(rule.SucceededIndexes, ""))
		if err != nil {
			r.add(at.Child("successPolicy", "rules").Index(i).Child("succeededIndexes"), "%v", err)
		}
	}
}
