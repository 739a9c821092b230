package sequence

import (
	"cmp"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"syncd/internal/health"
	"syncd/internal/object"
	"syncd/internal/state"
)

// This file tells from a hook's object how far the hook has come.

var workflow = object.GroupKind{Group: "argoproj.io", Kind: "Workflow"}

// runsToEnd reports whether an object of a kind does some work and then finishes.
func runsToEnd(key object.Key) bool {
	return key.Is(object.Job) || key.Is(object.Pod) || key.Is(workflow)
}

// ObjectOf returns the object of a hook, or nil if there is none or it is that of another run.
func ObjectOf(live *state.ReadTxn, hook state.HookRun) *state.Entry {
	if entry := live.Get(hook.Key); entry != nil && Bears(&entry.Object, hook) {
		return entry
	}
	return nil
}

// Bears reports whether an object was made by this run of a hook, going by its HookRunAnnotation.
func Bears(o *object.Object, hook state.HookRun) bool {
	return o.Decode().GetAnnotations()[object.HookRunAnnotation] == hook.Mark
}

// Observe returns a copy of a run, which may be nil, with each hook's state as of a snapshot.
func Observe(live *state.ReadTxn, stored *state.Run) *state.Run {
	if stored == nil {
		return nil
	}
	run := *stored
	run.Hooks = slices.Clone(run.Hooks)
	for i, hook := range run.Hooks {
		switch entry := ObjectOf(live, hook); {
		case hook.Ended() || hook.State == state.HookPending:
		case entry != nil:
			run.Hooks[i] = Judge(live, hook, entry)
		case hook.State == state.HookStarting && (hook.MayExpireAt.IsZero() || time.Now().Before(hook.MayExpireAt)):
			run.Hooks[i].State = state.HookPending // it never got there
		default:
			run.Hooks[i].State, run.Hooks[i].Message = state.HookFailed, "it was deleted before syncd saw it finish"
		}
	}
	return &run
}

// Judge returns a hook with the state that its object shows.
func Judge(live *state.ReadTxn, hook state.HookRun, entry *state.Entry) state.HookRun {
	hook.State, hook.Message = outcome(live, hook, entry)
	hook.Message = live.Hidden(hook.Key).Text(hook.Message)
	return hook
}

func outcome(live *state.ReadTxn, hook state.HookRun, entry *state.Entry) (_ state.HookState, message string) {
	if !live.Controlled(hook.Key.GroupKind()) || hook.Phase.IsHelms() && !hook.Key.Is(object.Job) && !hook.Key.Is(object.Pod) {
		return state.HookSucceeded, "" // nothing gives it a status, or Helm would not wait for one
	}
	switch t := entry.Decode().(type) {
	case *batchv1.Job:
		if end := object.JobEnd(t); end == nil {
			return state.HookRunning, ""
		} else if end.Type == batchv1.JobFailed {
			return state.HookFailed, cmp.Or(end.Message, end.Reason)
		}
		return state.HookSucceeded, ""
	case *corev1.Pod:
		return ofPhase(string(t.Status.Phase)), object.PodStatus(t)
	}
	if hook.Key.Is(workflow) {
		status, _ := entry.Tree()["status"].(object.Tree)
		phase, _ := status["phase"].(string)
		message, _ = status["message"].(string)
		return ofPhase(phase), message
	}
	found, healthy := health.OfStatus(live, entry)
	switch {
	case healthy:
		return state.HookSucceeded, ""
	case health.Finding{Health: found}.Failed():
		return state.HookFailed, found.Message
	}
	return state.HookRunning, ""
}

// ofPhase reads the phase of a Pod or a Workflow.
func ofPhase(phase string) state.HookState {
	switch phase {
	case "Succeeded":
		return state.HookSucceeded
	case "Failed", "Error":
		return state.HookFailed
	}
	return state.HookRunning
}

// PodsOf returns the Pods of a hook, newest first.
func PodsOf(live *state.ReadTxn, hook state.HookRun) (pods []*corev1.Pod) {
	entry := ObjectOf(live, hook)
	if entry == nil {
		return nil
	}
	for _, candidate := range append(slices.Clip(live.Owned(entry.UID)), entry) {
		if pod, ok := candidate.Decode().(*corev1.Pod); ok {
			pods = append(pods, pod)
		}
	}
	slices.SortFunc(pods, func(a, b *corev1.Pod) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), cmp.Compare(b.Name, a.Name))
	})
	return pods
}

// MustFinish reports whether a newer revision has to wait for a hook. It doesn't for one whose work hasn't begun
// and can't, or hasn't in time: the newer revision is most likely what mends it.
func MustFinish(live *state.ReadTxn, hook state.HookRun, timedOut bool) bool {
	if hook.State != state.HookRunning || !runsToEnd(hook.Key) {
		return false
	}
	stuck := timedOut && !hook.Key.Is(workflow)
	for _, pod := range PodsOf(live, hook) {
		if pod.Status.Phase == corev1.PodRunning {
			return true
		}
		for _, container := range object.ContainerStatuses(pod) {
			if container.State.Running != nil {
				return true
			}
			stuck = stuck || object.IsStuck(container)
		}
	}
	return !stuck
}
