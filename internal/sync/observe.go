package sync

import (
	"slices"

	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// Record is the engine's reconcile.Observer. It works out the drift and the health of what changed without a step.
func (e *Engine) Record(w *state.WriteTxn, seen reconcile.Observation) {
	txn := e.begin(w)
	if seen.External {
		txn.recordExternal(seen)
	} else {
		txn.track(nil, reconcile.Cause{Origin: reconcile.FromSource}) // a controller's work is nobody's drift
	}
	e.logJournal(txn)
}

func (t *Txn) recordExternal(seen reconcile.Observation) {
	departed := t.noteDepartures(seen.Departures, "")
	defer t.updateDeparted(departed)
	written := map[object.Key]*state.Entry{}
	for _, event := range t.TakeWritten() {
		written[event.Key()] = event.Old
	}
	for _, key := range t.recoverIntents(seen.Relisted) {
		delete(written, key)
	}
	cause := reconcile.Cause{Origin: reconcile.Relisted, Time: t.Now, ReadOnly: t.config.Target.Observe}
	for _, kind := range seen.Relisted {
		for _, id := range slices.Collect(state.Records.Keys(t.View.Store, state.KindKey(kind)+"/")) {
			// It was not in the mirror, so there is nothing to compare it with but its manifest.
			if key, _ := object.ParseID(id); t.Before.Get(key) == nil {
				t.endUnlistedJobRun(key)
				t.trackOne(key, t.Get(key), cause)
				delete(written, key)
			}
		}
	}
	cause.Origin = reconcile.External
	for key, before := range written {
		record, after := t.View.Record(key), t.Get(key)
		if before != nil {
			t.noteHook(key, &before.Object)
		} else {
			t.noteHook(key, nil)
		}
		switch {
		case record == nil && (before == nil || t.View.Ledger(key).Empty()):
		case before == nil || after == nil || before.UID != after.UID || differ(&before.Object, &after.Object):
			t.trackOne(key, before, cause)
		case record != nil:
			t.updateHealth(record, key)
		}
	}
}

// differ tries the cheap test first, since most news from a cluster is of a status.
func differ(before, after *object.Object) bool {
	return !before.SameButStatus(after) && len(reconcile.Differences(before, after)) > 0
}
