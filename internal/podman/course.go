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

	"syncd/internal/state"
)

// course is the life of one container of a Pod, across its runs.
type course struct {
	init     bool
	policy   corev1.RestartPolicy
	restarts int32
	ran      bool // so its next start is a restart
	last     *corev1.ContainerStateTerminated
	handled  time.Time // the end of the run that backoff has counted
	backoff  backoff
	failure  string      // of the last try to start it
	killed   atomic.Bool // by a probe, which makes this run a failure whatever its exit status
	fresh    bool        // this daemon has just started it
	probes   *probes
}

// coursesOf takes up where the stored status left off.
func coursesOf(pod *corev1.Pod) map[string]*course {
	courses := map[string]*course{}
	for i, spec := range containersOf(&pod.Spec) {
		c := &course{init: i < len(pod.Spec.InitContainers), policy: pod.Spec.RestartPolicy}
		if c.init && c.policy == corev1.RestartPolicyAlways {
			c.policy = corev1.RestartPolicyOnFailure
		}
		if spec.RestartPolicy != nil {
			c.policy = corev1.RestartPolicy(*spec.RestartPolicy)
		}
		was := storedStatus(pod, spec.Name)
		c.restarts, c.last = was.RestartCount, was.LastTerminationState.Terminated
		c.ran = was.State.Running != nil || was.State.Terminated != nil || c.last != nil
		courses[spec.Name] = c
	}
	return courses
}

func storedStatus(pod *corev1.Pod, name string) corev1.ContainerStatus {
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if status.Name == name {
			return status
		}
	}
	return corev1.ContainerStatus{}
}

func (c *course) isSidecar() bool { return c.init && c.policy == corev1.RestartPolicyAlways }

func (c container) ended() bool {
	return !c.State.Running && !c.State.Paused && !c.State.StartedAt.IsZero()
}

// over reports whether a container has ended, and is not to run again.
func (c *course) over(now container) bool {
	return now.ended() && (c.policy == corev1.RestartPolicyNever || c.policy == corev1.RestartPolicyOnFailure && now.State.ExitCode == 0 && !c.killed.Load())
}

// passed reports whether the containers that come after an init container may start. A
// sidecar holds them back until it has started up, but not again once one of them has run.
func (w *worker) passed(name string, after []corev1.Container) bool {
	c, current := w.courses[name], w.containers[name]
	if !c.isSidecar() {
		return current.ended() && current.State.ExitCode == 0
	}
	return c.probes != nil && c.probes.started.Load() ||
		slices.ContainsFunc(after, func(spec corev1.Container) bool { return !w.containers[spec.Name].State.StartedAt.IsZero() })
}

const (
	maxBackoff = 5 * time.Minute
	// A run of this length clears a container's record.
	goodRun = 10 * time.Minute
)

// backoff spaces out tries: the first again at once, then after 1 s, 2 s, 4 s and so on.
type backoff struct {
	delay time.Duration
	until time.Time
}

func (b *backoff) fail() {
	b.until, b.delay = time.Now().Add(b.delay), min(max(2*b.delay, time.Second), maxBackoff)
}

func (b *backoff) left() time.Duration { return time.Until(b.until) }

// runContainers starts the first container that is due: init containers one by one, and then the rest.
func (w *worker) runContainers(ctx context.Context, unmounted error) (wait time.Duration, err error) {
	wait = never
	specs := containersOf(&w.pod.Spec)
	for i, spec := range specs {
		c, current := w.courses[spec.Name], w.containers[spec.Name]
		if w.watch(ctx, spec, c, current); current.ended() && !c.handled.Equal(current.State.FinishedAt) {
			if c.handled = current.State.FinishedAt; c.handled.Sub(current.State.StartedAt) >= goodRun {
				c.backoff = backoff{}
			}
			c.backoff.fail()
			w.log.Info("a container ended", zap.String("container", spec.Name), zap.Int32("exitCode", current.State.ExitCode))
		}
		switch {
		case current.State.Running, current.State.Paused, c.over(current):
		case !w.sandbox.up(): // all is over, and this is a sidecar
		case c.backoff.left() > 0:
			wait = min(wait, c.backoff.left())
		default:
			w.start(ctx, spec, c, unmounted)
			return now, nil
		}
		if c.init && !w.passed(spec.Name, specs[i+1:]) {
			break
		}
	}
	return wait, w.report(ctx, w.pod, nil)
}

func (w *worker) start(ctx context.Context, spec corev1.Container, c *course, err error) {
	defer w.outdated.Store(true)
	for _, mount := range spec.VolumeMounts {
		_, _, unsafe := w.volumes.source(w.pod, mount)
		if unsafe != nil {
			err = cmp.Or(err, fmt.Errorf("volume %s: %w", mount.Name, unsafe))
		}
	}
	current := w.containers[spec.Name]
	if err == nil {
		err = do(ctx, "start", current.ID)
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
	c.ran, c.failure, c.fresh = true, "", true
	w.log.Info("started a container", zap.String("container", spec.Name))
}

// watch keeps probes on a container for as long as one run lasts.
func (w *worker) watch(ctx context.Context, spec corev1.Container, c *course, current container) {
	if c.probes != nil && (!current.State.Running || !c.probes.since.Equal(current.State.StartedAt)) {
		c.probes.stop()
		c.probes = nil
	}
	if c.probes == nil && current.State.Running {
		c.probes, c.fresh = w.probe(ctx, spec, c, current), false
	}
}

func (w *worker) stopProbes() {
	for _, c := range w.courses {
		if c.probes != nil {
			c.probes.stop()
			c.probes = nil
		}
	}
}

// allOver reports whether the Pod has run to its end, as it may have before a reboot, unseen.
func (w *worker) allOver() bool {
	return !slices.ContainsFunc(w.pod.Spec.Containers, func(spec corev1.Container) bool { return !w.courses[spec.Name].over(w.containers[spec.Name]) })
}
