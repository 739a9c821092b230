package sync

import (
	"slices"

	"syncd/internal/app"
	"syncd/internal/health"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// noteDepartures records what a cluster has begun or finished deleting, at the request of an app if one is
// given. It must come before the records change, while a pruned object still has one. It returns the objects' keys.
func (t *Txn) noteDepartures(departures []reconcile.Departure, by app.ID) (keys []object.Key) {
	for _, departure := range departures {
		key, id := departure.Key, departure.Key.ID()
		deletion, known := state.Deletions.Get(t.View.Store, id)
		wasHook := state.HookObjects.Has(t.View.Store, id)
		t.noteHook(key, departure.Last)
		switch record := t.View.Record(key); {
		case record != nil && !record.IsTracked() && !known:
			continue
		case record != nil:
			deletion.App = record.App
			t.endJobRun(departure)
		case by != "" && !wasHook:
			deletion.App = by
		case !known:
			continue
		}
		if departure.Terminating {
			last := departure.Last.Decode()
			deletion.Version, deletion.UID, deletion.Finalizers = departure.Last.Version, last.GetUID(), reconcile.Finalizers(last)
			state.Deletions.Put(t.WriteTxn, id, deletion)
		} else {
			t.endDeletion(key)
		}
		keys = append(keys, key)
	}
	return keys
}

func (t *Txn) endDeletion(key object.Key) {
	if deletion, ok := state.Deletions.Get(t.View.Store, key.ID()); ok {
		state.Deletions.Delete(t.WriteTxn, key.ID())
		state.Unhealthy.Delete(t.WriteTxn, deletion.App.Row(key.ID()))
	}
}

// updateDeparted updates the health of objects that have departed, whether or not they are still declared.
func (t *Txn) updateDeparted(keys []object.Key) {
	for _, key := range keys {
		if record := t.View.Record(key); record != nil {
			t.updateHealth(record, key)
		} else if deletion, ok := state.Deletions.Get(t.View.Store, key.ID()); ok {
			state.Unhealthy.Put(t.WriteTxn, deletion.App.Row(key.ID()), health.OfDeletion(deletion))
		}
	}
}

// updateHealth keeps the health of a managed object up to date, also once a cluster has let go of it.
func (t *Txn) updateHealth(record *state.Record, key object.Key) {
	if !record.IsTracked() {
		return
	}
	row, entry := record.App.Row(key.ID()), t.Get(key)
	deletion, deleting := state.Deletions.Get(t.View.Store, key.ID())
	if deleting && entry != nil && entry.UID != deletion.UID {
		t.endDeletion(key) // another object has taken its name
	}
	t.noteJobRun(entry)
	if run, expired := reconcile.ExpiredJob(t.View.Store, key); expired {
		state.Unhealthy.PutIf(t.WriteTxn, run.Outcome != state.JobSucceeded, row, health.OfExpiredJob(run))
	} else if deleting && entry == nil {
		state.Unhealthy.Put(t.WriteTxn, row, health.OfDeletion(deletion))
	} else {
		own, healthy := health.OfDeclared(t.View.Store, record.App, entry)
		state.Unhealthy.PutIf(t.WriteTxn, !healthy, row, own)
	}
}

// AsReported returns applied changes as they are told of: an object that a finalizer holds is not yet deleted.
func (t *Txn) AsReported(changes []reconcile.Change) []reconcile.Change {
	if state.Deletions.Len(t.View.Store) == 0 {
		return changes
	}
	changes = slices.Clone(changes)
	for i, change := range changes {
		if deletion, _ := state.Deletions.Get(t.View.Store, change.Key.ID()); change.Action == state.Deleted && len(deletion.Finalizers) > 0 {
			changes[i].Action = state.Deleting
		}
	}
	return changes
}
