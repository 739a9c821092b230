package sync

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// Rollback asks to pin a source to an earlier revision.
type Rollback struct {
	Source   string `json:"source"`   // may be empty if there is only one
	Revision string `json:"revision"` // four characters of it are enough
	Reason   string `json:"reason,omitempty"`
	// Confirm allows deletions that would hold a revision.
	Confirm bool `json:"confirm,omitempty"`
	DryRun  bool `json:"dryRun,omitempty"`
	// Digest, if set, is that of the effect that was previewed.
	Digest string `json:"digest,omitempty"`
}

// Rollback applies an earlier revision from the journal, and pins the source to it.
func (e *Engine) Rollback(ctx context.Context, actor string, request Rollback) (effect Effect, err error) {
	l, err := e.loop(request.Source)
	if err == nil {
		_, err = e.terms(request.Reason, "")
	}
	if err != nil {
		return effect, err
	}
	name := l.settings.Name
	var midway *reconcile.Failure
	err = e.byHand(ctx, request.DryRun, func(w *writer) error {
		known, _ := state.Sources.Get(w.view.Store, name)
		target, undone, err := w.since(name, request.Revision)
		if err != nil {
			return err
		}
		revision, problems := reconcile.Rewind(w.view, name, undone)
		if problems != nil {
			return &Invalid{problems}
		}
		revision.ID, revision.Objects = target.ID, known.Objects
		plan := reconcile.PlanRevision(w.view, revision, w.policy())
		if len(plan.Problems) > 0 {
			return &Invalid{plan.Problems}
		}
		if len(outcomesOf(plan.Changes)) == 0 {
			return invalid("revision", "has the same objects as now; to keep new revisions out, pause the source")
		}
		if len(plan.Holds) > 0 && !request.Confirm && !request.DryRun {
			return fmt.Errorf("%w: the rollback needs confirmation: %w", ErrConflict, plan.Holds)
		}
		err = w.applyPlan(name, plan, reconcile.Cause{Source: true, Actor: actor})
		if failure, ok := errors.AsType[*reconcile.Failure](err); ok && failure.Partial {
			// What landed stays pinned and journalled, so that asking again carries on from there.
			midway, plan.Changes = failure, failure.Landed(plan.Changes)
			plan.Objects = known.Objects + growth(plan.Changes)
		} else if err != nil {
			return asInvalid(err)
		}
		effect = w.effectOf(fmt.Sprintf("rolled source %s back to %s: %s", name, Short(target.ID), Summarize(outcomesOf(plan.Changes))), plan.Changes)
		effect.Holds = Notices(plan.Holds)
		if err := w.checkPreview(&effect, plan.Changes, request.Digest); err != nil {
			return err
		}
		details := detailsOf(plan.Changes)
		known.Pin, known.BeforeRollback, known.Rejected = w.pin(name, known, details), followed(known), nil
		known.Pin.Actor, known.Pin.Reason = actor, request.Reason
		known.Revision, known.AppliedAt, known.Objects, known.Warnings = target, w.now, plan.Objects, nil
		state.Sources.Put(w.txn, name, known)
		outcome := state.Applied
		if midway != nil {
			outcome = state.Partial
		}
		w.journal(state.JournalEntry{
			Type: state.RollbackEntry, Source: name, Revision: target, Outcome: outcome, Actor: actor, Reason: request.Reason, Summary: effect.Summary,
		}, details)
		return nil
	})
	if err == nil && !request.DryRun {
		l.readHead(context.WithoutCancel(ctx))
	}
	if err == nil && midway != nil {
		err = fmt.Errorf("%w: the rollback landed only in part; ask for it again: %w", ErrUnreachable, midway)
	}
	return effect, err
}

// since finds the last time that a revision was applied, and returns the details of what the source applied after it.
func (w *writer) since(source, prefix string) (state.Revision, [][]state.ObjectChange, error) {
	if len(prefix) < 4 {
		return state.Revision{}, nil, invalid("revision", "give at least four characters of an applied revision")
	}
	var undone [][]state.ObjectChange
	for entry := range w.view.Store.JournalBefore(0) {
		if entry.Source != source || entry.Outcome != state.Applied && entry.Outcome != state.Partial {
			continue
		}
		if entry.Outcome == state.Applied && strings.HasPrefix(entry.Revision.ID, prefix) {
			return entry.Revision, undone, nil
		}
		details, ok := state.Details.Get(w.view.Store, state.JournalKey(entry.ID))
		if !ok && entry.Detailed {
			return state.Revision{}, nil, fmt.Errorf("history entry %d is damaged, so nothing before it can be restored", entry.ID)
		}
		undone = append(undone, details)
	}
	return state.Revision{}, nil, fmt.Errorf("revision %q %w among the applied revisions that source %q keeps", prefix, ErrNotFound, source)
}
