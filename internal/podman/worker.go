package podman

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"

	"syncd/internal/env"
	"syncd/internal/object"
	"syncd/internal/state"
)

// worker makes the sandbox of one name equal to the Pod of that name. A slow
// pull or a long grace period holds up no other Pod.
type worker struct {
	runtime *Runtime
	key     object.Key
	name    string
	log     *zap.Logger

	woken    chan struct{}
	outdated atomic.Bool // sandbox and containers must be read from Podman again
	done     atomic.Bool

	sandbox    sandbox              // zero if there is none
	containers map[string]container // by their names in the Pod
	pod        *corev1.Pod          // as it was last seen in the store
	lifecycles map[string]*containerLifecycle
	volumes    volumes
	// startError is why the sandbox could not be made from these inputs. It is reported until the next try.
	startError *startError
	inputs     string
	retry      backoff
}

// startError is why a Pod can't start, in the kubelet's terms.
type startError struct {
	reason, message string
	container       string // empty for all
}

func (e *startError) Error() string { return e.message }

func newWorker(r *Runtime, key object.Key) *worker {
	w := &worker{runtime: r, key: key, name: r.nameOf(key), log: r.log.With(zap.Stringer("object", key)), woken: make(chan struct{}, 1)}
	w.outdated.Store(true)
	return w
}

func (w *worker) wake() { signal(w.woken) }

func (w *worker) run(ctx context.Context) {
	defer w.runtime.relistSoon()
	defer w.done.Store(true)
	defer w.stopProbes()
	for ctx.Err() == nil {
		wait, err := w.step(ctx)
		if errors.Is(err, errGone) {
			return
		} else if err != nil {
			w.outdated.Store(true)
			if wait = retryEvery; w.runtime.Fault() == nil && ctx.Err() == nil {
				w.log.Warn("trying again", zap.Error(err))
				w.runtime.relistSoon()
				sleep(ctx, retryEvery) // a wake-up must not cut this delay short
				continue
			}
		}
		select {
		case <-ctx.Done():
		case <-w.woken:
		case <-time.After(wait):
		}
	}
}

var errGone = errors.New("neither the Pod nor its sandbox is left")

// How long a worker waits for its next step, unless it is woken.
const (
	now   time.Duration = 0
	never               = 24 * time.Hour
)

// step does the next thing that is due, and returns how long until another is.
func (w *worker) step(ctx context.Context) (time.Duration, error) {
	usable := w.runtime.Fault() == nil
	if usable && w.outdated.Swap(false) {
		if err := w.observe(ctx); err != nil {
			return 0, err
		}
	}
	snapshot := w.runtime.store.Read()
	var pod *corev1.Pod
	started, admitted := state.PodEnv.Get(snapshot, w.key.ID())
	entry := snapshot.Get(w.key)
	if entry != nil && admitted {
		pod = entry.Decode().(*corev1.Pod)
	}
	if !usable { // running containers are unaffected, so their probes' results are still stored
		if pod == nil || w.sandbox.Labels[uidLabel] != string(pod.UID) || w.lifecycles == nil || entry.Finished {
			return retryEvery, nil
		}
		return retryEvery, w.storeStatus(ctx, pod, nil)
	}
	switch {
	case pod == nil && w.sandbox.ID == "":
		return 0, errGone
	case w.sandbox.ID != "" && (pod == nil || w.sandbox.Labels[uidLabel] != string(pod.UID)):
		return w.terminateInTurn(ctx, snapshot)
	}
	if w.pod == nil || w.pod.UID != pod.UID {
		w.lifecycles, w.volumes, w.inputs = lifecyclesOf(pod), volumes{}, ""
	}
	if w.pod = pod; entry.Finished {
		return never, w.finish(ctx)
	}
	return w.converge(ctx, snapshot, started)
}

// converge gives a live Pod its sandbox, and then runs its containers.
func (w *worker) converge(ctx context.Context, snapshot *state.ReadTxn, started []env.Container) (time.Duration, error) {
	if refusals := Refusals(w.runtime.settings, w.pod); refusals != nil {
		if w.sandbox.ID != "" {
			return now, w.terminate(ctx)
		}
		return never, w.report(ctx, w.pod, &startError{reason: "Forbidden", message: refusals[0].Field + " " + refusals[0].Message})
	}
	inputs := inputsOf(w.pod, started)
	if inputs != w.inputs {
		w.inputs, w.startError, w.retry = inputs, nil, backoff{}
	}
	unmounted := w.volumes.prepare(ctx, w.runtime, w.pod, snapshot)
	moved := unmounted == nil && w.sandbox.Labels[volumesLabel] != w.volumes.placement(w.runtime, w.pod)
	if w.sandbox.Labels[inputsLabel] == inputs && len(w.containers) == len(started) && (w.sandbox.up() && !moved || w.allFinished()) {
		return w.runContainers(ctx, unmounted)
	}
	if w.hasUsedItsTry() {
		return never, w.fail(ctx, "ContainerStatusUnknown", "its containers were lost before they ended, and restartPolicy is Never")
	}
	if unmounted != nil {
		return retryEvery, w.report(ctx, w.pod, &startError{reason: "FailedMount", message: unmounted.Error()})
	}
	if other, err := w.excludedBy(ctx, snapshot); err != nil {
		return 0, err
	} else if other != "" {
		return retryEvery / 4, w.report(ctx, w.pod, &startError{reason: object.ContainerCreating, message: "waiting for " + other + " to stop"})
	}
	if wait := w.retry.left(); wait > 0 {
		return wait, w.report(ctx, w.pod, w.startError)
	}
	if (!w.sandbox.up() || moved) && w.pod.Status.Phase == corev1.PodRunning && w.startError == nil { // as after a reboot
		if err := w.report(ctx, w.pod, &startError{reason: object.ContainerCreating}); err != nil {
			return 0, err
		}
	}
	err := w.create(ctx, started)
	w.outdated.Store(true)
	if w.startError = nil; err != nil && ctx.Err() == nil {
		if !errors.As(err, &w.startError) {
			w.startError = &startError{reason: "CreateContainerError", message: err.Error()}
			w.runtime.relistSoon() // Podman itself may be at fault
		}
		w.retry.fail()
		w.log.Warn("can't start: "+w.startError.message, zap.String("reason", w.startError.reason))
	}
	return now, nil
}

func (w *worker) observe(ctx context.Context) error {
	began := time.Now()
	listed, err := w.runtime.sandboxes(ctx, "--filter", "name="+w.name)
	if err != nil {
		return err
	}
	s, containers := listed[w.name], map[string]container{}
	w.runtime.addresses.set(w.name, s, began)
	var ids []string
	for _, m := range s.Containers {
		if strings.HasPrefix(m.Names, w.name+"-") {
			ids = append(ids, m.ID)
		}
	}
	if ids != nil {
		found, err := query[container](ctx, append([]string{"container", "inspect"}, ids...)...)
		if err != nil {
			return err
		}
		for _, c := range found {
			c.State.Running = c.State.Running || c.State.Status == "stopping"
			c.noteLostRun()
			containers[strings.TrimPrefix(c.Name, w.name+"-")] = c
		}
	}
	w.sandbox, w.containers = s, containers
	return nil
}
