package object

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// JobOf returns the Job that a CronJob makes for one run.
func JobOf(c *batchv1.CronJob, name string) *batchv1.Job {
	template := c.Spec.JobTemplate.DeepCopy()
	job := &batchv1.Job{
		TypeMeta: metav1.TypeMeta{APIVersion: "batch/v1", Kind: Job.Kind},
		ObjectMeta: metav1.ObjectMeta{
			Name: name, Namespace: c.Namespace, Labels: template.Labels, Annotations: template.Annotations,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(c, c.GroupVersionKind())},
		},
		Spec: template.Spec,
	}
	job.Spec.ManualSelector = nil // a template has no selector
	Default(job)
	return job
}

// JobEnd returns the Complete or Failed condition of a Job that has finished, or else nil.
func JobEnd(job *batchv1.Job) *batchv1.JobCondition {
	for i, c := range job.Status.Conditions {
		if (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) && c.Status == corev1.ConditionTrue {
			return &job.Status.Conditions[i]
		}
	}
	return nil
}

// HasFailedRun reports whether an object is a failed Job that has a controller, or
// a CronJob whose last scheduled run is over, with no success since it was due.
func HasFailedRun(t Typed) bool {
	switch t := t.(type) {
	case *batchv1.Job:
		end := JobEnd(t)
		return end != nil && end.Type == batchv1.JobFailed && metav1.GetControllerOfNoCopy(t) != nil
	case *batchv1.CronJob:
		s := t.Status
		return len(s.Active) == 0 && s.LastScheduleTime != nil && (s.LastSuccessfulTime == nil || s.LastSuccessfulTime.Before(s.LastScheduleTime))
	}
	return false
}

// IndexRange is the completion indexes from First to Last, both included.
type IndexRange struct{ First, Last int }

// ParseIndexes reads a list of completion indexes in increasing order, such as "1,3-5".
func ParseIndexes(text string) (ranges []IndexRange, err error) {
	if text == "" {
		return nil, nil
	}
	previous := -1
	for part := range strings.SplitSeq(text, ",") {
		from, to, ranged := strings.Cut(part, "-")
		if !ranged {
			to = from
		}
		first, badFirst := strconv.Atoi(from)
		last, badLast := strconv.Atoi(to)
		if badFirst != nil || badLast != nil || first <= previous || last < first {
			return nil, fmt.Errorf(`%q is not a list of indexes in increasing order, such as "1,3-5"`, text)
		}
		ranges, previous = append(ranges, IndexRange{first, last}), last
	}
	return ranges, nil
}

// WhyNotRun says why the embedded store's controller leaves a workload alone. It is empty for one that runs.
func WhyNotRun(t Typed) string {
	// The first release ran none of these kinds, and stored hooks as ordinary objects. Such a
	// hook may be meant for the app's deletion, so having a controller now must not start it.
	annotations := t.GetAnnotations()
	for _, mark := range []string{"argocd.argoproj.io/hook", "helm.sh/hook"} {
		if annotations[mark] != "" && annotations[HookRunAnnotation] == "" && metav1.GetControllerOfNoCopy(t) == nil &&
			slices.Contains([]GroupKind{Job, CronJob, StatefulSet, DaemonSet}, KeyOf(t).GroupKind()) {
			return "it has the annotation " + mark + ", and a hook runs only as a step of a sync; remove the annotation to run it as an ordinary object"
		}
	}
	switch t := t.(type) {
	case *batchv1.Job:
		if by := t.Spec.ManagedBy; by != nil && *by != batchv1.JobControllerName {
			return "spec.managedBy leaves it to " + *by + ", which doesn't run here; remove that field"
		}
	case *batchv1.CronJob:
		_, err := ScheduleOf(t)
		if err != nil { // the first release didn't check time zones
			return err.Error()
		}
	}
	return ""
}
