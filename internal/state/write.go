package state

import (
	"cmp"
	"maps"
	"slices"

	"syncd/internal/object"
)

// WriteTxn changes the store and reads its own writes. Nothing may be written
// while one of its iterators runs: collect first.
type WriteTxn struct {
	ReadTxn
	// Before is the store as the transaction found it.
	Before    *ReadTxn
	written   map[object.Key]uint64 // the resource version of each key's last write
	rowWrites map[rowKey][]byte     // nil deletes
}

func (r *ReadTxn) begin() *WriteTxn {
	w := &WriteTxn{ReadTxn: *r, Before: r, written: map[object.Key]uint64{}, rowWrites: map[rowKey][]byte{}}
	w.objects, w.postings, w.rows = r.objects.Clone(), r.postings.Clone(), r.rows.Clone()
	w.kinds, w.rowCount = maps.Clone(r.kinds), maps.Clone(r.rowCount)
	return w
}

// Put stores an object under a new resource version and returns it with the
// one that it replaced. If nothing differs, both are the stored entry.
func (w *WriteTxn) Put(t object.Typed) (old, stored *Entry) {
	encoded := object.Encode(t)
	old = w.Get(encoded.Key)
	if old != nil && old.Same(encoded) {
		return old, old
	}
	w.version++
	encoded.ResourceVersion = w.version
	created := w.version
	if old != nil {
		w.remove(old)
		if old.UID == t.GetUID() {
			created = old.Created
		}
	}
	stored = newEntry(encoded, t, created)
	w.add(stored)
	w.written[stored.Key] = w.version
	return old, stored
}

// Delete removes an object and returns it, or nil if there was none.
func (w *WriteTxn) Delete(key object.Key) *Entry {
	old := w.Get(key)
	if old != nil {
		w.remove(old)
		w.version++
		w.written[key] = w.version
	}
	return old
}

// Events returns the net change to each object so far, in resource version order.
func (w *WriteTxn) Events() []Event {
	events := make([]Event, 0, len(w.written))
	for key, version := range w.written {
		if event := (Event{ResourceVersion: version, Old: w.Before.Get(key), New: w.Get(key)}); event.Old != event.New {
			events = append(events, event)
		}
	}
	slices.SortFunc(events, func(a, b Event) int { return cmp.Compare(a.ResourceVersion, b.ResourceVersion) })
	return events
}
