package object

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Reasons in a Pod's status.
const (
	// StartError is why a Pod has failed whose container could not be started, as when its command doesn't exist.
	StartError = "StartError"
	// CrashLoop is why a container waits that keeps ending.
	CrashLoop = "CrashLoopBackOff"
	// ContainerCreating and PodInitializing are why a container waits when nothing is wrong.
	ContainerCreating = "ContainerCreating"
	PodInitializing   = "PodInitializing"
)

// Containers returns a Pod's init containers, and then the others.
func Containers(spec *corev1.PodSpec) []corev1.Container {
	return slices.Concat(spec.InitContainers, spec.Containers)
}

// ContainerStatuses returns the statuses of a Pod's init containers, and then those of the others.
func ContainerStatuses(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

// IsStuck reports whether a container waits because it can't start or keeps ending, and not because it is still starting.
func IsStuck(c corev1.ContainerStatus) bool {
	waiting := c.State.Waiting
	return waiting != nil && waiting.Reason != ContainerCreating && waiting.Reason != PodInitializing
}

// PodStatus is the one word that says how a Pod stands: why a container waits, or else its reason or phase.
func PodStatus(pod *corev1.Pod) string {
	word := cmp.Or(pod.Status.Reason, string(pod.Status.Phase))
	for _, container := range ContainerStatuses(pod) {
		if waiting := container.State.Waiting; waiting != nil && waiting.Reason != "" {
			if waiting.Reason == ContainerCreating && pod.Status.Message != "" {
				continue // the Pod's own reason says more
			}
			if word = waiting.Reason; waiting.Message != "" {
				break
			}
		}
	}
	return word
}

// PodTrouble says in a sentence why a Pod is not ready, if its status does.
func PodTrouble(pod *corev1.Pod) string {
	if pod.Status.Reason == StartError {
		return pod.Status.Message
	}
	for _, container := range ContainerStatuses(pod) {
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
