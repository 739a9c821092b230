package state

import (
	"sync/atomic"

	"syncd/internal/object"
)

// Traits say how a target's objects differ from those of the embedded store, whose traits are the zero value.
type Traits struct {
	// Shared says that others write the objects too, and that the target has the last word on
	// a write: it may change it, refuse it, or accept later what it refused.
	Shared bool
	// Partial says that only the watched kinds are here.
	Partial bool
	// AllControlled says that any kind may have a controller, not only those that syncd has one for.
	AllControlled bool
}

// Controlled reports whether a controller may give the objects of a kind a status.
func (t Traits) Controlled(kind object.GroupKind) bool {
	return t.AllControlled || object.HasController(kind)
}

// Mirror holds a copy of a cluster's objects in memory. Its snapshots and transactions
// have those objects and a store's tables, so that a reader sees the two change together.
type Mirror struct {
	store   *Store
	current atomic.Pointer[ReadTxn]
	feed    feed
}

// NewMirror returns an empty mirror.
func NewMirror(store *Store, traits Traits) *Mirror {
	m, initial := &Mirror{store: store}, newReadTxn()
	initial.tables, initial.Traits, initial.feed = store.Read().tables, traits, &m.feed
	m.current.Store(initial)
	m.feed.start(0, mirrorFeedLength)
	return m
}

// Read returns a snapshot of the last commit.
func (m *Mirror) Read() *ReadTxn { return m.current.Load() }

// NextCommit returns a channel that closes at the next commit.
func (m *Mirror) NextCommit() <-chan struct{} { return m.feed.nextCommit() }

// Write is Store.Write, but changes to objects reach only the mirror.
func (m *Mirror) Write(change func(*WriteTxn) error) error {
	s := m.store
	s.writer.Lock()
	defer s.writer.Unlock()
	txn := (&ReadTxn{m.Read().liveObjects, s.Read().tables}).begin()
	if err := change(txn); err != nil {
		return unlessDropped(err)
	}
	if err := s.persist(txn, nil); err != nil {
		return err
	}
	if events := txn.Events(); len(events) > 0 || txn.wroteRows() {
		s.current.Store(&ReadTxn{s.Read().liveObjects, txn.tables})
		m.feed.publish(&m.current, txn.ReadTxn, events)
	}
	return nil
}

// PutAsIs stores a cluster's object under the resource version that it has there.
func (w *WriteTxn) PutAsIs(t object.Typed) {
	encoded := object.Encode(t)
	w.version++
	w.replace(w.Get(encoded.Key), encoded, t)
}
