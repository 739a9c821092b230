package state

import (
	"errors"
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"syncd/internal/object"
)

// Event is one commit's net change to one object. Old is nil for a creation and
// New for a deletion. They differ in UID if the object was replaced.
type Event struct {
	ResourceVersion uint64
	Old, New        *Entry
}

// Key returns the identity of the object that changed.
func (e Event) Key() object.Key {
	if e.New != nil {
		return e.New.Key
	}
	return e.Old.Key
}

// ErrExpired means that the feed no longer reaches back to a resource version.
var ErrExpired = errors.New("the resource version is too old")

// How many events are kept at least. Readers pull, so a slow one falls off the end and never holds up a write.
// An event keeps an old object alive, and a mirror's are not served to watches.
const (
	storeFeedLength  = 5000
	mirrorFeedLength = 250
)

type feed struct {
	mu     sync.Mutex
	length int
	events []Event
	floor  uint64 // every event after this version is kept
	next   chan struct{}
}

func (f *feed) start(version uint64, length int) {
	f.floor, f.length, f.next = version, length, make(chan struct{})
}

// publish makes a commit visible. Whoever sees its snapshot finds its events, and the other way round.
func (f *feed) publish(current *atomic.Pointer[ReadTxn], committed ReadTxn, events []Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	current.Store(&committed)
	if len(f.events) > 2*f.length {
		drop := len(f.events) - f.length
		f.floor, f.events = f.events[drop-1].ResourceVersion, slices.Clone(f.events[drop:])
	}
	f.events = append(f.events, events...)
	close(f.next)
	f.next = make(chan struct{})
}

// Since returns the events after a resource version, and a channel that closes at the next commit.
func (s *Store) Since(version uint64) ([]Event, <-chan struct{}, error) { return s.feed.since(version) }

// EventsSince returns the events from an earlier snapshot's resource version up to this snapshot, if they are still known.
func (r *ReadTxn) EventsSince(version uint64) (events []Event, known bool) {
	events, _, err := r.feed.since(version)
	return events[:sort.Search(len(events), func(i int) bool { return events[i].ResourceVersion > r.version })], err == nil
}

func (f *feed) since(version uint64) ([]Event, <-chan struct{}, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if version < f.floor {
		return nil, nil, ErrExpired
	}
	first := sort.Search(len(f.events), func(i int) bool { return f.events[i].ResourceVersion > version })
	return slices.Clip(f.events[first:]), f.next, nil
}

// NextCommit returns a channel that closes at the next commit.
func (s *Store) NextCommit() <-chan struct{} { return s.feed.nextCommit() }

func (f *feed) nextCommit() <-chan struct{} {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.next
}
