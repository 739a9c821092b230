package object

import (
	"slices"
	"strconv"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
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
	r.name(specPath.Child("schedule"), spec.Schedule, schedule)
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
	r.template(at.Child("template"), &spec.Template, nil)
	if spec.Template.Spec.RestartPolicy == corev1.RestartPolicyAlways {
		r.add(at.Child("template", "spec", "restartPolicy"), "must be set to OnFailure or Never")
	}
}

// cronField is one of a schedule's five columns. Its names count up from least.
type cronField struct {
	least, most int
	names       []string
}

var cronFields = []cronField{
	{0, 59, nil},
	{0, 23, nil},
	{1, 31, nil},
	{1, 12, strings.Fields("jan feb mar apr may jun jul aug sep oct nov dec")},
	{0, 6, strings.Fields("sun mon tue wed thu fri sat")},
}

func schedule(text string) string {
	const fault = `is not a schedule such as "*/5 * * * *" or "@daily"`
	if strings.Contains(text, "TZ=") {
		return "names a time zone; use spec.timeZone"
	}
	if slices.Contains([]string{"@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly"}, text) {
		return ""
	}
	if interval, ok := strings.CutPrefix(text, "@every "); ok {
		if _, err := time.ParseDuration(interval); err == nil {
			return ""
		}
	}
	columns := strings.Fields(strings.ToLower(text))
	if len(columns) != len(cronFields) {
		return fault
	}
	for i, column := range columns {
		for term := range strings.SplitSeq(column, ",") {
			if term != "" && !cronFields[i].accepts(term) {
				return fault
			}
		}
	}
	return ""
}

func (f cronField) accepts(term string) bool {
	span, stride, strided := strings.Cut(term, "/")
	if n, err := strconv.Atoi(stride); strided && (err != nil || n < 1) {
		return false
	}
	from, to, ranged := strings.Cut(span, "-")
	if from == "*" || from == "?" {
		return true
	}
	if !ranged {
		to = from
	}
	first, last := f.number(from), f.number(to)
	return f.least <= first && first <= last && last <= f.most
}

// number returns -1 for text that is neither a number nor a name.
func (f cronField) number(text string) int {
	if i := slices.Index(f.names, text); i >= 0 {
		return f.least + i
	}
	if n, err := strconv.Atoi(text); err == nil {
		return n
	}
	return -1
}
