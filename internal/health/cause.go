package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"syncd/internal/env"
	"syncd/internal/object"
	"syncd/internal/state"
)

// podsAsked bounds the Pods of one workload that are decoded in search of a cause.
const podsAsked = 10

// withCause adds to the message of an unhealthy workload the Pod that holds it back, and why.
func withCause(live *state.ReadTxn, key object.Key, health state.Health) state.Health {
	entry := live.Get(key)
	if entry == nil {
		return health
	}
	pods := slices.DeleteFunc(live.Pods(entry), func(pod *state.Entry) bool { return pod.Ready })
	slices.SortFunc(pods, func(a, b *state.Entry) int { return cmp.Compare(b.Created, a.Created) })
	var cause string
	for _, candidate := range pods[:min(len(pods), podsAsked)] {
		pod := candidate.Decode().(*corev1.Pod)
		if pod.Status.Phase == corev1.PodSucceeded {
			continue
		}
		trouble := troubleOf(live, pod)
		if trouble != "" {
			cause = candidate.Key.String() + ": " + trouble
			break
		}
		cause = cmp.Or(cause, fmt.Sprintf("%s: %s, and not ready", candidate.Key, cmp.Or(object.PodStatus(pod), string(corev1.PodPending))))
	}
	if cause != "" {
		health.Message += "; " + cause
	}
	return health
}

// troubleOf says what keeps a Pod from being ready. It is empty if its status gives no reason.
func troubleOf(live *state.ReadTxn, pod *corev1.Pod) string {
	if pod.Status.Reason == object.StartError { // no container has an exit code of its own
		return joinParts(pod.Status.Reason, pod.Status.Message)
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if trouble := containerTrouble(container); trouble != "" {
			return "container " + container.Name + " " + trouble
		}
	}
	if pod.Status.Message != "" {
		return joinParts(pod.Status.Reason, pod.Status.Message)
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return joinParts(condition.Reason, condition.Message)
		}
	}
	if pod.Status.Phase == corev1.PodPending { // a kubelet tells of a volume that it can't mount only in an Event
		for _, container := range env.Resolve(pod, live) {
			if container.Blocked() {
				return container.Error
			}
		}
	}
	return object.PodTrouble(pod)
}

// containerTrouble leaves out the message of a container that has ended, which is the application's own output.
func containerTrouble(c corev1.ContainerStatus) string {
	waiting, last := c.State.Waiting, c.LastTerminationState.Terminated
	switch ended := c.State.Terminated; {
	case c.Ready:
		return ""
	case ended != nil && ended.ExitCode != 0:
		return "ended with " + exitOf(ended)
	case waiting != nil && waiting.Reason == object.CrashLoop && last != nil:
		return "is in " + object.CrashLoop + " after " + exitOf(last)
	case waiting != nil && (waiting.Message != "" || waiting.Reason != "ContainerCreating" && waiting.Reason != "PodInitializing"):
		return "waits: " + joinParts(waiting.Reason, waiting.Message)
	case c.State.Running != nil && last != nil && last.ExitCode != 0:
		return "is not ready, and its last run ended with " + exitOf(last)
	}
	return ""
}

func exitOf(ended *corev1.ContainerStateTerminated) string {
	if ended.Reason == "" || ended.Reason == "Error" || ended.Reason == "Completed" {
		return fmt.Sprint("exit code ", ended.ExitCode)
	}
	return fmt.Sprintf("exit code %d (%s)", ended.ExitCode, ended.Reason)
}

func joinParts(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}
