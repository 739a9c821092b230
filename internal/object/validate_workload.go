package object

import (
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// MaxReplicas bounds a workload, so that a typo cannot fill the store with Pods.
const MaxReplicas = 10000

var (
	selectorPath = specPath.Child("selector")
	templatePath = specPath.Child("template")
)

func validateDeployment(r *report, deployment *appsv1.Deployment) {
	spec := &deployment.Spec
	r.replicas(spec.Replicas)
	r.workload(spec.Selector, &spec.Template, spec.MinReadySeconds, nil)
	atLeast(r, specPath.Child("revisionHistoryLimit"), spec.RevisionHistoryLimit, 0)
	if deadline := spec.ProgressDeadlineSeconds; deadline != nil && *deadline <= spec.MinReadySeconds {
		r.add(specPath.Child("progressDeadlineSeconds"), "%d must be more than minReadySeconds", *deadline)
	}
	at := specPath.Child("strategy")
	oneOf(r, at.Child("type"), spec.Strategy.Type, "RollingUpdate", "Recreate")
	switch rolling := spec.Strategy.RollingUpdate; {
	case rolling == nil:
	case spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType:
		r.add(at.Child("rollingUpdate"), "must be left out when the type is Recreate")
	default:
		r.rollingUpdate(at.Child("rollingUpdate"), rolling.MaxUnavailable, rolling.MaxSurge)
	}
}

func validateReplicaSet(r *report, set *appsv1.ReplicaSet) {
	r.replicas(set.Spec.Replicas)
	r.workload(set.Spec.Selector, &set.Spec.Template, set.Spec.MinReadySeconds, nil)
}

func validateReplicationController(r *report, controller *corev1.ReplicationController) {
	spec := &controller.Spec
	r.replicas(spec.Replicas)
	if !r.required(templatePath, spec.Template != nil) {
		return
	}
	if r.required(selectorPath, len(spec.Selector) > 0) {
		r.selects(templatePath, labels.SelectorFromValidatedSet(spec.Selector), spec.Template)
	}
	r.longRunningTemplate(spec.Template, spec.MinReadySeconds, nil)
}

func validateStatefulSet(r *report, set *appsv1.StatefulSet) {
	spec := &set.Spec
	r.replicas(spec.Replicas)
	r.workload(spec.Selector, &spec.Template, spec.MinReadySeconds, spec.VolumeClaimTemplates)
	if spec.Ordinals != nil {
		atLeast(r, specPath.Child("ordinals", "start"), &spec.Ordinals.Start, 0)
	}
	oneOf(r, specPath.Child("podManagementPolicy"), spec.PodManagementPolicy, "OrderedReady", "Parallel")
	at := specPath.Child("updateStrategy")
	oneOf(r, at.Child("type"), spec.UpdateStrategy.Type, "RollingUpdate", "OnDelete")
	if rolling := spec.UpdateStrategy.RollingUpdate; rolling != nil {
		atLeast(r, at.Child("rollingUpdate", "partition"), rolling.Partition, 0)
		if spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
			r.add(at.Child("rollingUpdate"), "must be left out when the type is OnDelete")
		}
	}
}

func validateDaemonSet(r *report, set *appsv1.DaemonSet) {
	spec := &set.Spec
	r.workload(spec.Selector, &spec.Template, spec.MinReadySeconds, nil)
	atLeast(r, specPath.Child("revisionHistoryLimit"), spec.RevisionHistoryLimit, 0)
	at := specPath.Child("updateStrategy")
	oneOf(r, at.Child("type"), spec.UpdateStrategy.Type, "RollingUpdate", "OnDelete")
	if rolling := spec.UpdateStrategy.RollingUpdate; rolling != nil && spec.UpdateStrategy.Type == appsv1.RollingUpdateDaemonSetStrategyType {
		if r.rollingUpdate(at.Child("rollingUpdate"), rolling.MaxUnavailable, rolling.MaxSurge) {
			r.add(at.Child("rollingUpdate", "maxSurge"), "must be 0 unless maxUnavailable is")
		}
	}
}

