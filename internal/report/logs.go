package report

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"syncd/internal/api"
	"syncd/internal/object"
)

// Logs writes what a container of a Pod has printed. That is the application's own output, so the caller must have checked a token.
func (r *Reporter) Logs(ctx context.Context, key object.Key, options corev1.PodLogOptions, out io.Writer) error {
	entry := r.engine.View().Store.Get(key)
	if entry == nil {
		return fmt.Errorf("%s %w", key, api.ErrNotFound)
	} else if r.Runtime == nil {
		return fmt.Errorf(`%w: %s is simulated, so it has no logs; set runtime = "podman" to run it`, api.ErrBadRequest, key)
	}
	pod := entry.Decode().(*corev1.Pod)
	name, names := cmp.Or(options.Container, pod.Spec.Containers[0].Name), []string{}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		names = append(names, status.Name)
		switch {
		case status.Name != name:
		case status.ContainerID == "":
			return fmt.Errorf("%w: container %q is waiting to start: %s", api.ErrBadRequest, name, object.PodStatus(pod))
		case options.Previous && status.LastTerminationState.Terminated == nil:
			return fmt.Errorf("%w: container %q has no earlier run", api.ErrBadRequest, name)
		default:
			return r.Runtime.Logs(ctx, pod.UID, status, options, out)
		}
	}
	return fmt.Errorf("%w: %s has no container %q; it has: %s", api.ErrBadRequest, key, name, strings.Join(names, ", "))
}
