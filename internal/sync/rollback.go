package sync

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"go.uber.org/zap"

	"syncd/internal/api"
	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// Rollback asks to apply an earlier revision of an app from the journal, and to pin the app to it.
type Rollback struct {
	App                     app.ID
	Revision, Actor, Reason string
	// Confirm allows deletions that would hold a revision.
	Confirm, DryRun bool
	// NoHooks leaves out the revision's rollback hooks, and no longer waits for those of a rollback that is under way.
	NoHooks bool
	// Check, if set, sees what the rollback does before that is final, and can call it off.
	Check Check

	continues bool // it is the middle of a rollback with hooks
}

// Check sees a step's result, with why it would be held and a sentence on what it does.
type Check func(txn *Txn, result reconcile.Result, holds object.Problems, summary string) error

// Rollback lands in one step, whatever the waves: it is for when waiting costs too much.
func (e *Engine) Rollback(ctx context.Context, request Rollback) error {
	a, err := e.appByID(request.App)
	if err != nil {
		return err
	}
	a.applying.Lock()
	var midway *reconcile.Failure
	if request.DryRun || request.NoHooks || RollbackHooks(e.target.Read(), a.id, request.Revision) == nil {
		midway, err = a.rollBack(ctx, request)
	} else if err = a.beginRollback(ctx, request); err == nil {
		err = a.abandonOnError(ctx, a.continueRollback(ctx))
	}
	a.applying.Unlock()
	if err == nil && !request.DryRun {
		a.source.readHead(ctx)
	}
	if err == nil && midway != nil {
		return fmt.Errorf("%w: the rollback landed only in part; ask for it again: %w", reconcile.ErrUnreachable, midway)
	}
	return err
}

// rollBack returns the failure of a rollback that a cluster took only in part. What landed
// then stays pinned and journalled, so that asking again carries on from there.
func (a *appSyncer) rollBack(ctx context.Context, request Rollback) (midway *reconcile.Failure, err error) {
	if err := a.source.engine.watchRestored(ctx, request); err != nil {
		return nil, err
	}
	var target state.JournalEntry
	var plan *reconcile.Plan
	progress := &a.rollbackProgress
	if request.DryRun {
		progress = &a.rollbackCheckProgress
	}
	defer progress.End()
	progress.Begin("Planning", 1, "")
	err = a.source.engine.Apply(ctx, Write{
		DryRun: request.DryRun, Vetoable: true, Progress: progress,
		Plan: func(view reconcile.View) (step Step, err error) {
			if target, plan, err = a.planRollback(view, request); err != nil {
				return step, err
			}
			return Step{App: a.id, Changes: plan.Changes, Cause: reconcile.Cause{Origin: reconcile.FromSource, Actor: request.Actor}}, nil
		},
		Intend: func(txn *Txn) {
			txn.UpdateApp(a.id, func(stored *state.App) {
				if !request.continues {
					stored.Rollback = &state.RollbackIntent{Revision: target.RevisionName(), Actor: request.Actor, Reason: request.Reason}
				}
			})
		},
		Record: func(txn *Txn, result reconcile.Result) error {
			progress.Begin("Saving", len(result.Changes), "change")
			txn.noteDeletedPointers(a.id.Source(), result.Changes)
			result.Changes = txn.AsReported(result.Changes)
			summary := fmt.Sprintf("rolled %s back to %s: %s", a.id.Label(), api.Short(target.RevisionName()), api.Summarize(outcomesOf(a.id, result.Changes)))
			if request.Check != nil {
				if err := request.Check(txn, result, plan.Holds, summary); err != nil {
					return err
				}
			}
			entry := state.JournalEntry{
				Type: state.RollbackEntry, App: a.id, Revision: target.Revision, Inputs: target.Inputs,
				Outcome: state.Applied, Actor: request.Actor, Reason: request.Reason, Summary: summary,
			}
			midway = result.Failure
			if midway != nil {
				entry.Outcome = state.Partial
			}
			intent := txn.App(a.id).Rollback
			txn.keepRollbackHooks(a.id, rollbackHooksAsOf(txn.View.Store, a.id, target.ID))
			txn.pin(entry, result.Changes, a.revision(txn.Before))
			if request.continues && midway == nil {
				intent.Stage = state.AfterRollback
				txn.UpdateApp(a.id, func(stored *state.App) { stored.Rollback = intent })
			}
			return nil
		},
	})
	if err == nil && !request.DryRun {
		a.source.declarations.outdated.Store(true)
		a.updateStatus(func(status *appStatus) { status.current, status.inSyncUntil = state.Revision{}, 0 })
	}
	return midway, err
}

