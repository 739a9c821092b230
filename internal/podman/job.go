package podman

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"syncd/internal/object"
)

// This file keeps a Pod that must run once from running twice, or from passing for a success when it was interrupted.

// lostExitCode is what containerd reports of a container whose end it didn't see.
const lostExitCode = 255

// noteLostRun corrects the state of a container that ran when the machine went down.
// Podman gives it no end, and the exit status 0, as though it had done its work.
func (c *container) noteLostRun() {
	// The times alone don't tell: Podman notes the start of a very short run after its end.
	unfinished := c.State.FinishedAt.IsZero() || c.State.Status == "created" && c.State.FinishedAt.Before(c.State.StartedAt)
	if c.ended() && c.State.ExitCode == 0 && unfinished {
		c.State.ExitCode, c.State.FinishedAt = lostExitCode, c.State.StartedAt
	}
}

// hasOneTry reports whether the runtime must not try the Pod's work again. That is then up to its Job, or to the sync whose hook it is.
func (w *worker) hasOneTry() bool {
	owner := metav1.GetControllerOfNoCopy(w.pod)
	awaited := owner != nil && object.OwnerKind(*owner) == object.Job || w.pod.Annotations[object.HookRunAnnotation] != ""
	return awaited && w.pod.Spec.RestartPolicy == corev1.RestartPolicyNever
}

// hasUsedItsTry reports whether a Pod has only one try, and new containers would be a second.
func (w *worker) hasUsedItsTry() bool {
	return w.hasOneTry() && slices.ContainsFunc(object.Containers(&w.pod.Spec), func(spec corev1.Container) bool {
		return w.lifecycles[spec.Name].ran || !w.containers[spec.Name].State.StartedAt.IsZero()
	})
}

// fail ends the Pod in the store. The next step stops what still runs of it.
func (w *worker) fail(ctx context.Context, reason, message string) error {
	failed := w.pod.DeepCopy()
	failed.Status = w.status(w.pod, nil)
	object.FailPod(&failed.Status, reason, message, stamp(time.Now()))
	return w.runtime.report(ctx, failed)
}
