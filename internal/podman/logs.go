package podman

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"syncd/internal/api"
)

// Podman keeps one log for all the runs of a container, and notes a start only after the process may
// have printed. So syncd notes the time just before each start, and cuts the log there.

// starts is a file in a Pod's folder: the times before the last three tries to start a container, oldest first.
type starts struct {
	Container string
	Times     []time.Time
}

// startsFile can't be a volume's folder, since no volume's name has a dot.
func (r *Runtime) startsFile(pod types.UID, name string) string {
	return filepath.Join(r.folder, string(pod), name+".starts")
}

// startsOf returns the times before a container's runs, less that of a try which has not started it.
func (r *Runtime) startsOf(pod types.UID, name string, c container) []time.Time {
	var noted starts
	text, _ := os.ReadFile(r.startsFile(pod, name)) // without it the log counts as one run
	if json.Unmarshal(text, &noted) != nil || noted.Container != c.ID {
		return nil
	}
	return slices.DeleteFunc(noted.Times, c.State.StartedAt.Before)
}

// noteStart is called just before a container is started again.
func (r *Runtime) noteStart(pod types.UID, name string, c container) error {
	if c.State.StartedAt.IsZero() {
		return nil
	}
	times := append(r.startsOf(pod, name, c), time.Now())
	text, err := json.Marshal(starts{Container: c.ID, Times: times[max(0, len(times)-3):]})
	file := r.startsFile(pod, name)
	err = errors.Join(err, os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file+".new", text, 0o600))
	if err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}

// Logs writes what one run of a container has printed: its latest or, with Previous, the one that its status calls the last.
// Between two runs, as in CrashLoopBackOff, those are the same.
func (r *Runtime) Logs(ctx context.Context, pod types.UID, status corev1.ContainerStatus, options corev1.PodLogOptions, out io.Writer) error {
	if err := r.Fault(); err != nil {
		return err
	}
	c, err := queryOne[container](ctx, "container", "inspect", idOf(status))
	if err != nil {
		return err
	}
	bounds := append([]time.Time{{}}, r.startsOf(pod, status.Name, c)...)
	since, until := bounds[len(bounds)-1], time.Time{}
	if options.Previous && (status.State.Waiting == nil || !c.ended()) {
		if len(bounds) == 1 {
			return fmt.Errorf("%w: the earlier run of container %q has no log of its own, since the container was made anew or an older syncd started it", api.ErrBadRequest, status.Name)
		}
		since, until = bounds[len(bounds)-2], since
	}
	if options.SinceSeconds != nil {
		since = later(since, time.Now().Add(-time.Duration(*options.SinceSeconds)*time.Second))
	} else if options.SinceTime != nil {
		since = later(since, options.SinceTime.Time)
	}
	args := []string{"logs", fmt.Sprint("--follow=", options.Follow && !options.Previous), fmt.Sprint("--timestamps=", options.Timestamps)}
	if !since.IsZero() {
		args = append(args, "--since="+since.Format(time.RFC3339Nano))
	}
	if !until.IsZero() {
		args = append(args, "--until="+until.Format(time.RFC3339Nano))
	}
	switch lines := options.TailLines; {
	case lines == nil || *lines < 0:
	case until.IsZero():
		args = append(args, fmt.Sprint("--tail=", *lines))
	default: // Podman would count from the end of the whole log
		var run bytes.Buffer
		err := printLogs(ctx, append(args, c.ID), &run)
		all := slices.Collect(bytes.Lines(run.Bytes()))
		_, _ = out.Write(bytes.Join(all[max(0, int64(len(all))-*lines):], nil)) // the client may have gone
		return err
	}
	return printLogs(ctx, append(args, c.ID), out)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func printLogs(ctx context.Context, args []string, out io.Writer) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	command := podman(ctx, args...)
	killWithParent(command)
	command.WaitDelay = 0                     // a slow reader must get the end too
	command.Stdout, command.Stderr = out, out // Podman passes the container's two streams on as its own
	if err := command.Run(); err != nil && !errors.Is(ctx.Err(), context.Canceled) {
		return fmt.Errorf("podman logs: %w", err)
	}
	return nil
}
