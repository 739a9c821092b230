package sync

import (
	"context"
	"errors"
	"fmt"
	"time"

	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// RetryRefusedAfter is how long after a cluster refused one of syncd's own writes it is asked again.
const RetryRefusedAfter = 30 * time.Second

// finishDeferred deletes the ConfigMaps and Secrets that old Pods no longer need. It costs nothing while no deletion is deferred.
func (e *Engine) finishDeferred(ctx context.Context) (err error) {
	if e.config.Target.Observe || e.WatchError(object.Pod) != nil {
		return nil
	}
	view := e.View()
	for id, deferred := range state.DeferredPrunes.All(view.Store, "") {
		key, _ := object.ParseID(id)
		waits := !view.Sources[deferred.App.Source()] || e.PauseOf(view.Store, deferred.App) != nil || time.Now().Before(deferred.RetryAt) ||
			view.RulesOf(deferred.App).Suspended
		if !waits && e.WatchError(key.GroupKind()) == nil && reconcile.PlanDeferred(view, key, deferred).Action != state.Deferred {
			err = errors.Join(err, e.pruneDeferred(ctx, key, deferred))
		}
	}
	return err
}

func (e *Engine) pruneDeferred(ctx context.Context, key object.Key, deferred state.DeferredPrune) error {
	var change reconcile.Change
	var refusal error
	err := e.Apply(ctx, Write{
		Plan: func(view reconcile.View) (Step, error) {
			step := Step{App: deferred.App, Cause: reconcile.Cause{Origin: reconcile.FromSource}}
			change = reconcile.PlanDeferred(view, key, deferred)
			if change.Prunes() {
				step.Changes = []reconcile.Change{change}
			}
			return step, nil
		},
		Record: func(txn *Txn, result reconcile.Result) error {
			if result.Failure != nil {
				refusal = result.Failure
			} else if change.Action != state.Deferred {
				state.DeferredPrunes.Delete(txn.WriteTxn, key.ID())
			}
			if len(result.Changes) > 0 {
				txn.Journal(state.JournalEntry{
					Type: state.ActionEntry, App: deferred.App, Actor: System, Object: key,
					Summary: fmt.Sprintf("deleted %s, which had left its source and which no old Pod needs any more", key),
				}, []state.ObjectChange{{Key: key, Action: state.Deleted}})
			}
			return nil
		},
	})
	if errors.As(err, new(*reconcile.Failure)) || errors.Is(err, reconcile.ErrUnreachable) {
		refusal = err
	}
	if refusal == nil {
		return err
	}
	return e.Update(func(txn *Txn) error {
		deferred.Error, deferred.RetryAt = refusal.Error(), txn.Now.Add(RetryRefusedAfter)
		state.DeferredPrunes.PutIf(txn.WriteTxn, state.DeferredPrunes.Has(txn.View.Store, key.ID()), key.ID(), deferred)
		return nil
	})
}
