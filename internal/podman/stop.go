package podman

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"syncd/internal/object"
	"syncd/internal/state"
)

// The store deletes a Pod at once, but its containers stop only within their grace period. This file covers that time.

// exclusions names what a Pod must not share with one that is still stopping: its claims, and a Deployment that recreates.
func exclusions(pod *corev1.Pod, snapshot *state.ReadTxn) (ids []string) {
	for _, volume := range pod.Spec.Volumes {
		if claim := volume.PersistentVolumeClaim; claim != nil {
			ids = append(ids, object.PersistentVolumeClaim.Key(pod.Namespace, claim.ClaimName).ID())
		}
	}
	if entry := snapshot.Get(object.KeyOf(pod)); entry != nil {
		if d, ok := snapshot.Root(entry).Decode().(*appsv1.Deployment); ok && d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
			ids = append(ids, object.KeyOf(d).ID())
		}
	}
	return ids
}

// excludedBy names a deleted Pod that still runs, and that this one must not run beside.
func (w *worker) excludedBy(ctx context.Context, snapshot *state.ReadTxn) (string, error) {
	own := exclusions(w.pod, snapshot)
	if len(own) == 0 {
		return "", nil
	}
	all, err := w.runtime.sandboxes(ctx)
	for name, s := range all {
		key, _ := s.objectOfKind(object.Pod)
		if entry := snapshot.Get(key); name != w.name && (entry == nil || string(entry.UID) != s.Labels[uidLabel]) &&
			slices.ContainsFunc(strings.Fields(s.Labels[excludeLabel]), func(e string) bool { return slices.Contains(own, e) }) {
			return key.String(), nil
		}
	}
	return "", err
}

// terminate lets a sandbox's connections end, runs its preStop hooks, stops it and removes it, within its grace period.
func (w *worker) terminate(ctx context.Context) error {
	defer w.outdated.Store(true)
	w.stopProbes()
	restore := w.runtime.router.withdraw(ctx, w.name)
	defer restore()
	seconds, _ := strconv.Atoi(w.sandbox.Labels[graceLabel]) // without the label there is no grace period
	grace, cancel := context.WithTimeout(ctx, time.Duration(seconds)*time.Second)
	defer cancel()
	if w.sandbox.up() {
		w.drain(grace)
		deadline, _ := grace.Deadline()
		w.stopContainers(ctx, deadline)
	}
	w.runtime.addresses.set(w.name, sandbox{}, time.Now())
	if err := w.sandbox.remove(ctx); err != nil {
		return fmt.Errorf("removing its containers: %w", err)
	}
	w.log.Info("removed its containers")
	return nil
}

// stopPlan is the value of the stop label, since a Pod is gone from the store by the time that it is stopped.
func stopPlan(pod *corev1.Pod) string {
	var plan []corev1.Container
	for i, c := range containersOf(&pod.Spec) {
		kept := corev1.Container{Name: c.Name, Ports: c.Ports, Lifecycle: c.Lifecycle}
		if i < len(pod.Spec.InitContainers) {
			kept.RestartPolicy = c.RestartPolicy // which makes it a sidecar
		}
		plan = append(plan, kept)
	}
	text, _ := json.Marshal(plan) // converting a part of a decoded object can't fail
	return string(text)
}

// stopContainers stops sidecars last, and keeps the network up until all have ended.
func (w *worker) stopContainers(ctx context.Context, deadline time.Time) {
	var plan []corev1.Container
	_ = json.Unmarshal([]byte(w.sandbox.Labels[stopLabel]), &plan) // without a plan, removing the sandbox stops its containers
	for _, sidecars := range []bool{false, true} {
		var stopping sync.WaitGroup
		for _, spec := range plan {
			if i := w.instance(spec); i.container.State.Running && sidecars == (spec.RestartPolicy != nil) {
				stopping.Go(func() {
					i.preStop(ctx, deadline, w.log)
					_ = i.container.stop(ctx, time.Until(deadline))
				})
			}
		}
		stopping.Wait()
	}
}

// stop signals a container, and kills it after its grace. It doesn't use `podman stop`,
// which leaves a container neither running nor stopped for good if it is interrupted.
func (c container) stop(ctx context.Context, grace time.Duration) error {
	signal := cmp.Or(strings.Trim(string(c.Config.StopSignal), `"`), "TERM")
	if runCommand(ctx, "kill", "--signal", signal, c.ID) == nil && runCommandWithin(ctx, max(grace, time.Second), "wait", c.ID) == nil {
		return nil
	}
	return runCommand(ctx, "kill", c.ID)
}

// finish stops the sidecars of a Pod that has ended. Its containers stay, for their logs.
func (w *worker) finish(ctx context.Context) error {
	if w.stopProbes(); !w.sandbox.up() {
		return nil
	}
	defer w.outdated.Store(true)
	w.stopContainers(ctx, time.Now().Add(gracePeriod(w.pod)))
	w.runtime.addresses.set(w.name, sandbox{}, time.Now())
	return runCommand(ctx, "pod", "kill", w.sandbox.ID)
}

func gracePeriod(pod *corev1.Pod) time.Duration {
	return graceOf(*pod.Spec.TerminationGracePeriodSeconds)
}

func graceOf(seconds int64) time.Duration {
	return time.Duration(min(seconds, int64(never.Seconds()))) * time.Second
}
