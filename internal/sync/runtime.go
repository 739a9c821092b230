package sync

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"syncd/internal/config"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// Runtime runs the embedded store's Pods. The engine only asks it things; it never waits for it in a sync.
type Runtime interface {
	// Fault says why no container can be started or stopped, or is nil.
	Fault() error
	// Warnings says what it does not do for each object.
	Warnings() map[object.Key]object.Problems
	Logs(ctx context.Context, container corev1.ContainerStatus, options corev1.PodLogOptions, out io.Writer) error
}

// runtimeStandIn is a target that can give the runtime's warnings while none runs, as in a plan or a single sync.
type runtimeStandIn interface {
	Warnings(live *state.ReadTxn) map[object.Key]object.Problems
}

// RuntimeStatus is how the runtime stands.
type RuntimeStatus struct {
	Name  config.Runtime `json:"name"`
	Error string         `json:"error,omitempty"`
}

func (e *Engine) runtimeStatus() *RuntimeStatus {
	if e.Runtime == nil {
		return nil
	}
	status := &RuntimeStatus{Name: e.config.Target.Runtime}
	if err := e.Runtime.Fault(); err != nil {
		status.Error = err.Error()
	}
	return status
}

// runtimeWarnings returns those about the objects of one source, each at its manifest.
func (e *Engine) runtimeWarnings(view reconcile.View, source string) (found object.Problems) {
	var warnings map[object.Key]object.Problems
	if e.Runtime != nil {
		warnings = e.Runtime.Warnings()
	} else if target, ok := e.target.(runtimeStandIn); ok {
		warnings = target.Warnings(view.Store)
	}
	for _, key := range slices.SortedFunc(maps.Keys(warnings), object.Key.Compare) {
		if record := view.Record(key); record != nil && record.Source == source {
			for _, warning := range warnings[key] {
				warning.File, warning.Line = record.File, record.Line
				found = append(found, warning)
			}
		}
	}
	return found
}

// Control runs controllers' own work, which is nobody's drift, in a transaction.
func (e *Engine) Control(ctx context.Context, work func(*state.WriteTxn) error) error {
	return e.write(ctx, func(w *writer) error {
		err := work(w.txn)
		w.track(nil, reconcile.Cause{Source: true})
		return err
	})
}

// Logs writes what a container of a Pod has printed. That is the application's own output, so the caller must have checked a token.
func (e *Engine) Logs(ctx context.Context, key object.Key, options corev1.PodLogOptions, out io.Writer) error {
	entry := e.store.Read().Get(key)
	if entry == nil {
		return fmt.Errorf("%s %w", key, ErrNotFound)
	} else if e.Runtime == nil {
		return fmt.Errorf(`%w: %s is simulated, so it has no logs; set runtime = "podman" to run it`, ErrBadRequest, key)
	}
	pod := entry.Decode().(*corev1.Pod)
	name, names := cmp.Or(options.Container, pod.Spec.Containers[0].Name), []string{}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		switch names = append(names, status.Name); {
		case status.Name != name:
		case status.ContainerID == "":
			return fmt.Errorf("%w: container %q is waiting to start: %s", ErrBadRequest, name, object.PodStatus(pod))
		case options.Previous && status.LastTerminationState.Terminated == nil:
			return fmt.Errorf("%w: container %q has no earlier run", ErrBadRequest, name)
		default:
			return e.Runtime.Logs(ctx, status, options, out)
		}
	}
	return fmt.Errorf("%w: %s has no container %q; it has: %s", ErrBadRequest, key, name, strings.Join(names, ", "))
}
