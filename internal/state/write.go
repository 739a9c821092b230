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
	written   map[object.Key]*written
	untaken   []*written // those written since TakeWritten
	rowWrites []rowWrite
	// wroteMemory says that a table changed which is not kept on disk.
	wroteMemory bool
}

// written is the net change to one object.
type written struct {
	Event
	taken   *Entry // what the object was at the last TakeWritten
	untaken bool
}

// rowWrite sets a row, or without a value deletes it. Of several to one row, the last in order counts.
type rowWrite struct {
	row
	order int
}

func (r *ReadTxn) begin() *WriteTxn {
	return &WriteTxn{ReadTxn: r.clone(), Before: r, written: map[object.Key]*written{}}
}

func (r *ReadTxn) clone() ReadTxn {
	c := *r
	c.objects, c.postings, c.rows = r.objects.Clone(), r.postings.Clone(), r.rows.Clone()
	c.kinds, c.stats = maps.Clone(r.kinds), maps.Clone(r.stats)
	return c
}

// Scratch starts a second transaction from the store as this one found it. It is
// never committed, so a change can be tried out while no one else can write.
func (w *WriteTxn) Scratch() *WriteTxn { return w.Before.begin() }

func (w *WriteTxn) wroteRows() bool { return len(w.rowWrites) > 0 || w.wroteMemory }

func (w *WriteTxn) wroteRow(r row) { w.rowWrites = append(w.rowWrites, rowWrite{r, len(w.rowWrites)}) }

func (w *WriteTxn) wrote(key object.Key, old, stored *Entry) {
	change := w.written[key]
	if change == nil {
		change = &written{Event: Event{Old: old, New: old}}
		w.written[key] = change
	}
	if !change.untaken {
		change.untaken, change.taken, w.untaken = true, old, append(w.untaken, change)
	}
	change.ResourceVersion, change.New = w.version, stored
}

// TakeWritten returns the net change to each object since the last call.
func (w *WriteTxn) TakeWritten() (events []Event) {
	for _, change := range w.untaken {
		if change.taken != change.New {
			events = append(events, Event{change.ResourceVersion, change.taken, change.New})
		}
		change.untaken, change.taken = false, nil
	}
	w.untaken = nil
	return events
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
	w.keepHidden(old, stored)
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
	for _, change := range w.written {
		if change.Old != change.New {
			events = append(events, change.Event)
		}
	}
	slices.SortFunc(events, func(a, b Event) int { return cmp.Compare(a.ResourceVersion, b.ResourceVersion) })
	return events
}
