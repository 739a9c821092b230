// Package state is the store: the tables of what syncd knows, and the objects of
// the embedded target, in one bbolt file. A Mirror puts a cluster's objects beside the tables.
//
// Everything but journal details is also held in memory, in copy-on-write
// trees. A ReadTxn is a snapshot of those trees: it takes no lock and never
// sees part of a write. There is one WriteTxn at a time. It becomes visible
// only after bbolt has committed it, so what a reader saw survives a crash.
package state

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
)

// Store holds the state. Its methods are safe for concurrent use.
type Store struct {
	disk    *disk // nil for a store that lives in memory
	writer  sync.Mutex
	current atomic.Pointer[ReadTxn]
	feed    feed
}

// InMemory returns an empty store that keeps nothing on disk.
func InMemory() *Store { return newStore(nil, newReadTxn()) }

// Open opens the store in a state folder, and creates both if need be.
func Open(folder string) (*Store, error) {
	d, loaded, err := openDisk(folder)
	if err != nil {
		return nil, err
	}
	s := newStore(d, loaded)
	if err := s.migrate(); err != nil {
		return nil, errors.Join(fmt.Errorf("upgrading the store: %w", err), s.Close())
	}
	return s, nil
}

func newStore(d *disk, initial *ReadTxn) *Store {
	s := &Store{disk: d}
	initial.disk, initial.feed = d, &s.feed
	s.current.Store(initial)
	s.feed.start(initial.ResourceVersion(), storeFeedLength)
	return s
}

// Close waits for a running write and releases the state folder.
func (s *Store) Close() error {
	s.writer.Lock()
	defer s.writer.Unlock()
	if s.disk == nil {
		return nil
	}
	return s.disk.db.Close()
}

// Read returns a snapshot of the last commit.
func (s *Store) Read() *ReadTxn { return s.current.Load() }

// ErrDrop makes Write drop the transaction of the function that returns it,
// without an error. That is all a dry run is.
var ErrDrop = errors.New("transaction dropped")

// Write runs change in a transaction and commits it, unless change returns an
// error. A transaction that changed nothing writes nothing.
func (s *Store) Write(change func(*WriteTxn) error) error {
	s.writer.Lock()
	defer s.writer.Unlock()
	txn := s.Read().begin()
	if err := change(txn); err != nil {
		return unlessDropped(err)
	}
	events := txn.Events()
	if err := s.persist(txn, events); err != nil {
		return err
	}
	if len(events) > 0 || txn.wroteRows() {
		s.feed.publish(&s.current, txn.ReadTxn, events)
	}
	return nil
}

func unlessDropped(err error) error {
	if errors.Is(err, ErrDrop) {
		return nil
	}
	return err
}

// persist writes a transaction's rows to disk, with some of its changes to objects.
func (s *Store) persist(txn *WriteTxn, events []Event) error {
	if s.disk == nil || len(events)+len(txn.rowWrites) == 0 {
		return nil
	}
	return s.disk.commit(txn, events)
}
