// Package embedded is the target that keeps objects in syncd's own store. A plan
// and all that the controllers make of it is one transaction.
package embedded

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/reconcile/controller"
	"syncd/internal/state"
)

// Target applies plans to the store.
type Target struct{}

// New returns the target of a store, which it gives its default namespace.
func New(store *state.Store) (Target, error) {
	return Target{}, store.Write(func(txn *state.WriteTxn) error {
		if err := state.CheckBinding(txn.Binding(), state.Embedded); err != nil {
			return err
		}
		controller.Begin(txn, time.Now()).EnsureNamespace(object.DefaultNamespace)
		return nil
	})
}

// Prepare has nothing to do: the store is always at hand.
func (Target) Prepare(context.Context, []schema.GroupVersionKind) error { return nil }

// Fault is always nil.
func (Target) Fault() error { return nil }

// Blind is always nil.
func (Target) Blind(object.GroupKind) error { return nil }

// Observe has nothing to bring: every write comes through the engine.
func (Target) Observe(*state.WriteTxn) []object.GroupKind { return nil }

// Close has nothing to release.
func (Target) Close() {}

// Apply makes the changes and runs the controllers. After an error the transaction must be dropped.
// A dry run is the same, in a transaction that the caller drops.
func (Target) Apply(ctx context.Context, txn *state.WriteTxn, changes []reconcile.Change, _ bool) error {
	err := apply(ctx, txn, changes)
	if refusal, ok := errors.AsType[*object.Refusal](err); ok {
		return &reconcile.Failure{Refusals: []*object.Refusal{refusal}}
	}
	return err
}

func apply(ctx context.Context, txn *state.WriteTxn, changes []reconcile.Change) error {
	controllers := controller.Begin(txn, time.Now())
	// Deletions go first, to free the addresses that new objects may ask for.
	for _, change := range changes {
		if change.Action == state.Deleted || change.Action == state.Replaced {
			controllers.Delete(change.Key, change.Orphan)
		}
		if change.After != nil && change.Key.Is(object.Service) {
			controllers.Announce(change.After.Decode().(*corev1.Service))
		}
	}
	for _, change := range changes {
		if change.After != nil {
			if err := controllers.Write(change.Result()); err != nil {
				return err
			}
		}
	}
	return controllers.Settle(ctx)
}

// Tick runs the controllers that wait on the clock, for minReadySeconds and progress deadlines.
func (Target) Tick(ctx context.Context, txn *state.WriteTxn) error {
	controllers := controller.Begin(txn, time.Now())
	for _, entry := range txn.Unsettled() {
		controllers.Wake(entry.Key)
	}
	return controllers.Settle(ctx)
}
