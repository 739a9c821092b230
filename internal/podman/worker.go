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
	outdated atomic.Bool // what it knows of Podman
	done     atomic.Bool

	sandbox    sandbox              // zero if there is none
	containers map[string]container // by their names in the Pod
	pod        *corev1.Pod          // as it was last seen in the store
	courses    map[string]*course
	volumes    volumes
	// obstacle is why the sandbox could not be made from these inputs. It stands until the retry.
	obstacle *obstacle
	inputs   string
	retry    backoff
}

// obstacle is why a Pod can't start, in the kubelet's terms.
type obstacle struct {
	reason, message string
	container       string // empty for all
}

func (o *obstacle) Error() string { return o.message }

func newWorker(r *Runtime, key object.Key) *worker {
	w := &worker{runtime: r, key: key, name: r.nameOf(key), log: r.log.With(zap.Stringer("object", key)), woken: make(chan struct{}, 1)}
	w.outdated.Store(true)
	return w
}

func (w *worker) wake() {
	select {
	case w.woken <- struct{}{}:
	default:
	}
}

func (w *worker) run(ctx context.Context) {
	defer w.runtime.lookSoon()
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
				w.runtime.lookSoon()
				sleep(ctx, retryEvery) // whatever wakes it meanwhile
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
	books := w.runtime.store.Read()
	var pod *corev1.Pod
	started, admitted := state.PodEnv.Get(books, w.key.ID())
	entry := books.Get(w.key)
	if entry != nil && admitted {
		pod = entry.Decode().(*corev1.Pod)
	}
	if !usable { // what runs goes on, and its probes still count
		if pod == nil || w.sandbox.Labels[uidLabel] != string(pod.UID) || w.courses == nil || entry.Finished {
			return retryEvery, nil
		}
		return retryEvery, w.storeStatus(ctx, pod, nil)
	}
	switch {
	case pod == nil && w.sandbox.ID == "":
		return 0, errGone
	case w.sandbox.ID != "" && (pod == nil || w.sandbox.Labels[uidLabel] != string(pod.UID)):
		return now, w.terminate(ctx)
	}
	if w.pod == nil || w.pod.UID != pod.UID {
		w.courses, w.volumes, w.inputs = coursesOf(pod), volumes{}, ""
	}
	if w.pod = pod; entry.Finished {
		return never, w.finish(ctx)
	}
	return w.converge(ctx, books, started)
}

// converge gives a live Pod its sandbox, and then runs its containers.
func (w *worker) converge(ctx context.Context, books *state.ReadTxn, started []env.Container) (time.Duration, error) {
	if refusals := Refusals(w.runtime.settings, w.pod); refusals != nil {
		if w.sandbox.ID != "" {
			return now, w.terminate(ctx)
		}
		return never, w.report(ctx, w.pod, &obstacle{reason: "Forbidden", message: refusals[0].Field + " " + refusals[0].Message})
	}
	inputs := inputsOf(w.pod, started)
	if inputs != w.inputs {
		w.inputs, w.obstacle, w.retry = inputs, nil, backoff{}
	}
	unmounted := w.volumes.prepare(ctx, w.runtime, w.pod, books)
	moved := unmounted == nil && w.sandbox.Labels[volumesLabel] != w.volumes.placement(w.runtime, w.pod)
	if w.sandbox.Labels[inputsLabel] == inputs && len(w.containers) == len(started) && (w.sandbox.up() && !moved || w.allOver()) {
		return w.runContainers(ctx, unmounted)
	}
	if unmounted != nil {
		return retryEvery, w.report(ctx, w.pod, &obstacle{reason: "FailedMount", message: unmounted.Error()})
	}
	if other, err := w.excludedBy(ctx, books); err != nil {
		return 0, err
	} else if other != "" {
		return retryEvery / 4, w.report(ctx, w.pod, &obstacle{reason: creating, message: "waiting for " + other + " to stop"})
	}
	if wait := w.retry.left(); wait > 0 {
		return wait, w.report(ctx, w.pod, w.obstacle)
	}
	if (!w.sandbox.up() || moved) && w.pod.Status.Phase == corev1.PodRunning && w.obstacle == nil { // as after a reboot
		if err := w.report(ctx, w.pod, &obstacle{reason: creating}); err != nil {
			return 0, err
		}
	}
	err := w.create(ctx, started)
	w.outdated.Store(true)
	if w.obstacle = nil; err != nil && ctx.Err() == nil {
		if !errors.As(err, &w.obstacle) {
			w.obstacle = &obstacle{reason: "CreateContainerError", message: err.Error()}
			w.runtime.lookSoon() // Podman itself may be at fault
		}
		w.retry.fail()
		w.log.Warn("can't start: "+w.obstacle.message, zap.String("reason", w.obstacle.reason))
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
		found, err := ask[container](ctx, append([]string{"container", "inspect"}, ids...)...)
		if err != nil {
			return err
		}
		for _, c := range found {
			c.State.Running = c.State.Running || c.State.Status == "stopping"
			containers[strings.TrimPrefix(c.Name, w.name+"-")] = c
		}
	}
	w.sandbox, w.containers = s, containers
	return nil
}
