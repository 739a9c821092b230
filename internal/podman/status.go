package podman

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"syncd/internal/object"
)

// report stores the Pod's status as Podman has just shown it, with why it can't start if blocked is not nil.
func (w *worker) report(ctx context.Context, pod *corev1.Pod, blocked *startError) error {
	assumed := blocked == nil && w.assumesReadiness() // asked first, since a probe may answer at any moment
	if err := w.storeStatus(ctx, pod, blocked); err != nil || assumed {
		return err
	}
	return w.runtime.confirm(pod)
}

// assumesReadiness reports whether a container counts as ready only because it was before syncd started.
func (w *worker) assumesReadiness() bool {
	for _, c := range w.lifecycles {
		if c.probes != nil && c.probes.assumed.Load() {
			return true
		}
	}
	return false
}

// storeStatus stores the Pod's status, if it has changed.
func (w *worker) storeStatus(ctx context.Context, pod *corev1.Pod, blocked *startError) error {
	next := *pod
	if next.Status = w.status(pod, blocked); equality.Semantic.DeepEqual(next.Status, pod.Status) {
		return nil
	}
	return w.runtime.report(ctx, &next)
}

// status says what a kubelet would.
func (w *worker) status(pod *corev1.Pod, blocked *startError) corev1.PodStatus {
	was := pod.Status
	status := corev1.PodStatus{
		Phase: corev1.PodPending, PodIP: was.PodIP, PodIPs: was.PodIPs, HostIP: was.HostIP, HostIPs: was.HostIPs, QOSClass: was.QOSClass,
		StartTime: cmp.Or(was.StartTime, new(stamp(time.Now()))),
	}
	initialized, ready, begun, finished, failed, lastFailure := true, true, true, true, false, ""
	specs := object.Containers(&pod.Spec)
	for i, spec := range specs {
		c, current := w.lifecycles[spec.Name], w.containers[spec.Name]
		s := containerStatus(spec, c, current)
		switch waiting := s.State.Waiting; {
		case blocked != nil && (blocked.container == "" || blocked.container == spec.Name):
			s.State, s.Ready = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: blocked.reason, Message: blocked.message}}, false
		case waiting != nil && waiting.Reason == object.ContainerCreating && !initialized:
			waiting.Reason = object.PodInitializing
		}
		if c.probes != nil && !s.Ready && c.probes.lastFailure.Load() != nil {
			lastFailure = cmp.Or(lastFailure, fmt.Sprintf("container %s: %s", spec.Name, *c.probes.lastFailure.Load()))
		}
		ready, failed = ready && s.Ready, failed || c.finished(current) && current.State.ExitCode != 0
		if c.init {
			initialized = initialized && w.letsLaterOnesStart(spec.Name, specs[i+1:])
			status.InitContainerStatuses = append(status.InitContainerStatuses, s)
		} else {
			begun, finished = begun && !current.State.StartedAt.IsZero(), finished && c.finished(current)
			status.ContainerStatuses = append(status.ContainerStatuses, s)
		}
	}
	switch {
	case failed && (finished || !initialized):
		status.Phase = corev1.PodFailed
	case finished:
		status.Phase = corev1.PodSucceeded
	case begun:
		status.Phase = corev1.PodRunning
	}
	status.Conditions = []corev1.PodCondition{
		condition(was, corev1.PodInitialized, initialized, ""),
		condition(was, corev1.PodReady, ready, lastFailure),
		condition(was, corev1.ContainersReady, ready, lastFailure),
	}
	return status
}

func containerStatus(spec corev1.Container, c *containerLifecycle, current container) corev1.ContainerStatus {
	s := corev1.ContainerStatus{Name: spec.Name, Image: spec.Image, ImageID: current.Image, RestartCount: c.restarts, Started: new(false)}
	if s.LastTerminationState.Terminated = c.last; current.ID != "" {
		s.ContainerID = "podman://" + current.ID
	}
	switch {
	case current.State.Running, current.State.Paused:
		s.State.Running = &corev1.ContainerStateRunning{StartedAt: stamp(current.State.StartedAt)}
		*s.Started = c.probes != nil && c.probes.started.Load()
		s.Ready = *s.Started && c.probes.ready.Load() && !current.State.Paused && (!c.init || c.isSidecar())
	case c.finished(current):
		s.State.Terminated, s.Ready = termination(current), c.init && current.State.ExitCode == 0
	case c.failure != "":
		s.State.Waiting = &corev1.ContainerStateWaiting{Reason: "RunContainerError", Message: c.failure}
	case current.ended():
		s.LastTerminationState.Terminated = termination(current)
		s.State.Waiting = &corev1.ContainerStateWaiting{Reason: object.CrashLoop, Message: fmt.Sprintf("it exited with status %d, and is started again at %s",
			current.State.ExitCode, c.backoff.until.UTC().Format("15:04:05 MST"))}
	default:
		s.State.Waiting = &corev1.ContainerStateWaiting{Reason: object.ContainerCreating}
	}
	return s
}

func termination(c container) *corev1.ContainerStateTerminated {
	reason := "Completed"
	if c.State.OOMKilled {
		reason = "OOMKilled"
	} else if c.State.ExitCode != 0 {
		reason = "Error"
	}
	return &corev1.ContainerStateTerminated{ExitCode: c.State.ExitCode, Reason: reason, StartedAt: stamp(c.State.StartedAt), FinishedAt: stamp(c.State.FinishedAt)}
}

func condition(was corev1.PodStatus, kind corev1.PodConditionType, holds bool, message string) corev1.PodCondition {
	c := corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, Message: message, LastTransitionTime: stamp(time.Now())}
	if holds {
		c.Status = corev1.ConditionTrue
	}
	if at := slices.IndexFunc(was.Conditions, func(old corev1.PodCondition) bool { return old.Type == kind && old.Status == c.Status }); at >= 0 {
		c.LastTransitionTime = was.Conditions[at].LastTransitionTime
	}
	return c
}

// stamp is a time as the store keeps it.
func stamp(t time.Time) metav1.Time { return metav1.NewTime(t.Truncate(time.Second)) }
