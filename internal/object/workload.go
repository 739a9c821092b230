package object

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// The annotations that syncd reads or writes.
const (
	PruneAnnotation       = "syncd/prune"
	ReplaceAnnotation     = "syncd/replace"
	RestartOnConfigChange = "syncd/restart-on-config-change"
	// HookRunAnnotation marks an object that syncd created as a hook.
	HookRunAnnotation = "syncd/hook-run"
	// SourceAnnotation names, in a cluster, the source that wrote an object.
	SourceAnnotation = "syncd/source"
	// ConfigHashAnnotation on a Pod template rolls a workload whose config has changed.
	ConfigHashAnnotation = "syncd/config-hash"
	// RestartedAtAnnotation on a Pod template rolls a workload, as `kubectl rollout restart` does.
	RestartedAtAnnotation = "kubectl.kubernetes.io/restartedAt"
	RevisionAnnotation    = "deployment.kubernetes.io/revision"
	LastAppliedAnnotation = corev1.LastAppliedConfigAnnotation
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

// OwnerKind returns the kind that an owner reference names.
func OwnerKind(ref metav1.OwnerReference) GroupKind {
	return GroupKind{Group: schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).Group, Kind: ref.Kind}
}

// Annotate sets one annotation.
func Annotate(meta metav1.Object, name, value string) {
	annotations := meta.GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	annotations[name] = value
	meta.SetAnnotations(annotations)
}

// PodStatus is the one word that says how a Pod stands: why a container waits, or else its reason or phase.
func PodStatus(pod *corev1.Pod) string {
	word := cmp.Or(pod.Status.Reason, string(pod.Status.Phase))
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := container.State.Waiting; waiting != nil && waiting.Reason != "" {
			if waiting.Reason == "ContainerCreating" && pod.Status.Message != "" {
				continue // the Pod's own reason says more
			}
			if word = waiting.Reason; waiting.Message != "" {
				break
			}
		}
	}
	return word
}

// HasEnded reports whether a Pod has succeeded or failed, which is for good.
func HasEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// FailPod changes a status to that of a Pod that is ended before its time. Each container keeps how its last run ended, if one has.
func FailPod(status *corev1.PodStatus, reason, message string, now metav1.Time) {
	status.Phase, status.Reason, status.Message = corev1.PodFailed, reason, message
	status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse, Reason: "PodFailed", LastTransitionTime: now}}
	for _, containers := range [][]corev1.ContainerStatus{status.InitContainerStatuses, status.ContainerStatuses} {
		for i, c := range containers {
			unknown := &corev1.ContainerStateTerminated{ExitCode: 137, Reason: reason, FinishedAt: now} // as a kubelet reports one that it lost sight of
			containers[i].State = corev1.ContainerState{Terminated: cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated, unknown)}
			containers[i].Ready = false
		}
	}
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

// StartError is why a Pod has failed whose container could not be started, as when its command doesn't exist.
const StartError = "StartError"

// CrashLoop is why a container waits that keeps ending.
const CrashLoop = "CrashLoopBackOff"

// PodTrouble says in a sentence why a Pod is not ready, if its status does.
func PodTrouble(pod *corev1.Pod) string {
	if pod.Status.Reason == StartError {
		return pod.Status.Message
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := container.State.Waiting; waiting != nil && waiting.Message != "" {
			return waiting.Message
		} else if ended := container.State.Terminated; ended != nil && ended.ExitCode != 0 {
			return fmt.Sprintf("container %s exited with status %d", container.Name, ended.ExitCode)
		}
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady && condition.Message != "" {
			return condition.Message
		}
	}
	return pod.Status.Message
}

// Addresses returns a Service's cluster IP and node ports, which no other Service may have.
func Addresses(service *corev1.Service) (addresses []string) {
	if ip := service.Spec.ClusterIP; ip != "" && ip != corev1.ClusterIPNone {
		addresses = append(addresses, ip)
	}
	for _, port := range service.Spec.Ports {
		if port.NodePort != 0 {
			addresses = append(addresses, strconv.Itoa(int(port.NodePort)))
		}
	}
	return addresses
}

// PodSpec returns the spec of a Pod, or of a workload's Pods, or else nil.
func PodSpec(t Typed) *corev1.PodSpec {
	if pod, ok := t.(*corev1.Pod); ok {
		return &pod.Spec
	}
	if template := PodTemplate(t); template != nil {
		return &template.Spec
	}
	return nil
}

// FieldManager is the name under which syncd writes to a cluster.
const FieldManager = "syncd"

// RestartsOnConfigChange reports whether a workload asks for its stale Pods to be replaced.
func RestartsOnConfigChange(workload Typed) bool {
	return workload.GetAnnotations()[RestartOnConfigChange] == "true" || PodTemplate(workload).Annotations[RestartOnConfigChange] == "true"
}
