package podman

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// unreadyProbePeriod is how often a container that has yet to be ready is probed, so that a rollout doesn't wait out each period.
const unreadyProbePeriod = time.Second

// probes watches one run of a container.
type probes struct {
	since          time.Time
	started, ready atomic.Bool
	assumed        atomic.Bool            // ready was taken from the stored status, and no probe has settled it yet
	lastFailure    atomic.Pointer[string] // the message of the last probe that failed
	stop           func()

	instance instance
	grace    int64 // the Pod's, in seconds
	worker   *worker
	killed   *atomic.Bool
}

// probe starts a container's probes. Unless this daemon has just started it, they go on from the stored status, so that restarting syncd drops no Pod from its Services.
func (w *worker) probe(ctx context.Context, spec corev1.Container, c *containerLifecycle, current container) *probes {
	p := &probes{since: current.State.StartedAt, instance: w.instance(spec), grace: *w.pod.Spec.TerminationGracePeriodSeconds, worker: w, killed: &c.killed}
	hook := spec.Lifecycle != nil && spec.Lifecycle.PostStart != nil && c.justStarted
	was := storedStatus(w.pod, spec.Name)
	same := !c.justStarted && was.State.Running != nil && was.State.Running.StartedAt.Unix() == p.since.Unix()
	p.started.Store(spec.StartupProbe == nil && !hook || same && ptr.Deref(was.Started, false))
	p.ready.Store(spec.ReadinessProbe == nil || same && was.Ready)
	p.assumed.Store(spec.ReadinessProbe != nil && p.ready.Load())

	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	p.stop = func() { cancel(); running.Wait() }
	running.Go(func() {
		if hook {
			if err := p.instance.hook(ctx, spec.Lifecycle.PostStart); err != nil {
				p.setLastFailure("its postStart hook failed: " + err.Error())
				p.kill(ctx, nil)
				return
			}
		}
		if !p.started.Load() && spec.StartupProbe != nil {
			if !p.awaitResult(ctx, "startup", spec.StartupProbe, true, true) {
				p.kill(ctx, spec.StartupProbe.TerminationGracePeriodSeconds)
				return
			}
		}
		p.started.Store(true)
		w.wake()
		running.Go(func() {
			if spec.LivenessProbe != nil && p.awaitResult(ctx, "liveness", spec.LivenessProbe, false, false) {
				p.kill(ctx, spec.LivenessProbe.TerminationGracePeriodSeconds)
			}
		})
		for spec.ReadinessProbe != nil && p.awaitResult(ctx, "readiness", spec.ReadinessProbe, !p.ready.Load(), false) {
			p.ready.Store(!p.ready.Load())
			p.assumed.Store(false)
			w.wake()
		}
	})
	return p
}

// awaitResult probes until the threshold of successes in a row is reached, or of failures if success is false, and then
// returns true. With limited set, a wait for success gives up and returns false at the failure threshold.
func (p *probes) awaitResult(ctx context.Context, kind string, probe *corev1.Probe, success, limited bool) bool {
	period := time.Duration(probe.PeriodSeconds) * time.Second
	if kind == "readiness" && success && probe.SuccessThreshold == 1 && time.Since(p.since) < time.Minute {
		period = unreadyProbePeriod
	}
	var successes, failures int32
	for wait := time.Until(p.since.Add(time.Duration(probe.InitialDelaySeconds) * time.Second)); sleep(ctx, wait); wait = period {
		switch err := p.instance.check(ctx, probe); {
		case ctx.Err() != nil:
		case err == nil:
			successes, failures = successes+1, 0
			if kind == "readiness" && p.assumed.Swap(false) {
				p.worker.wake()
			}
		case probe.Exec != nil && p.worker.runtime.Fault() != nil: // that is no fault of the container's
		default:
			successes, failures = 0, failures+1
			p.setLastFailure("its " + kind + " probe fails: " + err.Error())
		}
		if success && successes >= probe.SuccessThreshold || !success && failures >= probe.FailureThreshold {
			return true
		} else if limited && failures >= probe.FailureThreshold {
			return false
		}
		if time.Since(p.since) > time.Minute {
			period = time.Duration(probe.PeriodSeconds) * time.Second
		}
	}
	return false
}

func (p *probes) setLastFailure(message string) {
	if was := p.lastFailure.Swap(&message); was == nil || *was != message {
		p.worker.wake()
	}
}

// kill ends the run, after which the restart policy decides. A probe's own grace period, if it has one, replaces the Pod's.
func (p *probes) kill(ctx context.Context, ownGrace *int64) {
	if ctx.Err() != nil {
		return
	}
	p.started.Store(false)
	p.killed.Store(true)
	p.worker.wake()
	p.worker.log.Warn("stopping a container, since "+*p.lastFailure.Load(), zap.String("container", p.instance.spec.Name))
	deadline := time.Now().Add(graceOf(ptr.Deref(ownGrace, p.grace)))
	p.instance.preStop(ctx, deadline, p.worker.log)
	for p.instance.container.stop(ctx, time.Until(deadline)) != nil && sleep(ctx, retryEvery) {
		continue
	}
}
