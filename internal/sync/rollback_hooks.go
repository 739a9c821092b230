package sync

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"syncd/internal/api"
	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/sequence"
	"syncd/internal/state"
)

// As in Helm, a rollback runs the pre-rollback and post-rollback hooks of the revision that it goes back to. It is then
// stored as an intent, and the source's rounds take it through three stages: the pre hooks, the rollback, the post hooks.

// keepRollbackHooks stores the hooks of the revision whose entry is about to be added to the history, if they are not the last one's.
func (t *Txn) keepRollbackHooks(id app.ID, hooks []state.KeptHook) {
	next, floor := t.LastEntry()+1, id.Row(state.JournalKey(t.JournalFloor(id)))
	if last := rollbackHooksAsOf(t.View.Store, id, next); len(last)+len(hooks) > 0 && !reflect.DeepEqual(last, hooks) {
		state.RollbackHooks.Put(t.WriteTxn, id.Row(state.JournalKey(next)), hooks)
	}
	rows := slices.Collect(state.RollbackHooks.Keys(t.View.Store, id.Row("")))
	for i := 0; i+1 < len(rows) && rows[i+1] <= floor; i++ {
		state.RollbackHooks.Delete(t.WriteTxn, rows[i])
	}
}

func rollbackHooksAsOf(snapshot *state.ReadTxn, id app.ID, entry uint64) (hooks []state.KeptHook) {
	for row, kept := range state.RollbackHooks.All(snapshot, id.Row("")) {
		if row <= id.Row(state.JournalKey(entry)) {
			hooks = kept
		}
	}
	return hooks
}

// RollbackHooks returns the hooks that a rollback to a revision would run, in their order.
func RollbackHooks(snapshot *state.ReadTxn, id app.ID, revision string) []sequence.Call {
	applied, found := findRevision(snapshot, id, revision)
	if !found {
		return nil
	}
	return sequence.Calls(asHooks(rollbackHooksAsOf(snapshot, id, applied.ID)), app.Rollback)
}

// beginRollback checks a rollback that has hooks, and stores it for the rounds to carry out.
func (a *appSyncer) beginRollback(ctx context.Context, request Rollback) error {
	e, check := a.source.engine, request.Check
	var target state.JournalEntry
	request.DryRun = true
	request.Check = func(txn *Txn, result reconcile.Result, holds object.Problems, summary string) error {
		if len(holds) > 0 && !request.Confirm {
			return fmt.Errorf("%w: the rollback needs confirmation: %w", api.ErrConflict, holds)
		}
		target, _, _ = changesSince(txn.Before, a.id, request.Revision) // it has just been planned
		if check == nil {
			return nil
		}
		return check(txn, result, holds, summary)
	}
	if _, err := a.rollBack(ctx, request); err != nil {
		return err
	}
	return e.Update(func(txn *Txn) error {
		txn.UpdateApp(a.id, func(stored *state.App) {
			stored.Rollback = &state.RollbackIntent{Revision: target.RevisionName(), Actor: request.Actor, Reason: request.Reason, Stage: state.BeforeRollback, Since: txn.Now}
		})
		return nil
	})
}

// continueRollback makes every step of a rollback with hooks that needs no wait. The caller holds the app's lock.
func (a *appSyncer) continueRollback(ctx context.Context) error {
	e := a.source.engine
	for {
		intent := e.target.Read().App(a.id).Rollback
		if intent == nil {
			return nil
		}
		if intent.Stage == state.DuringRollback {
			midway, err := a.rollBack(ctx, Rollback{App: a.id, Revision: intent.Revision, Actor: intent.Actor, Reason: intent.Reason, Confirm: true, continues: true})
			if err != nil || midway != nil {
				return err
			}
			continue
		}
		if waits, err := a.stepRollbackHooks(ctx, *intent); err != nil || waits {
			return err
		}
	}
}

// stepRollbackHooks makes the next move among the hooks of a rollback's stage.
func (a *appSyncer) stepRollbackHooks(ctx context.Context, intent state.RollbackIntent) (waits bool, err error) {
	e, stage := a.source.engine, app.Before
	if intent.Stage == state.AfterRollback {
		stage = app.After
	}
	declared := fmt.Sprint("rollback ", intent.Stage, " ", intent.Since.UnixNano())
	d := &delta{app: a, revision: state.Revision{ID: intent.Revision}, content: func() string { return declared }, rollback: &intent}
	for _, call := range RollbackHooks(e.target.Read(), a.id, intent.Revision) {
		if call.Phase.Stage() == stage {
			call.Phases = []app.Phase{call.Phase}
			d.hooks = append(d.hooks, call.Hook)
		}
	}
	if err := e.Watch(ctx, d.withHooks()); err != nil {
		return false, err
	}
	d.scope(e.target.Read())
	t := &try{round: newRound(a.source, &api.SyncRequest{Actor: intent.Actor}), app: a, delta: d, plan: &reconcile.Plan{}}
	err = e.Apply(ctx, Write{
		Plan: func(view reconcile.View) (Step, error) {
			stored := view.Store.App(a.id)
			t.step, t.wait, t.hookRun = Step{App: a.id, Cause: reconcile.Cause{Origin: reconcile.FromSource}}, nil, nil
			revision := sequence.Revision{View: view, App: a.id, Plan: t.plan, Run: sequence.Observe(view.Store, stored.Run), Calls: sequence.Calls(d.hooks, app.Rollback)}
			if revision.Run == nil || revision.Run.Declared != declared {
				if unfinished := mustFinish(view, revision.Run, stored.Wait); len(unfinished) > 0 {
					t.wait = &state.Wait{Hooks: unfinished, Superseding: true}
					return t.step, nil
				}
				revision.Run = sequence.Begin(view.Store, declared, app.Rollback, revision.Calls, revision.Run)
			}
			if len(sequence.Running(revision.Run)) > 0 && a.hasChanged() && len(mustFinish(view, revision.Run, stored.Wait)) == 0 {
				return t.step, fmt.Errorf("%s can't start, and the source is to be read again", sequence.Running(revision.Run)[0])
			}
			revision.KeepsEarlier = true
			err := t.takeMove(revision.Run, revision.Next(), stored)
			return t.step, err
		},
		Intend: t.intendHooks,
		Record: t.recordRollbackHooks,
	})
	if errors.Is(err, errNoStep) {
		err = t.plan.Problems
	}
	t.logStep()
	return t.wait != nil, err
}

func (t *try) recordRollbackHooks(txn *Txn, result reconcile.Result) error {
	stored := txn.App(t.app.id)
	reload := stored.Reload
	t.recordHooks(txn, &stored, result.Changes)
	stored.Reload = reload
	switch {
	case result.Failure != nil:
		t.hookRun.Failure = result.Failure.Error()
		t.wait = &state.Wait{Halted: true}
		t.journalFailure(txn, t.hookRun.Failure)
		fallthrough
	case t.wait != nil:
		t.recordWait(txn, &stored)
		if t.wait.Halted {
			stored.Rollback = nil
		}
	case t.hasLater:
		stored.Wait = t.nextWait(txn, state.Wait{Started: true}, stored.Wait)
	case stored.Rollback.Stage == state.BeforeRollback:
		stored.Rollback.Stage = state.DuringRollback
	default:
		stored.Rollback, stored.Wait, stored.Run.Done = nil, nil, true
	}
	state.Apps.Put(txn.WriteTxn, string(t.app.id), stored)
	return nil
}
