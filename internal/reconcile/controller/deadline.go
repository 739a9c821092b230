package controller

import (
	"time"

	"syncd/internal/object"
	"syncd/internal/state"
)

// wakeAt has an object's controller run again at a time, in a later transaction. Each run of a controller
// replaces what the last one asked for. Of several times in one run, the earliest counts.
func (t *Txn) wakeAt(key object.Key, at time.Time) {
	earlier, asked := t.deadlines[key]
	if !asked || at.Before(earlier) {
		t.deadlines[key] = at
	}
}

// reached reports whether a time has come. If not, the object's controller runs again when it does.
func (t *Txn) reached(key object.Key, at time.Time) bool {
	if at.After(t.now.Time) {
		t.wakeAt(key, at)
		return false
	}
	return true
}

// isAvailable reports whether a workload's Pod has been ready for long enough.
func (t *Txn) isAvailable(workload object.Key, pod *state.Entry, minReadySeconds int32) bool {
	return pod.Ready && (minReadySeconds == 0 || t.reached(workload, time.Unix(pod.ReadySince+int64(minReadySeconds), 0)))
}

func (t *Txn) dropDeadline(key object.Key) {
	delete(t.deadlines, key)
	t.store.SetDeadline(key, time.Time{})
}

func (t *Txn) writeDeadlines() {
	for key, at := range t.deadlines {
		t.store.SetDeadline(key, at)
	}
	clear(t.deadlines)
}

// WakeDue wakes the objects whose deadline has come. The first time after a start it wakes all that may have one.
func (t *Txn) WakeDue() {
	if !state.Resumed.Has(&t.store.ReadTxn, "") {
		state.Resumed.Put(t.store, "", true)
		for _, entry := range t.store.Unsettled() {
			t.Wake(entry.Key)
		}
	}
	for _, key := range t.store.Due(t.now.Time) {
		t.dropDeadline(key)
		t.Wake(key)
	}
}

// seconds converts a field of a spec, which may hold more than a Duration can.
func seconds(n int64) time.Duration {
	const century = 100 * 365 * 24 * 60 * 60
	return time.Duration(min(n, century)) * time.Second
}
