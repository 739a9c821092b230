package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"weak"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/lru"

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
		found := diagnose(live, candidate)
		if found.trouble != "" {
			cause = found.trouble
			break
		}
		cause = cmp.Or(cause, found.standing)
	}
	if cause != "" {
		health.Message += "; " + cause
	}
	return health
}

// diagnosis is what can be said of a Pod that is not ready. Both texts are empty if it has succeeded.
type diagnosis struct {
	trouble  string // empty if nothing is known to be wrong
	standing string
	// configs has the ConfigMaps and Secrets that it needs, as they were then.
	configs map[object.Key]weak.Pointer[state.Entry]
}

// diagnoses is keyed by a weak pointer to the Pod's entry, which never changes. Every status asks about the same Pods.
var diagnoses = lru.New(2000)

func diagnose(live *state.ReadTxn, entry *state.Entry) *diagnosis {
	if cached, ok := diagnoses.Get(weak.Make(entry)); ok && cached.(*diagnosis).holdsIn(live) {
		return cached.(*diagnosis)
	}
	pod, d := entry.Decode().(*corev1.Pod), &diagnosis{configs: map[object.Key]weak.Pointer[state.Entry]{}}
	if pod.Status.Phase == corev1.PodSucceeded {
		return d
	}
	d.standing = fmt.Sprintf("%s: %s, and not ready", entry.Key, cmp.Or(object.PodStatus(pod), string(corev1.PodPending)))
	if trouble := troubleOf(live, pod); trouble != "" {
		d.trouble = entry.Key.String() + ": " + trouble
	}
	for _, reference := range env.References(&pod.Spec) {
		key := reference.Kind.Key(pod.Namespace, reference.Name)
		d.configs[key] = weak.Make(live.Get(key))
	}
	diagnoses.Add(weak.Make(entry), d)
	return d
}

func (d *diagnosis) holdsIn(live *state.ReadTxn) bool {
	for key, was := range d.configs {
		if was != weak.Make(live.Get(key)) {
			return false
		}
	}
	return true
}

// troubleOf says what keeps a Pod from being ready. It is empty if its status gives no reason.
func troubleOf(live *state.ReadTxn, pod *corev1.Pod) string {
	if pod.Status.Reason == object.StartError { // no container has an exit code of its own
		return joinParts(pod.Status.Reason, pod.Status.Message)
	}
	for _, container := range object.ContainerStatuses(pod) {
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
	case waiting != nil && waiting.Message != "" || object.IsStuck(c):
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
