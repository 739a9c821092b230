package embedded

import (
	"cmp"
	"context"
	"slices"

	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// This file applies the rules of the runtime that runs the Pods, or that a plan stands in for.

func (t *Target) refuse(changes []reconcile.Change) *reconcile.Failure {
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

// rehearse checks the changes of all steps together, in a transaction that is dropped.
func (t *Target) rehearse(ctx context.Context, scratch *state.WriteTxn, changes []reconcile.Change) error {
	err := t.apply(ctx, scratch, changes, nil)
	if err != nil {
		return err
	}
	return t.refuseConflicts(&scratch.ReadTxn, changes)
}

// refuseConflicts judges the objects as the last step leaves them, since a later step may resolve what an earlier one brings.
func (t *Target) refuseConflicts(live *state.ReadTxn, changes []reconcile.Change) error {
	changed := map[object.Key]bool{}
	for _, change := range changes {
		written := change.After != nil || change.Action == state.Deleted
		if written && (change.Key.Is(object.Ingress) || change.Key.Is(object.Secret)) {
			changed[change.Key] = true
		}
	}
	if t.Conflicts == nil || len(changed) == 0 {
		return nil
	}
	refusals := t.Conflicts(live, changed)
	if refusals == nil {
		return nil
	}
	return &reconcile.Failure{Refusals: refusals}
}

// refuseKeptPolicies refuses a revision that keeps a NetworkPolicy which the runtime would
// refuse as a new one. Such a policy was stored without a runtime, or by the first release.
func (t *Target) refuseKeptPolicies(live *state.ReadTxn, changes []reconcile.Change) error {
	if t.Refusals == nil {
		return nil
	}
	var failure reconcile.Failure
	for policy := range live.List(object.NetworkPolicy, "") {
		record, declared := state.Records.Get(live, policy.Key.ID())
		revised := slices.ContainsFunc(changes, func(c reconcile.Change) bool {
			return c.Record != c.Previous && cmp.Or(c.Record, c.Previous).App == record.App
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
func (t *Target) Warnings(live *state.ReadTxn) map[object.Key]object.Problems {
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
