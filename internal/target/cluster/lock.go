package cluster

import (
	"context"
	"slices"

	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// This file keeps two steps from writing one object at the same time. Steps on different objects don't wait for each other.

// planAndLock plans a step and locks its objects. If one of them changed
// between the two, as it does when another step had the lock, it plans again.
func (t *Target) planAndLock(ctx context.Context, plan func(*state.ReadTxn) (reconcile.Step, error)) (step reconcile.Step, unlock func(), err error) {
	seen := t.Read()
	if step, err = plan(seen); err != nil {
		return step, nil, err
	}
	for {
		keys := keysOf(step)
		if unlock, err = t.lock(ctx, keys); err != nil {
			return step, nil, err
		}
		now := t.Read()
		if !slices.ContainsFunc(step.Changes, func(c reconcile.Change) bool { return now.Get(c.Key) != seen.Get(c.Key) }) {
			return step, unlock, nil
		}
		seen = now
		step, err = plan(seen)
		if err == nil && !slices.ContainsFunc(step.Changes, func(c reconcile.Change) bool { return !keys[c.Key] }) {
			return step, unlock, nil
		}
		unlock()
		if err != nil {
			return step, nil, err
		}
	}
}

func keysOf(step reconcile.Step) map[object.Key]bool {
	keys := make(map[object.Key]bool, len(step.Changes))
	for _, change := range step.Changes {
		keys[change.Key] = true
	}
	return keys
}

// lock takes all of the keys at once, so that two steps can't wait for each other.
func (t *Target) lock(ctx context.Context, keys map[object.Key]bool) (unlock func(), err error) {
	released := make(chan struct{})
	for taken := t.tryLock(keys, released); taken != nil; taken = t.tryLock(keys, released) {
		select {
		case <-taken:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		for key := range keys {
			delete(t.locked, key)
		}
		close(released)
	}, nil
}

// tryLock returns nil if it took the keys, and otherwise what closes when the step that has one of them ends.
func (t *Target) tryLock(keys map[object.Key]bool, released chan struct{}) <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	for key := range keys {
		if taken := t.locked[key]; taken != nil {
			return taken
		}
	}
	for key := range keys {
		t.locked[key] = released
	}
	return nil
}
