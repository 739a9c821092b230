package podman

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Logs writes what a container has printed, over all of its runs. With Previous, that ends before the current one.
func (r *Runtime) Logs(ctx context.Context, status corev1.ContainerStatus, options corev1.PodLogOptions, out io.Writer) error {
	if err := r.Fault(); err != nil {
		return err
	}
	args := []string{"logs", fmt.Sprint("--follow=", options.Follow), fmt.Sprint("--timestamps=", options.Timestamps)}
	if lines := options.TailLines; lines != nil && *lines >= 0 {
		args = append(args, fmt.Sprint("--tail=", *lines))
	}
	if options.SinceSeconds != nil {
		args = append(args, fmt.Sprint("--since=", *options.SinceSeconds, "s"))
	} else if options.SinceTime != nil {
		args = append(args, "--since="+options.SinceTime.Format(time.RFC3339))
	}
	if last := status.LastTerminationState.Terminated; options.Previous && last != nil {
		args = append(args, "--until="+last.FinishedAt.Add(time.Second).Format(time.RFC3339))
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	command := podman(ctx, append(args, strings.TrimPrefix(status.ContainerID, "podman://"))...)
	killWithParent(command)
	command.Stdout, command.Stderr = out, out // Podman passes the container's two streams on as its own
	if err := command.Run(); err != nil && !errors.Is(ctx.Err(), context.Canceled) {
		return fmt.Errorf("podman logs: %w", err)
	}
	return nil
}