func (a *appSyncer) planRollback(view reconcile.View, request Rollback) (target state.JournalEntry, plan *reconcile.Plan, err error) {
	if a.id.IsRoot() && len(a.source.settings.Apps) > 0 {
		return target, nil, api.InvalidField("app", fmt.Sprintf("is required, since source %s has apps, and each is rolled back by itself", a.id))
	}
	target, undone, err := changesSince(view.Store, a.id, request.Revision)
	if err != nil {
		return target, nil, err
	}
	revision, problems := reconcile.Rewind(view, a.id, undone)
	if problems != nil {
		return target, nil, &api.Invalid{Problems: problems}
	}
	revision.ID, revision.Objects, revision.Intended = target.Revision.ID, view.Store.App(a.id).Objects, view.Store.IntendedBy(a.id)
	plan = reconcile.PlanRevision(view, revision, a.source.engine.Policy())
	switch {
	case len(plan.Problems) > 0:
		err = &api.Invalid{Problems: plan.Problems}
	case len(outcomesOf(a.id, plan.Changes)) == 0 && view.Store.App(a.id).Rollback == nil:
		remedy := "to keep new revisions out, pause the " + a.id.Noun()
		if len(target.Inputs) > 0 {
			remedy = "for the same commit with earlier inputs, give the part after the + too, as the history shows it; " + remedy
		}
		err = api.InvalidField("revision", "has the same objects as now; "+remedy)
	case len(plan.Holds) > 0 && !request.Confirm && !request.DryRun:
		err = fmt.Errorf("%w: the rollback needs confirmation: %w", api.ErrConflict, plan.Holds)
	}
	return target, plan, err
}

// finishRollbacks goes on with each rollback that waits for a hook, or that was cut off between its first write to a cluster and its record.
func (s *sourceSyncer) finishRollbacks(ctx context.Context) error {
	for _, a := range s.allApps() {
		if s.engine.stored(s.engine.target.Read(), a.id).Rollback == nil || !a.applying.TryLock() { // otherwise it is still under way
			continue
		}
		var err error
		if intent := s.engine.target.Read().App(a.id).Rollback; intent != nil && intent.Stage != "" {
			err = a.continueRollback(ctx)
		} else if intent != nil {
			_, err = a.rollBack(ctx, Rollback{App: a.id, Revision: intent.Revision, Actor: intent.Actor, Reason: intent.Reason, Confirm: true})
		}
		err = a.abandonOnError(ctx, err)
		if errors.Is(err, errAbandoned) {
			a.log.Warn("the source's revision is applied again", zap.Error(err))
			err = nil
		}
		a.applying.Unlock()
		if err != nil {
			return err
		}
	}
	return nil
}

var errAbandoned = fmt.Errorf("%w: the rollback can't be finished", api.ErrConflict)

// abandonOnError gives up a stored rollback that has met an error which will not pass.
func (a *appSyncer) abandonOnError(ctx context.Context, cause error) error {
	if cause == nil || ctx.Err() != nil || errors.Is(cause, reconcile.ErrUnreachable) {
		return cause
	}
	abandoned := fmt.Errorf("%w: %w", errAbandoned, cause)
	return cmp.Or(a.source.engine.Update(func(txn *Txn) error {
		txn.UpdateApp(a.id, func(stored *state.App) { stored.Rollback, stored.Wait, stored.Reload = nil, nil, true })
		txn.Journal(state.JournalEntry{Type: state.RollbackEntry, App: a.id, Actor: System, Summary: "gave up the rollback: " + cause.Error()}, nil)
		return nil
	}), abandoned)
}
