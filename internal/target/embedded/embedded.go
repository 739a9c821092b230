// Package embedded is the target that keeps objects in syncd's own store. A step,
// all that the controllers make of it, and its record are one transaction.
package embedded

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/reconcile/controller"
	"syncd/internal/state"
)

// Target applies steps to the store. Set its fields before its first use.
type Target struct {
	// Refusals, if set, lists what the runtime must not be asked to run.
	Refusals func(object.Typed) object.Problems
	// Conflicts, if set, lists what the runtime can't serve beside the other objects, now that some have changed.
	Conflicts func(live *state.ReadTxn, changed map[object.Key]bool) []*object.Refusal
	// Unhonoured, if set, lists what the runtime would take and not do.
	Unhonoured func(object.Typed) object.Problems
	// Preview takes each rollout to its end at once, as a plan must.
	Preview bool

	store   *state.Store
	runtime bool // one runs the Pods, and reports their status
}

// New returns the target of a store, which it gives its default namespace.
func New(store *state.Store) (*Target, error) {
	return &Target{store: store}, store.Write(func(txn *state.WriteTxn) error {
		if err := state.CheckBinding(txn.Binding(), state.Embedded); err != nil {
			return err
		}
		txn.Bind(state.Embedded)
		controllers := controller.Begin(txn, time.Now())
		controllers.EnsureNamespace(object.DefaultNamespace)
		controllers.StartSchedules()
		if txn.Count(object.Pod) == 0 { // with Pods it waits for the engine's first write, which keeps their health
			controllers.RecordMounts()
		}
		return nil
	})
}

// HandToRuntime has a runtime run the Pods. Simulated Pods start over
// before it returns, so that none is ever taken for one that runs.
func (t *Target) HandToRuntime() error {
	t.runtime = true
	return t.store.Write(func(txn *state.WriteTxn) error { return t.begin(txn).Settle(context.Background()) })
}

// Read returns a snapshot of the objects and the tables.
func (t *Target) Read() *state.ReadTxn { return t.store.Read() }

// Changed returns a channel that closes at the next commit.
func (t *Target) Changed() <-chan struct{} { return t.store.NextCommit() }

// Update changes tables.
func (t *Target) Update(change func(*state.WriteTxn) error) error { return t.store.Write(change) }

// Apply plans a step, makes its changes, runs the controllers and records the result, all in one transaction.
func (t *Target) Apply(ctx context.Context, write reconcile.Write) error {
	return t.store.Write(func(txn *state.WriteTxn) error {
		step, err := write.Plan(txn.Before)
		if err == nil && len(step.Later) > 0 {
			err = t.rehearse(ctx, txn.Scratch(), slices.Concat(step.Changes, step.Later))
		}
		if err == nil {
			err = t.apply(ctx, txn, step.Changes, write.Progress)
		}
		if err == nil && len(step.Later) == 0 {
			err = t.refuseConflicts(&txn.ReadTxn, step.Changes)
		}
		if err == nil {
			err = write.Record(txn, reconcile.Result{Changes: step.Changes})
		}
		if err == nil && write.DryRun {
			return state.ErrDrop
		}
		return err
	})
}

// apply returns a *reconcile.Failure if a change is refused. The transaction must then be dropped.
func (t *Target) apply(ctx context.Context, txn *state.WriteTxn, changes []reconcile.Change, progress *reconcile.Progress) error {
	if len(changes) == 0 {
		return nil
	}
	if failure := t.refuse(changes); failure != nil {
		return failure
	}
	start := time.Now()
	err := writeAll(ctx, t.begin(txn), changes, progress)
	if err == nil && t.Preview {
		err = t.finishRollouts(ctx, txn, start)
	}
	if err == nil {
		err = t.deleteUnused(ctx, txn, changes)
	}
	if refusal, ok := errors.AsType[*object.Refusal](err); ok {
		return &reconcile.Failure{Refusals: []*object.Refusal{refusal}}
	} else if err != nil {
		return err
	}
	return t.refuseKeptPolicies(&txn.ReadTxn, changes)
}

// deleteUnused turns each deferred deletion into a deletion, unless old Pods are left now that the controllers have run.
func (t *Target) deleteUnused(ctx context.Context, txn *state.WriteTxn, changes []reconcile.Change) error {
	var unused []reconcile.Change
	for i, change := range changes {
		if change.Action == state.Deferred && (txn.Get(change.Key) == nil || reconcile.OldUsers(&txn.ReadTxn, change.Key) == nil) {
			changes[i].Action = state.Deleted
			unused = append(unused, changes[i])
		}
	}
	if unused == nil {
		return nil
	}
	return writeAll(ctx, t.begin(txn), unused, nil)
}

func (t *Target) begin(txn *state.WriteTxn) *controller.Txn {
	controllers := controller.Begin(txn, time.Now())
	controllers.Preview = t.Preview
	controllers.UseRuntime(t.runtime)
	controllers.RecordMounts()
	return controllers
}

func writeAll(ctx context.Context, controllers *controller.Txn, changes []reconcile.Change, progress *reconcile.Progress) error {
	progress.Begin("Writing", len(changes), "object")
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
		progress.Step()
		if change.After == nil {
			continue
		}
		result := change.Result()
		if err := controllers.Expect(result); err != nil {
			return err
		}
		if err := controllers.Write(result); err != nil {
			return err
		}
	}
	progress.Begin("Running the controllers of", controllers.Awake(), "object")
	controllers.OnRun = progress.Step
	return controllers.Settle(ctx)
}

// Tick runs the controllers whose deadline has come. They write in the same transaction, so it returns no changes to apply.
func (t *Target) Tick(ctx context.Context, observer reconcile.Observer) ([]reconcile.Change, error) {
	live := t.store.Read()
	idle := state.Resumed.Has(live, "") && len(live.Due(time.Now())) == 0
	if idle || t.Preview { // a plan is of one instant
		return nil, nil
	}
	return nil, t.control(ctx, observer, (*controller.Txn).WakeDue)
}

// Report stores the status that the runtime gives some objects, and runs the controllers.
func (t *Target) Report(ctx context.Context, observer reconcile.Observer, observed []object.Typed) error {
	return t.control(ctx, observer, func(controllers *controller.Txn) {
		for _, o := range observed {
			controllers.Report(o)
		}
	})
}

func (t *Target) control(ctx context.Context, observer reconcile.Observer, wake func(*controller.Txn)) error {
	return t.store.Write(func(txn *state.WriteTxn) error {
		controllers := t.begin(txn)
		wake(controllers)
		err := controllers.Settle(ctx)
		observer(txn, reconcile.Observation{})
		return err
	})
}
