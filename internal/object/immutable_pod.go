package object

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// validatePodUpdate makes the permitted changes to a copy of the old spec, and
// refuses whatever still differs.
func validatePodUpdate(r *report, next, old *corev1.Pod) {
	spec, allowed := next.Spec, old.Spec
	r.onlyImagesChange(specPath.Child("containers"), spec.Containers, allowed.Containers)
	r.onlyImagesChange(specPath.Child("initContainers"), spec.InitContainers, allowed.InitContainers)
	allowed.Containers, allowed.InitContainers = spec.Containers, spec.InitContainers

	if was, is := allowed.ActiveDeadlineSeconds, spec.ActiveDeadlineSeconds; was == nil || is != nil && *is <= *was {
		allowed.ActiveDeadlineSeconds = is
	}
	if was, is := allowed.TerminationGracePeriodSeconds, spec.TerminationGracePeriodSeconds; was != nil && *was < 0 && is != nil && *is == 1 {
		allowed.TerminationGracePeriodSeconds = is
	}
	lost := func(was corev1.Toleration) bool {
		return !slices.ContainsFunc(spec.Tolerations, func(is corev1.Toleration) bool { return is.MatchToleration(&was) })
	}
	if !slices.ContainsFunc(allowed.Tolerations, lost) {
		allowed.Tolerations = spec.Tolerations
	}
	if len(allowed.SchedulingGates) > 0 {
		allowed.NodeSelector, allowed.Affinity = spec.NodeSelector, spec.Affinity
	}
	added := func(gate corev1.PodSchedulingGate) bool { return !slices.Contains(old.Spec.SchedulingGates, gate) }
	if !slices.ContainsFunc(spec.SchedulingGates, added) {
		allowed.SchedulingGates = spec.SchedulingGates
	}
	allowed.DeprecatedServiceAccount = spec.DeprecatedServiceAccount // it is an alias, so only serviceAccountName is compared
	r.immutableFields(specPath, spec, allowed)
}

func (r *report) onlyImagesChange(at *field.Path, next, old []corev1.Container) {
	if len(next) != len(old) {
		r.add(at, "cannot be changed in number")
		return
	}
	for i, allowed := range old {
		allowed.Image = next[i].Image
		r.immutableFields(at.Index(i), next[i], allowed)
	}
}

func validateJobUpdate(r *report, next, old *batchv1.Job) {
	is, was := &next.Spec, &old.Spec
	allowed := was.Template
	if was.Suspend != nil && *was.Suspend && old.Status.StartTime == nil {
		// A Job that has never started may still have its scheduling fields changed, which queueing systems rely on.
		from := &is.Template
		allowed.Labels, allowed.Annotations = from.Labels, from.Annotations
		allowed.Spec.NodeSelector, allowed.Spec.Affinity = from.Spec.NodeSelector, from.Spec.Affinity
		allowed.Spec.Tolerations, allowed.Spec.SchedulingGates = from.Spec.Tolerations, from.Spec.SchedulingGates
	}
	r.immutable(templatePath, is.Template, allowed)
	r.immutable(selectorPath, is.Selector, was.Selector)
	r.immutable(specPath.Child("completionMode"), is.CompletionMode, was.CompletionMode)
	r.immutable(specPath.Child("podFailurePolicy"), is.PodFailurePolicy, was.PodFailurePolicy)
	r.immutable(specPath.Child("successPolicy"), is.SuccessPolicy, was.SuccessPolicy)
	r.immutable(specPath.Child("backoffLimitPerIndex"), is.BackoffLimitPerIndex, was.BackoffLimitPerIndex)
	r.immutable(specPath.Child("managedBy"), is.ManagedBy, was.ManagedBy)

	indexed := is.CompletionMode != nil && *is.CompletionMode == batchv1.IndexedCompletion
	elastic := indexed && is.Completions != nil && is.Parallelism != nil && *is.Completions == *is.Parallelism
	if !elastic {
		r.immutable(specPath.Child("completions"), is.Completions, was.Completions)
	}
}
