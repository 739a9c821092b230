package sync

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// applyPlan applies a revision's plan. A ConfigMap or a Secret that Pods use is deleted last, once the
// controllers have run. If old Pods need it even then, its change in the plan becomes Deferred.
func (w *writer) applyPlan(source string, plan *reconcile.Plan, cause reconcile.Cause) error {
	var inUse []*reconcile.Change
	for i, change := range plan.Changes {
		if change.Prunes() && len(w.view.Store.Users(change.Key)) > 0 {
			plan.Changes[i].Action = state.Deferred
			inUse = append(inUse, &plan.Changes[i])
		}
	}
	if err := w.apply(plan.Changes, cause); err != nil {
		return err
	}
	for _, change := range inUse {
		deferred := state.DeferredPrune{Source: source, UID: change.Before.UID, Users: reconcile.OldUsers(w.view.Store, change.Key)}
		action, err := w.pruneDeferred(change.Key, deferred)
		if err != nil {
			return err
		}
		if action != state.Deferred { // it may also have gone with its owner or its Namespace
			change.Action = state.Deleted
		}
	}
	return nil
}

// pruneDeferred deletes an object if no old Pod needs it, and otherwise stores that it is to go later.
func (w *writer) pruneDeferred(key object.Key, deferred state.DeferredPrune) (state.Action, error) {
	change := reconcile.PlanDeferred(w.view, key, deferred)
	if change.Prunes() {
		err := w.txn.Try(func() error { return w.apply([]reconcile.Change{change}, reconcile.Cause{Source: true}) })
		if errors.As(err, new(*reconcile.Failure)) || errors.Is(err, ErrUnreachable) {
			change.Action, deferred.Error, deferred.RetryAt = state.Deferred, err.Error(), w.now.Add(healRetry)
		} else if err != nil {
			return "", err
		}
	}
	state.DeferredPrunes.PutIf(w.txn, change.Action == state.Deferred, key.ID(), deferred)
	return change.Action, nil
}

// finishDeferred deletes what old Pods no longer need. It costs nothing while no deletion is deferred.
func (e *Engine) finishDeferred(ctx context.Context) error {
	if seesPods := e.target.Blind(object.Pod) == nil; state.DeferredPrunes.Len(e.store.Read()) == 0 || e.config.Target.Observe || !seesPods {
		return nil
	}
	return e.write(ctx, func(w *writer) error {
		all := maps.Collect(state.DeferredPrunes.All(w.view.Store, ""))
		for _, id := range slices.Sorted(maps.Keys(all)) {
			key, _ := object.ParseID(id)
			deferred := all[id]
			known, _ := state.Sources.Get(w.view.Store, deferred.Source)
			if !w.view.Sources[deferred.Source] || known.Pause != nil || w.now.Before(deferred.RetryAt) || e.target.Blind(key.GroupKind()) != nil {
				continue
			}
			action, err := w.pruneDeferred(key, deferred)
			if err != nil {
				return err
			}
			if action == state.Deleted {
				w.journal(state.JournalEntry{
					Type: state.ActionEntry, Source: deferred.Source, Actor: System, Object: key,
					Summary: fmt.Sprintf("deleted %s, which had left its source and which no old Pod needs any more", key),
				}, []state.ObjectChange{{Key: key, Action: state.Deleted}})
			}
		}
		return nil
	})
}

// deferredWarnings names what has left a source and is not yet deleted.
func deferredWarnings(view reconcile.View, source string) (warnings object.Problems) {
	for id, deferred := range state.DeferredPrunes.All(view.Store, "") {
		if key, _ := object.ParseID(id); deferred.Source == source && !state.Records.Has(view.Store, id) {
			message := "left the source, but could not be deleted: " + deferred.Error
			if deferred.Error == "" {
				message = fmt.Sprintf("left the source, and is deleted once the old Pods of %s are gone", deferred.Users[0])
			}
			warnings = append(warnings, object.Problem{Object: key.String(), Message: message})
		}
	}
	return warnings
}
