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
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"syncd/internal/object"
	"syncd/internal/state"
)

// The store deletes a Pod at once, but its containers stop only within their grace period. This file covers that time.

// exclusions names what a Pod must not share with one that is still stopping: its claims, and a workload that wants no overlap.
// A StatefulSet's Pod and its successor need no entry: they have one name, and so one worker, which stops the first.
func exclusions(pod *corev1.Pod, snapshot *state.ReadTxn) (ids []string) {
	for _, volume := range pod.Spec.Volumes {
		if claim := volume.PersistentVolumeClaim; claim != nil {
			ids = append(ids, object.PersistentVolumeClaim.Key(pod.Namespace, claim.ClaimName).ID())
		}
	}
	entry := snapshot.Get(object.KeyOf(pod))
	if entry == nil {
		return ids
	}
	root := snapshot.Root(entry)
	if forbidsOverlap(root.Decode()) {
		ids = append(ids, root.Key.ID())
	}
	return ids
}

func forbidsOverlap(workload object.Typed) bool {
	switch w := workload.(type) {
	case *appsv1.Deployment:
		return w.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType
	case *appsv1.StatefulSet:
		return w.Spec.PodManagementPolicy == appsv1.OrderedReadyPodManagement
	case *appsv1.DaemonSet:
		return !object.Surges(w)
	case *batchv1.CronJob, *batchv1.Job: // two runs of one migration or backup are never safer than a short wait
		return true
	}
	return false
}

// stopping returns the other Pods that still run though they are deleted or have ended, and that have one of some exclusions.
func (w *worker) stopping(ctx context.Context, snapshot *state.ReadTxn, ids []string) (pods []object.Key, err error) {
	if len(ids) == 0 {
		return nil, nil
	}
	all, err := w.runtime.sandboxes(ctx)
	for name, s := range all {
		key, _ := s.objectOfKind(object.Pod)
		entry := snapshot.Get(key)
		over := entry == nil || string(entry.UID) != s.Labels[uidLabel] || entry.Finished && s.up()
		if name != w.name && over && slices.ContainsFunc(strings.Fields(s.Labels[excludeLabel]), func(id string) bool { return slices.Contains(ids, id) }) {
			pods = append(pods, key)
		}
	}
	return pods, err
}

// excludedBy names a Pod that is still stopping, and that this one must not run beside.
func (w *worker) excludedBy(ctx context.Context, snapshot *state.ReadTxn) (string, error) {
	pods, err := w.stopping(ctx, snapshot, exclusions(w.pod, snapshot))
	if len(pods) == 0 {
		return "", err
	}
	return slices.MinFunc(pods, object.Key.Compare).String(), nil
}

// terminateInTurn stops a deleted Pod, but one of an ordered StatefulSet only after the deleted ones with higher ordinals.
func (w *worker) terminateInTurn(ctx context.Context, snapshot *state.ReadTxn) (time.Duration, error) {
	name, own, _ := object.SplitOrdinal(w.key.Name)
	set := object.StatefulSet.Key(w.key.Namespace, name).ID()
	if slices.Contains(strings.Fields(w.sandbox.Labels[excludeLabel]), set) {
		pods, err := w.stopping(ctx, snapshot, []string{set})
		isHigher := func(pod object.Key) bool {
			_, ordinal, _ := object.SplitOrdinal(pod.Name)
			return ordinal > own
		}
		if err != nil || slices.ContainsFunc(pods, isHigher) {
			return retryEvery / 4, err
		}
	}
	return now, w.terminate(ctx)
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
	for i, c := range object.Containers(&pod.Spec) {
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

// finish stops what still runs of a Pod that has ended: its sidecars, or all if its Job has failed. Its containers stay, for their logs.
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
