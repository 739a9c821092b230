package podman

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"

	"syncd/internal/object"
	"syncd/internal/state"
)

// containerLifecycle is what is remembered of one container of a Pod across its restarts.
type containerLifecycle struct {
	init        bool
	policy      corev1.RestartPolicy
	restarts    int32
	ran         bool // it has run before, so its next start is a restart
	last        *corev1.ContainerStateTerminated
	handled     time.Time // the end of the last run that was added to backoff
	backoff     backoff
	failure     string      // why the last try to start it failed
	killed      atomic.Bool // by a probe, which makes this run a failure whatever its exit status
	justStarted bool        // this daemon has just started it
	probes      *probes
}

// lifecyclesOf rebuilds each container's lifecycle from the Pod's stored status.
func lifecyclesOf(pod *corev1.Pod) map[string]*containerLifecycle {
	lifecycles := map[string]*containerLifecycle{}
	for i, spec := range object.Containers(&pod.Spec) {
		c := &containerLifecycle{init: i < len(pod.Spec.InitContainers), policy: pod.Spec.RestartPolicy}
		if c.init && c.policy == corev1.RestartPolicyAlways {
			c.policy = corev1.RestartPolicyOnFailure
		}
		if spec.RestartPolicy != nil {
			c.policy = corev1.RestartPolicy(*spec.RestartPolicy)
		}
		was := storedStatus(pod, spec.Name)
		c.restarts, c.last = was.RestartCount, was.LastTerminationState.Terminated
		c.ran = was.State.Running != nil || was.State.Terminated != nil || c.last != nil
		lifecycles[spec.Name] = c
	}
	return lifecycles
}

func storedStatus(pod *corev1.Pod, name string) corev1.ContainerStatus {
	for _, status := range object.ContainerStatuses(pod) {
		if status.Name == name {
			return status
		}
	}
	return corev1.ContainerStatus{}
}

func (c *containerLifecycle) isSidecar() bool {
	return c.init && c.policy == corev1.RestartPolicyAlways
}

func (c container) ended() bool {
	return !c.State.Running && !c.State.Paused && !c.State.StartedAt.IsZero()
}

// finished reports whether a container has ended, and is not to run again.
func (c *containerLifecycle) finished(now container) bool {
	return now.ended() && (c.policy == corev1.RestartPolicyNever || c.policy == corev1.RestartPolicyOnFailure && now.State.ExitCode == 0 && !c.killed.Load())
}

// letsLaterOnesStart reports whether the containers that come after an init container may start. A
// sidecar holds them back until it has started up, but not again once one of them has run.
func (w *worker) letsLaterOnesStart(name string, after []corev1.Container) bool {
	c, current := w.lifecycles[name], w.containers[name]
	if !c.isSidecar() {
		return current.ended() && current.State.ExitCode == 0
	}
	return c.probes != nil && c.probes.started.Load() ||
		slices.ContainsFunc(after, func(spec corev1.Container) bool { return !w.containers[spec.Name].State.StartedAt.IsZero() })
}

// backoffResetAfter is the length of a run after which a container's restart delay starts from zero again.
const backoffResetAfter = 10 * time.Minute

// runContainers starts the first container that is due: init containers one by one, and then the rest.
func (w *worker) runContainers(ctx context.Context, unmounted error) (wait time.Duration, err error) {
	wait = never
	specs := object.Containers(&w.pod.Spec)
	for i, spec := range specs {
		c, current := w.lifecycles[spec.Name], w.containers[spec.Name]
		if w.syncProbes(ctx, spec, c, current); current.ended() && !c.handled.Equal(current.State.FinishedAt) {
			if c.handled = current.State.FinishedAt; c.handled.Sub(current.State.StartedAt) >= backoffResetAfter {
				c.backoff = backoff{}
			}
			c.backoff.fail()
			w.log.Info("a container ended", zap.String("container", spec.Name), zap.Int32("exitCode", current.State.ExitCode))
		}
		switch {
		case current.State.Running, current.State.Paused, c.finished(current):
		case !w.sandbox.up(): // the Pod has finished, and this is a sidecar
		case c.backoff.left() > 0:
			wait = min(wait, c.backoff.left())
		default:
			w.start(ctx, spec, c, unmounted)
			if c.failure != "" && unmounted == nil && ctx.Err() == nil && w.hasOneTry() {
				return never, w.fail(ctx, object.StartError, "container "+spec.Name+": "+c.failure)
			}
			return now, nil
		}
		if c.init && !w.letsLaterOnesStart(spec.Name, specs[i+1:]) {
			break
		}
	}
	return wait, w.report(ctx, w.pod, nil)
}

// start starts a container, or notes in its lifecycle why it can't. Unmounted is why the Pod's volumes are not ready, or nil.
func (w *worker) start(ctx context.Context, spec corev1.Container, c *containerLifecycle, unmounted error) {
	defer w.outdated.Store(true)
	err := unmounted
	for _, mount := range spec.VolumeMounts {
		_, _, unsafe := w.volumes.source(w.pod, mount)
		if unsafe != nil {
			err = cmp.Or(err, fmt.Errorf("volume %s: %w", mount.Name, unsafe))
		}
	}
	current := w.containers[spec.Name]
	if err == nil {
		unnoted := w.runtime.noteStart(w.pod.UID, spec.Name, current)
		if unnoted != nil { // a full disk is no reason not to start
			w.log.Warn("its log will run on from the previous run's", zap.String("container", spec.Name), zap.Error(unnoted))
		}
		err = runCommand(ctx, "start", current.ID)
	}
	if err != nil {
		started, _ := state.PodEnv.Get(w.runtime.store.Read(), w.key.ID())
		c.failure = withoutSecrets(err, started).Error()
		c.backoff.fail()
		if ctx.Err() == nil {
			w.log.Warn("can't start: "+c.failure, zap.String("container", spec.Name))
		}
		return
	}
	if current.ended() {
		c.last = termination(current)
	}
	if c.ran {
		c.restarts++
	}
	c.killed.Store(false)
	c.ran, c.failure, c.justStarted = true, "", true
	w.log.Info("started a container", zap.String("container", spec.Name))
}

// syncProbes starts a container's probes when it runs, and stops them when that run ends.
func (w *worker) syncProbes(ctx context.Context, spec corev1.Container, c *containerLifecycle, current container) {
	if c.probes != nil && (!current.State.Running || !c.probes.since.Equal(current.State.StartedAt)) {
		c.probes.stop()
		c.probes = nil
	}
	if c.probes == nil && current.State.Running {
		c.probes, c.justStarted = w.probe(ctx, spec, c, current), false
	}
}

func (w *worker) stopProbes() {
	for _, c := range w.lifecycles {
		if c.probes != nil {
			c.probes.stop()
			c.probes = nil
		}
	}
}

// allFinished reports whether the Pod has run to its end. That may have happened before a reboot, and be missing from its status.
func (w *worker) allFinished() bool {
	return !slices.ContainsFunc(w.pod.Spec.Containers, func(spec corev1.Container) bool { return !w.lifecycles[spec.Name].finished(w.containers[spec.Name]) })
}
