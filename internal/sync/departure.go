package sync

import (
	"slices"

	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// takeDepartures records what a cluster has begun or finished deleting. It must come
// before the records change, while a pruned object still has one. It returns the objects' keys.
func (w *writer) takeDepartures() (keys []object.Key) {
	for _, departure := range w.txn.TakeDepartures() {
		key, id := departure.Key, departure.Key.ID()
		deletion, known := state.Deletions.Get(w.view.Store, id)
		switch record := w.view.Record(key); {
		case record != nil:
			deletion.Source = record.Source
			w.endJobRun(departure)
		case w.view.Sources[departure.Source]:
			deletion.Source = departure.Source
		case !known:
			continue
		}
		if departure.Terminating {
			last := departure.Last.Decode()
			deletion.Version, deletion.UID, deletion.Finalizers = departure.Last.Version, last.GetUID(), reconcile.Finalizers(last)
			state.Deletions.Put(w.txn, id, deletion)
		} else {
			w.endDeletion(key)
		}
		keys = append(keys, key)
	}
	return keys
}

func (w *writer) endDeletion(key object.Key) {
	if deletion, ok := state.Deletions.Get(w.view.Store, key.ID()); ok {
		state.Deletions.Delete(w.txn, key.ID())
		state.Unhealthy.Delete(w.txn, state.FileKey(deletion.Source, key.ID()))
	}
}

// updateDeparted updates the health of objects that have departed, whether or not they are still declared.
func (w *writer) updateDeparted(keys []object.Key) {
	for _, key := range keys {
		if record := w.view.Record(key); record != nil {
			w.updateHealth(record.Source, key)
		} else if deletion, ok := state.Deletions.Get(w.view.Store, key.ID()); ok {
			state.Unhealthy.Put(w.txn, state.FileKey(deletion.Source, key.ID()), terminating(deletion))
		}
	}
}

// updateHealth keeps the health of a managed object up to date, also once a cluster has let go of it.
func (w *writer) updateHealth(source string, key object.Key) {
	row, entry := state.FileKey(source, key.ID()), w.view.Store.Get(key)
	deletion, deleting := state.Deletions.Get(w.view.Store, key.ID())
	if deleting && entry != nil && entry.UID != deletion.UID {
		w.endDeletion(key) // another object has taken its name
	}
	w.noteJobRun(entry)
	if run, expired := reconcile.ExpiredJob(w.view.Store, key); expired {
		state.Unhealthy.PutIf(w.txn, run.Outcome != state.JobSucceeded, row, expiredJobHealth(run))
	} else if deleting && entry == nil {
		state.Unhealthy.Put(w.txn, row, terminating(deletion))
	} else {
		w.judge(source, key)
	}
}

// asReported returns applied changes as they are told of: an object that a finalizer holds is not yet deleted.
func (w *writer) asReported(changes []reconcile.Change) []reconcile.Change {
	if state.Deletions.Len(w.view.Store) == 0 {
		return changes
	}
	changes = slices.Clone(changes)
	for i, change := range changes {
		if deletion, _ := state.Deletions.Get(w.view.Store, change.Key.ID()); change.Action == state.Deleted && len(deletion.Finalizers) > 0 {
			changes[i].Action = state.Deleting
		}
	}
	return changes
}

// awaitsFinalizer reports whether a finalizer holds an object that has left a source.
func awaitsFinalizer(live *state.ReadTxn, source string) bool {
	for id, deletion := range state.Deletions.All(live, "") {
		if deletion.Source == source && len(deletion.Finalizers) > 0 && !state.Records.Has(live, id) {
			return true
		}
	}
	return false
}

func terminating(deletion state.Deletion) state.Health {
	return newHealth(status.TerminatingStatus, reconcile.StillDeleting(deletion.Finalizers))
}
