// Package embedded is the target that keeps objects in syncd's own store. A plan
// and all that the controllers make of it is one transaction.
package embedded

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/reconcile/controller"
	"syncd/internal/state"
)

// Target applies plans to the store.
type Target struct {
	// Runtime says that one runs the Pods, and reports their status.
	Runtime bool
	// Refusals, if set, lists what the runtime must not be asked to run.
	Refusals func(object.Typed) object.Problems
	// Unhonoured, if set, lists what the runtime would take and not do.
	Unhonoured func(object.Typed) object.Problems
}

// New returns the target of a store, which it gives its default namespace.
func New(store *state.Store) (Target, error) {
	return Target{}, store.Write(func(txn *state.WriteTxn) error {
		if err := state.CheckBinding(txn.Binding(), state.Embedded); err != nil {
			return err
		}
		controllers := controller.Begin(txn, time.Now())
		controllers.EnsureNamespace(object.DefaultNamespace)
		if txn.Count(object.Pod) == 0 { // with Pods it waits for the engine's first write, which keeps their health
			controllers.RecordMounts()
		}
		return nil
	})
}

// HandToRuntime returns the target for Pods that a runtime runs. Simulated Pods
// start over before it returns, so that none is ever taken for one that runs.
func (t Target) HandToRuntime(store *state.Store) (Target, error) {
	t.Runtime = true
	return t, store.Write(func(txn *state.WriteTxn) error { return t.begin(txn).Settle(context.Background()) })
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
func (t Target) Apply(ctx context.Context, txn *state.WriteTxn, changes []reconcile.Change, run reconcile.Run) error {
	if failure := t.refuse(changes); failure != nil {
		return failure
	}
	err := apply(ctx, t.begin(txn), changes, run.Progress)
	if refusal, ok := errors.AsType[*object.Refusal](err); ok {
		return &reconcile.Failure{Refusals: []*object.Refusal{refusal}}
	} else if err != nil {
		return err
	}
	return t.refuseKeptPolicies(&txn.ReadTxn, changes)
}

func (t Target) refuse(changes []reconcile.Change) *reconcile.Failure {
	var failure reconcile.Failure
	for _, change := range changes {
		if t.Refusals != nil && change.After != nil {
			for _, problem := range t.Refusals(change.After.Decode()) {
				failure.Refusals = append(failure.Refusals, &object.Refusal{Key: change.Key, Field: problem.Field, Message: problem.Message})
			}
		}
	}
	if failure.Refusals == nil {
		return nil
	}
	return &failure
}

// refuseKeptPolicies refuses a revision that keeps a NetworkPolicy which the runtime would
// refuse as a new one. Such a policy was stored without a runtime, or by the first release.
func (t Target) refuseKeptPolicies(live *state.ReadTxn, changes []reconcile.Change) error {
	if t.Refusals == nil {
		return nil
	}
	var failure reconcile.Failure
	for policy := range live.List(object.NetworkPolicy, "") {
		record, declared := state.Records.Get(live, policy.Key.ID())
		revised := slices.ContainsFunc(changes, func(c reconcile.Change) bool {
			return c.Record != c.Previous && cmp.Or(c.Record, c.Previous).Source == record.Source
		})
		if declared && revised {
			for _, problem := range t.Refusals(policy.Decode()) {
				failure.Refusals = append(failure.Refusals, &object.Refusal{Key: policy.Key, Field: problem.Field, Message: problem.Message})
			}
		}
	}
	if failure.Refusals == nil {
		return nil
	}
	return &failure
}

// Warnings says what the configured runtime would not do for each object, for when none runs, as in a plan.
func (t Target) Warnings(live *state.ReadTxn) map[object.Key]object.Problems {
	if t.Unhonoured == nil {
		return nil
	}
	warnings := map[object.Key]object.Problems{}
	for id := range state.Records.Keys(live, "") {
		key, _ := object.ParseID(id)
		if entry := live.Get(key); entry != nil {
			for _, problem := range t.Unhonoured(entry.Decode()) {
				problem.Object = key.String()
				warnings[key] = append(warnings[key], problem)
			}
		}
	}
	return warnings
}

func (t Target) begin(txn *state.WriteTxn) *controller.Txn {
	controllers := controller.Begin(txn, time.Now())
	controllers.UseRuntime(t.Runtime)
	controllers.RecordMounts()
	return controllers
}

func apply(ctx context.Context, controllers *controller.Txn, changes []reconcile.Change, progress *reconcile.Progress) error {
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
		if progress.Step(); change.After == nil {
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

// Tick runs the controllers that wait on the clock, for minReadySeconds and progress deadlines.
func (t Target) Tick(ctx context.Context, txn *state.WriteTxn) error {
	controllers := t.begin(txn)
	for _, entry := range txn.Unsettled() {
		controllers.Wake(entry.Key)
	}
	return controllers.Settle(ctx)
}

// Report stores the status that the runtime gives some objects, and runs the controllers.
func (t Target) Report(ctx context.Context, txn *state.WriteTxn, observed []object.Typed) error {
	controllers := t.begin(txn)
	for _, o := range observed {
		controllers.Report(o)
	}
	return controllers.Settle(ctx)
}
