package sync

import (
	"fmt"

	"go.uber.org/zap"

	"syncd/internal/api"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// reject stores why the revision did not land. Rejecting it again for the same reasons writes nothing.
func (t *try) reject(rejection state.Rejection) error {
	if extra := len(rejection.Problems) - maxProblems; extra > 0 {
		rejection.Problems = append(rejection.Problems[:maxProblems:maxProblems], object.Problem{Message: fmt.Sprintf("and %d more", extra)})
	}
	err := t.app.source.engine.Update(func(txn *Txn) error {
		stored, summary := txn.App(t.app.id), "nothing was changed"
		if !samePin(stored.Pin, t.delta.pin) {
			return nil // a rollback has come between, and the revision is read again
		}
		last := stored.Rejected
		again := last != nil && t.delta.isOf(last)
		switch {
		case rejection.Outcome != state.Refused:
		case again && last.Outcome == state.Partial: // what landed is still there
			rejection.Outcome, rejection.Landed = state.Partial, last.Landed
		case stored.Wait != nil && stored.Wait.Started && stored.Wait.Content == t.delta.content():
			rejection.Outcome, summary = state.Partial, "its earlier waves have landed, and the next was refused"
		}
		rejection = t.describe(txn, rejection, last)
		if !rejection.Lacks && (!again || last.Outcome != rejection.Outcome || last.Lacks) {
			t.journal(txn, state.JournalEntry{Outcome: rejection.Outcome, Summary: summary, Problems: rejection.Problems}, t.heldChanges(rejection))
			t.message = fmt.Sprintf("%s %s; %s", rejection.Outcome, api.Short(rejection.Revision.ID), summary)
		}
		stored.Rejected, stored.Wait = &rejection, nil
		if len(t.delta.problems) == 0 {
			stored.PruneWaitsFor = t.unreadable
		}
		state.Apps.Put(txn.WriteTxn, string(t.app.id), stored)
		return nil
	})
	if !rejection.Lacks {
		t.state = api.State(rejection.Outcome)
	}
	if err == nil && t.message != "" {
		t.app.log.Warn(t.message, zap.String("revision", rejection.Revision.ID))
		logProblems(t.app.log, rejection.Problems)
	}
	return err
}

// heldChanges returns what a held revision would do, and nothing for any other.
func (t *try) heldChanges(rejection state.Rejection) (changes []reconcile.Change) {
	if rejection.Outcome != state.Held {
		return nil
	}
	for _, change := range t.plan.Changes {
		if change.Action != state.Unchanged {
			changes = append(changes, change)
		}
	}
	return changes
}

// describe says in a rejection which revision it is of, with what carries over from the last one, which may be nil.
func (t *try) describe(txn *Txn, rejection state.Rejection, last *state.Rejection) state.Rejection {
	d := t.delta
	rejection.Revision, rejection.Content, rejection.First, rejection.Since = d.revision, d.content(), d.revision.ID, txn.Now
	if last != nil {
		rejection.HeldSince = last.HeldSince
		if last.Content == d.content() {
			rejection.First, rejection.Since = last.First, last.Since
		}
		if d.isOf(last) {
			rejection.Revision = last.Revision
		}
	}
	if rejection.HeldSince.IsZero() && rejection.Outcome == state.Held {
		rejection.HeldSince = txn.Now
	}
	return rejection
}
