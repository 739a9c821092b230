// Package embedded is the target that keeps objects in syncd's own store. A plan
// and all that the controllers make of it is one transaction.
package embedded

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/reconcile/controller"
	"syncd/internal/state"
)

// Target applies plans to the store.
type Target struct{}

// Prepare gives a new store its default namespace.
func Prepare(store *state.Store) error {
	return store.Write(func(txn *state.WriteTxn) error {
		controller.Begin(txn, time.Now()).EnsureNamespace(object.DefaultNamespace)
		return nil
	})
}

// Live returns the objects, which are in the same snapshot as the books.
func (Target) Live(books *state.ReadTxn) *state.ReadTxn { return books }

// Apply makes the changes and runs the controllers. After an error the transaction must be dropped.
func (Target) Apply(ctx context.Context, txn *state.WriteTxn, changes []reconcile.Change) error {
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
