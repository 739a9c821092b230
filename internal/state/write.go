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
	written   map[object.Key]Event  // the net change to each key
	untaken   map[object.Key]*Entry // what each key written since TakeWritten held before
	rowWrites map[rowKey][]byte     // nil deletes
	onCommit  []func()
	trial     *[]func() // while Try runs, what undoes the writes to those maps
}

func (r *ReadTxn) begin() *WriteTxn {
	return &WriteTxn{
		ReadTxn: r.clone(), Before: r,
		written: map[object.Key]Event{}, untaken: map[object.Key]*Entry{}, rowWrites: map[rowKey][]byte{},
	}
}

func (r *ReadTxn) clone() ReadTxn {
	c := *r
	c.objects, c.postings, c.rows = r.objects.Clone(), r.postings.Clone(), r.rows.Clone()
	c.kinds, c.rowCount = maps.Clone(r.kinds), maps.Clone(r.rowCount)
	return c
}

// Try runs a part of the transaction, and undoes that part if it fails.
func (w *WriteTxn) Try(part func() error) error {
	saved := w.clone()
	w.trial = new([]func())
	err := part()
	if err != nil {
		w.ReadTxn = saved
		for _, undo := range slices.Backward(*w.trial) {
			undo()
		}
	}
	w.trial = nil
	return err
}

// note sets an entry of one of the transaction's maps, in a way that Try can undo.
func note[K comparable, V any](w *WriteTxn, m map[K]V, key K, value V) {
	if w.trial != nil {
		old, had := m[key]
		*w.trial = append(*w.trial, func() {
			if m[key] = old; !had {
				delete(m, key)
			}
		})
	}
	m[key] = value
}

func (w *WriteTxn) wrote(key object.Key, old, stored *Entry) {
	event, again := w.written[key]
	if !again {
		event.Old = old
	}
	event.ResourceVersion, event.New = w.version, stored
	note(w, w.written, key, event)
	if _, noted := w.untaken[key]; !noted {
		note(w, w.untaken, key, old)
	}
}

// TakeWritten returns what each object written since the last call was before, or nil if it is new.
func (w *WriteTxn) TakeWritten() map[object.Key]*Entry {
	taken := w.untaken
	w.untaken = map[object.Key]*Entry{}
	return taken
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
	return old, w.replace(old, encoded, t)
}

func (w *WriteTxn) replace(old *Entry, encoded *object.Object, t object.Typed) *Entry {
	created := w.version
	if old != nil {
		w.unindex(old) // the new entry takes its place in the tree
		if old.UID == t.GetUID() {
			created = old.Created
		}
	}
	stored := newEntry(encoded, t, created)
	w.add(stored)
	w.wrote(stored.Key, old, stored)
	return stored
}

// Delete removes an object and returns it, or nil if there was none.
func (w *WriteTxn) Delete(key object.Key) *Entry {
	old := w.Get(key)
	if old != nil {
		w.remove(old)
		w.version++
		w.wrote(key, old, nil)
	}
	return old
}

// Events returns the net change to each object so far, in resource version order.
func (w *WriteTxn) Events() []Event {
	events := make([]Event, 0, len(w.written))
	for _, event := range w.written {
		if event.Old != event.New {
			events = append(events, event)
		}
	}
	slices.SortFunc(events, func(a, b Event) int { return cmp.Compare(a.ResourceVersion, b.ResourceVersion) })
	return events
}
