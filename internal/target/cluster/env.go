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
	"syncd/internal/state"
)

// Tick keeps the Pods' env up to date, and rolls the workloads that ask for it. An
// error drops the transaction, so a roll's is returned by the next call, which does nothing else.
func (t *Target) Tick(ctx context.Context, txn *state.WriteTxn) error {
	if err := t.unreported; err != nil {
		t.unreported = nil
		return err
	}
	// Until its config is known, every Pod would look stale.
	if slices.ContainsFunc([]object.GroupKind{object.Pod, object.ConfigMap, object.Secret}, func(kind object.GroupKind) bool {
		return t.Blind(kind) != nil && !apierrors.IsForbidden(t.Blind(kind))
	}) {
		return nil
	}
	maps.DeleteFunc(t.postponed, func(workload object.Key, until time.Time) bool {
		due := time.Now().After(until)
		if due {
			t.envDirty[workload] = true
		}
		return due
	})
	rolls := map[*state.Entry]bool{}
	for key := range t.affectedPods(&txn.ReadTxn) {
		if trackEnv(txn, key) && !t.settings.Observe {
			if workload := workloadToRoll(&txn.ReadTxn, txn.Get(key)); workload != nil {
				rolls[workload] = true
			}
		}
	}
	for workload := range rolls {
		t.roll(ctx, txn, workload)
	}
	txn.OnCommit(func() { t.envDirty, t.swept = map[object.Key]bool{}, true })
	return nil
}

// affectedPods returns the Pods that have changed, or whose config has, and those with changed config whose workload has.
func (t *Target) affectedPods(live *state.ReadTxn) map[object.Key]bool {
	pods, workloads := map[object.Key]bool{}, false
	for key := range t.envDirty {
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
			if pod := live.Get(key); pod != nil && t.envDirty[live.Root(pod).Key] {
				pods[key] = true
			}
		}
	}
	if !t.swept { // of the Pods that went while syncd was stopped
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
