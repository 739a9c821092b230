package object

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// RolloutComplete is the reason of a Deployment's Progressing condition once its rollout is done.
const RolloutComplete = "NewReplicaSetAvailable"

// SameTemplate reports whether two Pod templates are equal but for the label by which a Deployment tells its ReplicaSets apart.
func SameTemplate(a, b corev1.PodTemplateSpec) bool {
	a.Labels, b.Labels = maps.Clone(a.Labels), maps.Clone(b.Labels)
	delete(a.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
	delete(b.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
	first, _ := a.Marshal()
	second, _ := b.Marshal()
	return slices.Equal(first, second) || equality.Semantic.DeepEqual(a, b) // 1Gi is 1073741824
}

// Ordinals returns the numbers of the Pods that a defaulted StatefulSet wants: from first up to, and without, end.
func Ordinals(set *appsv1.StatefulSet) (first, end int) {
	if set.Spec.Ordinals != nil {
		first = int(set.Spec.Ordinals.Start)
	}
	return first, first + int(*set.Spec.Replicas)
}

// SplitOrdinal splits the name of a StatefulSet's Pod, such as db-0. It reports false for a name of another form.
func SplitOrdinal(pod string) (set string, ordinal int, ok bool) {
	at := strings.LastIndexByte(pod, '-')
	ordinal, err := strconv.Atoi(pod[at+1:])
	return pod[:max(0, at)], ordinal, at > 0 && err == nil && strconv.Itoa(ordinal) == pod[at+1:]
}

// Surges reports whether a DaemonSet starts its new Pod before it stops the old one.
func Surges(set *appsv1.DaemonSet) bool {
	rolling := set.Spec.UpdateStrategy.RollingUpdate
	if rolling == nil {
		return false
	}
	surge, _ := intstr.GetScaledValueFromIntOrPercent(rolling.MaxSurge, 1, true) // absent is zero
	return surge > 0
}

// RestartsOnConfigChange reports whether a workload asks for its stale Pods to be replaced.
func RestartsOnConfigChange(workload Typed) bool {
	return workload.GetAnnotations()[RestartOnConfigChange] == "true" || PodTemplate(workload).Annotations[RestartOnConfigChange] == "true"
}
