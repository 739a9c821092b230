package sync

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"syncd/internal/object"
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
		details := detailsOf(plan.Changes)
		effect = Effect{
			Summary: fmt.Sprintf("rolled source %s back to %s: %s", name, Short(target.ID), Summarize(outcomesOf(plan.Changes))),
			DryRun:  request.DryRun, Changes: described(details), Consequences: w.consequences(plan.Changes), Holds: Notices(plan.Holds),
		}
		pin := pinFor(known, plan)
		pin.Actor, pin.Reason, pin.Since = actor, request.Reason, w.now
		if len(pin.Objects) == 0 {
			pin = nil // back where it began
		}
		known.Pin, known.Reload, known.Revision, known.AppliedAt, known.Objects, known.Warnings = pin, known.Reload || pin == nil, target, w.now, plan.Objects, nil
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
	if l.nudge(); err == nil && midway != nil {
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

func pinFor(known state.Source, plan *reconcile.Plan) *state.Pin {
	pin := known.Pin
	if pin == nil {
		pin = &state.Pin{From: known.Revision.ID}
	}
	if pin.Objects == nil {
		pin.Objects = map[object.Key]string{}
	}
	for _, change := range plan.Changes {
		if _, noted := pin.Objects[change.Key]; !noted && change.Action != state.Unchanged {
			if pin.Objects[change.Key] = ""; change.Previous != nil {
				pin.Objects[change.Key] = reconcile.Fingerprint(change.Previous.Manifest)
			}
		}
		var now []byte
		if change.Record != nil {
			now = change.Record.Manifest
		}
		if pin.Objects[change.Key] == reconcile.Fingerprint(now) {
			delete(pin.Objects, change.Key) // it is as it was before any rollback
		}
	}
	return pin
}

// unpins reports whether a revision changes an object that was rolled back.
func (d *delta) unpins(pin *state.Pin) bool {
	return slices.ContainsFunc(d.manifests, func(m object.Manifest) bool {
		was, rolledBack := pin.Objects[m.Key]
		return rolledBack && was != reconcile.Fingerprint(m.JSON)
	}) || slices.ContainsFunc(d.leaving(), func(key object.Key) bool { return pin.Objects[key] != "" })
}

// Release ends a source's rollback, and syncs it.
func (e *Engine) Release(ctx context.Context, actor, source string) ([]Result, error) {
	l, err := e.loop(source)
	if err != nil {
		return nil, err
	}
	name := l.settings.Name
	err = e.write(ctx, func(w *writer) error {
		w.updateSource(name, func(s *state.Source) {
			if s.Pin != nil {
				s.Pin, s.Reload = nil, true
				w.journal(state.JournalEntry{Type: state.RollbackEntry, Source: name, Actor: actor, Summary: "released the rollback of source " + name}, nil)
			}
		})
		return nil
	})
	if err != nil {
		return nil, err
	}
	return e.Sync(ctx, Request{Source: name, Actor: actor})
}
