package controller

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"syncd/internal/env"
	"syncd/internal/object"
	"syncd/internal/state"
)

// mountsCounter is 1 once each started Pod's row has its mounts. The first release kept none.
const mountsCounter = "mounts"

// RecordMounts runs once for each store. It records the files that Pods mount now
// as those that they started with, so that an upgrade rolls nothing and the next change does.
// It must come before any write. A simulated Pod that lacks a mount goes back to waiting for it.
func (t *Txn) RecordMounts() {
	if state.Counters.Has(&t.store.ReadTxn, mountsCounter) {
		return
	}
	state.Counters.Put(t.store, mountsCounter, 1)
	for _, entry := range slices.Collect(t.store.List(object.Pod, "")) {
		started, running := state.PodEnv.Get(&t.store.ReadTxn, entry.Key.ID())
		if !running {
			continue
		}
		fresh := env.Resolve(entry.Decode().(*corev1.Pod), t)
		if !t.runtime && slices.ContainsFunc(fresh, func(c env.Container) bool { return c.Unmountable }) {
			t.store.ForgetPod(entry.Key.ID())
			t.Wake(entry.Key)
		} else if env.AssumeMounts(started, fresh) {
			state.PodEnv.Put(t.store, entry.Key.ID(), started)
		}
	}
}

// schedulesCounter is the Unix time since which the store's CronJobs run. The first release only stored them.
const schedulesCounter = "schedules-since"

// StartSchedules notes, once for each store, that CronJobs run from now on, so that none makes up a run from before an upgrade.
func (t *Txn) StartSchedules() {
	if !state.Counters.Has(&t.store.ReadTxn, schedulesCounter) {
		state.Counters.Put(t.store, schedulesCounter, uint64(t.now.Unix()))
	}
}