func (r *report) replicas(replicas *int32) {
	at := specPath.Child("replicas")
	atLeast(r, at, replicas, 0)
	if replicas != nil && *replicas > MaxReplicas {
		r.add(at, "%d is more than syncd's limit of %d", *replicas, MaxReplicas)
	}
}

// workload checks what the kinds of the apps group share.
func (r *report) workload(selector *metav1.LabelSelector, template *corev1.PodTemplateSpec, minReady int32, claims []corev1.PersistentVolumeClaim) {
	if r.required(selectorPath, selector != nil) {
		if len(selector.MatchLabels)+len(selector.MatchExpressions) == 0 {
			r.add(selectorPath, "is empty, which would select every Pod; add matchLabels")
		}
		r.templateSelector(specPath, selector, template)
	}
	r.longRunningTemplate(template, minReady, claims)
}

func (r *report) templateSelector(spec *field.Path, selector *metav1.LabelSelector, template *corev1.PodTemplateSpec) {
	if !r.selector(spec.Child("selector"), selector) {
		return
	}
	if parsed, err := metav1.LabelSelectorAsSelector(selector); err != nil {
		r.add(spec.Child("selector"), "%v", err)
	} else {
		r.selects(spec.Child("template"), parsed, template)
	}
}

func (r *report) selects(at *field.Path, selector labels.Selector, template *corev1.PodTemplateSpec) {
	if !selector.Matches(labels.Set(template.Labels)) {
		r.add(at.Child("metadata", "labels"), "do not match the selector %q", selector.String())
	}
}

// longRunningTemplate checks the template of Pods that are meant to run for ever.
func (r *report) longRunningTemplate(template *corev1.PodTemplateSpec, minReady int32, claims []corev1.PersistentVolumeClaim) {
	r.template(templatePath, template, claims)
	atLeast(r, specPath.Child("minReadySeconds"), &minReady, 0)
	if policy := template.Spec.RestartPolicy; policy == corev1.RestartPolicyNever || policy == corev1.RestartPolicyOnFailure {
		r.add(templatePath.Child("spec", "restartPolicy"), "must be Always; use a Job for Pods that finish")
	}
	if template.Spec.ActiveDeadlineSeconds != nil {
		r.add(templatePath.Child("spec", "activeDeadlineSeconds"), "must be left out; use a Job for Pods that finish")
	}
}

// rollingUpdate checks maxUnavailable and maxSurge, and reports whether both are above zero.
func (r *report) rollingUpdate(at *field.Path, maxUnavailable, maxSurge *intstr.IntOrString) bool {
	unavailable := r.share(at.Child("maxUnavailable"), maxUnavailable)
	surge := r.countOrPercent(at.Child("maxSurge"), maxSurge)
	if unavailable == 0 && surge == 0 {
		r.add(at.Child("maxUnavailable"), "must not be 0 when maxSurge is 0")
	}
	return unavailable > 0 && surge > 0
}

// share is countOrPercent, but refuses more than 100%.
func (r *report) share(at *field.Path, value *intstr.IntOrString) int {
	n := r.countOrPercent(at, value)
	if n > 100 && value.Type == intstr.String {
		r.add(at, "%s is more than 100%%", value.StrVal)
	}
	return n
}

// countOrPercent returns the number, which is negative if it was refused.
func (r *report) countOrPercent(at *field.Path, value *intstr.IntOrString) int {
	if value == nil {
		return 0
	}
	if value.Type == intstr.Int {
		atLeast(r, at, &value.IntVal, 0)
		return int(value.IntVal)
	}
	n, err := strconv.Atoi(strings.TrimSuffix(value.StrVal, "%"))
	if err != nil || validation.IsValidPercent(value.StrVal) != nil {
		r.add(at, "%s is neither an unquoted number nor a percentage such as 25%%", quoted(value.StrVal))
		return -1
	}
	return n
}
