package cluster

import (
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"syncd/internal/env"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// Tick keeps the Pods' env up to date. It returns the changes that restart the workloads which ask for that when their config changes.
func (t *Target) Tick(_ context.Context, _ reconcile.Observer) (restarts []reconcile.Change, err error) {
	// Until its config is known, every Pod would look stale.
	if slices.ContainsFunc([]object.GroupKind{object.Pod, object.ConfigMap, object.Secret}, func(kind object.GroupKind) bool {
		return t.WatchError(kind) != nil && !apierrors.IsForbidden(t.WatchError(kind))
	}) {
		return nil, nil
	}
	var changed map[object.Key]bool
	var sweep bool
	workloads := map[*state.Entry]bool{}
	err = t.Update(func(txn *state.WriteTxn) error {
		changed, sweep = t.takeChanged()
		for key := range affectedPods(&txn.ReadTxn, changed, sweep) {
			if trackEnv(txn, key) && !t.settings.Observe {
				if workload := workloadToRoll(&txn.ReadTxn, txn.Get(key)); workload != nil {
					workloads[workload] = true
				}
			}
		}
		return nil
	})
	t.mu.Lock()
	defer t.mu.Unlock()
	if err != nil {
		maps.Copy(t.envDirty, changed)
		t.swept = !sweep
		return nil, err
	}
	for workload := range workloads {
		if attempt, tried := t.restarts[workload.Key]; !tried || attempt.generation != workload.Decode().GetGeneration() {
			t.restarts[workload.Key] = restartAttempt{workload.Decode().GetGeneration(), time.Now().Add(restartRetry)}
			restarts = append(restarts, restart(workload))
		}
	}
	return restarts, nil
}

// takeChanged returns the objects that have changed since the last call, or whose restart is due
// for another try. Sweep says that this is the first call, when any Pod may have gone unseen.
func (t *Target) takeChanged() (changed map[object.Key]bool, sweep bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	changed, sweep = t.envDirty, !t.swept
	t.envDirty, t.swept = map[object.Key]bool{}, true
	for workload, attempt := range t.restarts {
		if time.Now().After(attempt.retryAt) {
			changed[workload] = true
			delete(t.restarts, workload)
		}
	}
	return changed, sweep
}

// affectedPods returns the Pods that have changed, or whose config has, and those with changed config whose workload has.
func affectedPods(live *state.ReadTxn, changed map[object.Key]bool, sweep bool) map[object.Key]bool {
	pods, workloads := map[object.Key]bool{}, false
	for key := range changed {
		if key.Is(object.Pod) {
			pods[key] = true
		}
		for _, pod := range live.Users(key) {
			pods[pod.Key] = true
		}
		workloads = workloads || key.Group == object.Deployment.Group
	}
	if workloads {
		for _, id := range slices.AppendSeq(slices.Collect(state.StalePods.Keys(live, "")), state.ChangedMounts.Keys(live, "")) {
			key, _ := object.ParseID(id)
			if pod := live.Get(key); pod != nil && changed[live.Root(pod).Key] {
				pods[key] = true
			}
		}
	}
	if sweep { // of the Pods that went while syncd was stopped
		for id := range state.PodEnv.Keys(live, "") {
			key, _ := object.ParseID(id)
			pods[key] = true
		}
	}
	return pods
}

// trackEnv takes the env that a Pod has when it is first seen running for the one that it
// started with, and marks it stale once a fresh resolution differs. It reports whether
// a ConfigMap or a Secret has changed its env or its files, and the Pod's replacement could start.
func trackEnv(txn *state.WriteTxn, key object.Key) bool {
	id, live, entry := key.ID(), &txn.ReadTxn, txn.Get(key)
	if uid, known := state.PodEnvUID.Get(live, id); known && (entry == nil || uid != entry.UID) {
		state.PodEnvUID.Delete(txn, id)
		txn.ForgetPod(id)
	}
	if entry == nil {
		return false
	}
	pod := entry.Decode().(*corev1.Pod)
	if pod.Status.Phase != corev1.PodRunning {
		return false
	}
	fresh := env.Sealed(env.Resolve(pod, live), string(pod.UID))
	started, known := state.PodEnv.Get(live, id)
	if !known {
		resolved := !slices.ContainsFunc(fresh, env.Container.LacksEnv)
		state.PodEnv.PutIf(txn, resolved, id, fresh)
		state.PodEnvUID.PutIf(txn, resolved, id, pod.UID)
		return false
	}
	if env.AssumeMounts(started, fresh) {
		state.PodEnv.Put(txn, id, started)
	}
	stale, mountsChanged := env.Differs(started, fresh), env.MountsDiffer(started, fresh)
	state.ChangedMounts.PutIf(txn, mountsChanged, id, true)
	if stale != state.StalePods.Has(live, id) {
		state.StalePods.PutIf(txn, stale, id, time.Now())
	}
	return (mountsChanged || stale && env.ConfigDiffers(started, fresh)) && env.Replaceable(started, fresh)
}
