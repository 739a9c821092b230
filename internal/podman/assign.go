package podman

import (
	"context"

	"syncd/internal/object"
	"syncd/internal/state"
)

// assignWorkers gives a worker to each Pod that has an address, and to each sandbox that is left of one.
func (r *Runtime) assignWorkers(ctx context.Context, snapshot *state.ReadTxn) {
	wanted := map[string]object.Key{}
	for name, s := range r.inventory {
		if key, ok := s.objectOfKind(object.Pod); ok {
			wanted[name] = key
		}
	}
	for entry := range snapshot.List(object.Pod, "") {
		if state.PodEnv.Has(snapshot, entry.Key.ID()) {
			wanted[r.nameOf(entry.Key)] = entry.Key
		}
	}
	for name, w := range r.workers {
		if w.done.Load() {
			delete(r.workers, name)
		}
	}
	for name, key := range wanted {
		if r.workers[name] == nil {
			w := newWorker(r, key)
			r.workers[name] = w
			r.running.Go(func() { w.run(ctx) })
		}
	}
}

// wakeWorkers wakes all, or those whose Pod, ConfigMaps, Secrets or claims may have changed since the last call.
func (r *Runtime) wakeWorkers(all bool) {
	events, _, expired := r.store.Since(r.wokenUpTo)
	snapshot := r.store.Read() // at least as new as the events
	if all || expired != nil {
		for _, w := range r.workers {
			w.wake()
		}
		r.wokenUpTo = snapshot.ResourceVersion()
		return
	}
	wake := func(pod object.Key) {
		if w := r.workers[r.nameOf(pod)]; w != nil && w.key == pod {
			w.wake()
		}
	}
	for _, event := range events {
		wake(event.Key())
		if event.Key().Is(object.PersistentVolumeClaim) {
			for pod := range snapshot.List(object.Pod, event.Key().Namespace) {
				wake(pod.Key)
			}
		}
		for _, pod := range snapshot.Users(event.Key()) {
			wake(pod.Key)
		}
		r.wokenUpTo = event.ResourceVersion
	}
}
