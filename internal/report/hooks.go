package report

import (
	"context"
	"io"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"syncd/internal/api"
	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/sequence"
	"syncd/internal/state"
)

// hooksOf lists the hooks of an app's last run, which may be nil. A SyncFail hook is listed once it has started.
func hooksOf(live *state.ReadTxn, stored *state.Run) (hooks []api.Hook) {
	if stored == nil {
		return nil
	}
	for _, hook := range stored.Hooks {
		if hook.State == state.HookPending && (stored.Done || hook.Phase.Stage() == app.OnFailure) {
			continue
		}
		listed := api.Hook{Reference: api.Reference(hook.Key), Phase: hook.Phase, State: hook.State, Exists: live.Get(hook.Key) != nil}
		if hook.State == state.HookFailed {
			listed.Message = hook.Message
			listed.Pod, listed.Container = lastContainer(sequence.PodsOf(live, hook))
		}
		hooks = append(hooks, listed)
	}
	return hooks
}

// lastContainer names the container whose output most likely tells why a hook failed. The Pods come newest first.
func lastContainer(pods []*corev1.Pod) (pod, container string) {
	failed := func(end *corev1.ContainerStateTerminated) bool { return end != nil && end.ExitCode != 0 }
	for _, candidate := range pods {
		for _, status := range slices.Concat(candidate.Status.InitContainerStatuses, candidate.Status.ContainerStatuses) {
			if failed(status.State.Terminated) || failed(status.LastTerminationState.Terminated) {
				return candidate.Name, status.Name
			}
		}
	}
	if len(pods) == 0 {
		return "", ""
	}
	return pods[0].Name, pods[0].Spec.Containers[0].Name
}

// HookLog writes the last lines of a failed hook that has a Pod, on any target. The caller must have checked a token, as for Logs.
func (r *Reporter) HookLog(ctx context.Context, hook api.Hook, lines int64, out io.Writer) error {
	pod := object.Pod.Key(hook.Namespace, hook.Pod)
	if remote := r.engine.Remote(); remote != nil {
		return remote.Logs(ctx, pod, hook.Container, lines, out)
	}
	return r.Logs(ctx, pod, corev1.PodLogOptions{Container: hook.Container, TailLines: &lines}, out)
}
