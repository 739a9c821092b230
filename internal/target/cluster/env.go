package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"syncd/internal/env"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// followEnv takes the env that a Pod has when it is first seen running for the
// one that it started with, and marks it stale once a fresh resolution differs.
func (t *Target) followEnv(ctx context.Context, txn *state.WriteTxn) (err error) {
	pods, live := map[object.Key]bool{}, &txn.ReadTxn
	for key := range t.envDirty {
		if key.Is(object.Pod) {
			pods[key] = true
		}
		for _, pod := range live.Users(key) {
			pods[pod.Key] = true
		}
	}
	if !t.swept { // of the Pods that went while syncd was stopped
		for id := range state.PodEnv.Keys(live, "") {
			key, _ := object.ParseID(id)
			pods[key] = true
		}
	}
	rolls := map[*state.Entry]bool{}
	for key := range pods {
		if trackEnv(txn, key) && !t.settings.Observe {
			rolls[live.Root(live.Get(key))] = true
		}
	}
	for workload := range rolls {
		err = errors.Join(err, t.roll(ctx, txn, workload))
	}
	txn.OnCommit(func() { t.envDirty, t.swept = map[object.Key]bool{}, true })
	return err
}

// trackEnv reports whether the Pod is stale, and its replacement could start.
func trackEnv(txn *state.WriteTxn, key object.Key) bool {
	id, live, entry := key.ID(), &txn.ReadTxn, txn.Get(key)
	if uid, known := state.PodEnvUID.Get(live, id); known && (entry == nil || uid != entry.UID) {
		state.PodEnvUID.Delete(txn, id)
		state.PodEnv.Delete(txn, id)
		state.StalePods.Delete(txn, id)
	}
	if entry == nil {
		return false
	}
	pod := entry.Decode().(*corev1.Pod)
	if pod.Status.Phase != corev1.PodRunning {
		return false
	}
	fresh := env.Sealed(env.Resolve(pod, live), string(pod.UID))
	startable := !slices.ContainsFunc(fresh, env.Container.Blocked)
	started, known := state.PodEnv.Get(live, id)
	if !known {
		state.PodEnv.PutIf(txn, startable, id, fresh)
		state.PodEnvUID.PutIf(txn, startable, id, pod.UID)
		return false
	}
	stale := env.Differs(started, fresh)
	if stale != state.StalePods.Has(live, id) {
		state.StalePods.PutIf(txn, stale, id, time.Now())
	}
	return stale && startable
}

// roll stamps a managed workload's template with a hash of its env. The hash
// follows from the values alone, so Pods that are still on their way out cause no second rollout.
func (t *Target) roll(ctx context.Context, txn *state.WriteTxn, entry *state.Entry) error {
	workload := entry.Decode()
	template := object.PodTemplate(workload)
	if template == nil || entry.Key.Group != "apps" || entry.Key.Is(object.ReplicaSet) ||
		!object.RestartsOnConfigChange(workload) || !state.Records.Has(&txn.ReadTxn, entry.Key.ID()) {
		return nil
	}
	pod := &corev1.Pod{Spec: template.Spec}
	pod.Namespace = entry.Key.Namespace
	resolved, _ := json.Marshal(env.Sealed(env.Resolve(pod, txn), string(entry.UID))) // plain structs
	hash := reconcile.Fingerprint(resolved)
	if template.Annotations[object.ConfigHashAnnotation] == hash {
		return nil
	}
	object.Annotate(template, object.ConfigHashAnnotation, hash)
	return t.Apply(ctx, txn, []reconcile.Change{{Key: entry.Key, Action: state.Configured, Before: entry, After: object.Encode(workload)}}, false)
}
