// Package controller holds the controllers of the embedded store: one for each
// kind of workload, env and garbage collection.
//
// A controller is a function of a transaction. Each write wakes the keys that
// depend on it, found through indexes, and Settle runs their controllers until
// nothing is left to do. There is no cache to lag, so a controller works from
// the current state alone and needs neither expectations nor retries. One that
// waits for a time sets a deadline, and nothing polls.
package controller

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"syncd/internal/object"
	"syncd/internal/state"
)

// maxRuns bounds how often one object's controller runs in a transaction. The
// slowest valid case replaces the most replicas allowed, one by one.
const maxRuns = 4*object.MaxReplicas + 100

// Txn is a write transaction that runs the controllers.
type Txn struct {
	// OnRun, if set, is called as Settle turns to each object that is awake.
	OnRun func()
	// Preview has Pods start without a Secret that a cluster's controllers would make, as a plan must.
	Preview bool

	store         *state.WriteTxn
	now           metav1.Time
	queue         []object.Key
	awake         map[object.Key]bool
	pendingEvents []pendingEvent
	runtime       bool // a runtime runs the Pods

	deadlines   map[object.Key]time.Time     // what this transaction's runs have asked for
	interrupted map[types.UID][]*state.Entry // by Job, the Pods that were deleted before they ended

	expected    struct{ pods, bytes int } // of the replicas
	decodeCache decodeCache
	ranks       map[*state.Entry][]int64 // for sortForDeletion, which a rollout calls at every step
	announced   map[object.Key]bool
	reserved    map[string]bool
}

// Begin wraps a transaction, all of which happens at one instant.
func Begin(store *state.WriteTxn, now time.Time) *Txn {
	return &Txn{
		store: store, now: metav1.NewTime(now.Truncate(time.Second)), awake: map[object.Key]bool{},
		deadlines: map[object.Key]time.Time{}, interrupted: map[types.UID][]*state.Entry{},
		decodeCache: decodeCache{}, ranks: map[*state.Entry][]int64{}, announced: map[object.Key]bool{}, reserved: map[string]bool{},
	}
}

// Wake has an object's controller run in Settle.
func (t *Txn) Wake(key object.Key) {
	if !t.awake[key] {
		t.awake[key] = true
		t.queue = append(t.queue, key)
	}
}

// Awake returns how many objects wait for their controllers.
func (t *Txn) Awake() int { return len(t.awake) }

// Settle runs the controllers to a fixed point. After an error the transaction must be dropped.
func (t *Txn) Settle(ctx context.Context) error {
	err := t.drain(ctx, func(entry *state.Entry) error {
		if t.OnRun != nil {
			t.OnRun()
		}
		if !controllers[entry.Key.GroupKind()].rollsOut {
			return t.run(entry)
		}
		// A rollout is taken to its end before the next starts, so that its objects are decoded once and stay in the CPU's cache.
		rest := t.queue
		defer func() { t.queue = rest; clear(t.decodeCache) }()
		t.queue = nil
		t.Wake(entry.Key)
		return t.drain(ctx, t.run)
	})
	if err == nil {
		t.writeEvents()
		t.writeDeadlines()
	}
	return err
}

// drain runs each key that is awake, in the order of waking, until the queue is empty.
func (t *Txn) drain(ctx context.Context, run func(*state.Entry) error) error {
	runs := map[object.Key]int{}
	for len(t.queue) > 0 && ctx.Err() == nil {
		key := t.queue[0]
		t.queue = t.queue[1:]
		if !t.awake[key] {
			continue
		}
		delete(t.awake, key)
		if runs[key]++; runs[key] > maxRuns {
			return &object.Refusal{Key: key, Message: "the controllers never finish with it: look for workloads with overlapping selectors"}
		}
		if entry := t.store.Get(key); entry != nil {
			if err := run(entry); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

// waitFor reports whether the controller of other is still queued. If so, it queues key's controller to run after that.
func (t *Txn) waitFor(other, key object.Key) bool {
	if t.awake[other] {
		t.queue = append(t.queue, other) // it may be in the queue that Settle has set aside
		t.Wake(key)
	}
	return t.awake[other]
}

func (t *Txn) run(entry *state.Entry) error {
	c, ok := controllers[entry.Key.GroupKind()]
	if !ok {
		return nil
	}
	t.dropDeadline(entry.Key)
	typed := t.decodeCache.take(entry)
	if object.WhyNotRun(typed) != "" {
		return nil
	}
	return c.sync(t, typed)
}

// put stores an object and wakes what depends on it, but not its own controller.
func (t *Txn) put(typed object.Typed) *state.Entry {
	old, stored := t.store.Put(typed)
	if old != stored {
		t.wakeDependents(old)
		t.wakeDependents(stored)
	}
	return stored
}

func (t *Txn) wakeDependents(entry *state.Entry) {
	switch {
	case entry == nil:
	case entry.Key.Is(object.ConfigMap), entry.Key.Is(object.Secret):
		for _, pod := range t.store.Users(entry.Key) {
			t.Wake(pod.Key)
		}
	case entry.Controller != nil:
		t.Wake(entry.ControllerKey())
	case object.IsAdoptable(entry.Key.GroupKind()):
		for _, workload := range t.store.Claimants(entry.Key, entry.Labels) {
			t.Wake(workload.Key)
		}
	}
}
