package sync

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// System is the actor of what syncd does by itself.
const System = "syncd"

// writer is a transaction of the engine. Every write of an object goes through it.
type writer struct {
	*Engine
	ctx       context.Context
	txn       *state.WriteTxn
	view      reconcile.View
	now       time.Time
	run       reconcile.Run
	journaled []state.JournalEntry
}

// write runs a transaction, and logs its journal entries once they are committed.
func (e *Engine) write(ctx context.Context, change func(*writer) error) error {
	var committed []state.JournalEntry
	err := e.store.Write(func(txn *state.WriteTxn) error {
		w := &writer{Engine: e, ctx: ctx, txn: txn, view: e.view(&txn.ReadTxn), now: time.Now()}
		err := change(w)
		if err == nil {
			committed = w.journaled
		}
		return err
	})
	for _, entry := range committed {
		if err == nil && entry.Type != state.RevisionEntry {
			e.log.Info(entry.Summary, zap.String("type", string(entry.Type)), zap.String("actor", entry.Actor), zap.String("reason", entry.Reason))
		}
	}
	return err
}

func (w *writer) journal(entry state.JournalEntry, details []state.ObjectChange) {
	entry.Time = w.now
	if live := w.view.Store.Get(entry.Object); live != nil && live.Controller != nil { // the entry may outlive the object
		w.txn.Hide(entry.Object, w.view.Store.Hidden(entry.Object))
	}
	w.txn.Append(entry, details, w.config.History.Limit)
	w.journaled = append(w.journaled, entry)
}

// apply makes changes, keeps the records that they carry, and brings up to date
// the ledger of every object that was written, by the changes or by a controller.
func (w *writer) apply(changes []reconcile.Change, cause reconcile.Cause) error {
	err := w.target.Apply(w.ctx, w.txn, changes, w.run)
	failure, refused := errors.AsType[*reconcile.Failure](err)
	if refused {
		for _, refusal := range failure.Refusals {
			refusal.Message = w.view.Store.Hidden(refusal.Key).Text(refusal.Message)
		}
	}
	if refused && failure.Partial {
		changes = failure.Landed(changes)
	} else if err != nil {
		return err
	}
	departed := w.takeDepartures()
	for _, change := range changes {
		if change.Record != change.Previous {
			w.keepRecord(change)
		}
	}
	w.track(changes, cause)
	w.updateDeparted(departed)
	return err
}

func (w *writer) keepRecord(change reconcile.Change) {
	id := change.Key.ID()
	if change.Previous != nil {
		state.Unhealthy.Delete(w.txn, state.FileKey(change.Previous.Source, id))
	}
	if change.Key.Is(reconcile.Job) && (change.Record == nil || change.Previous == nil || !bytes.Equal(change.Record.Manifest, change.Previous.Manifest)) {
		state.JobRuns.Delete(w.txn, id) // it was the run of another manifest
	}
	if change.Record == nil {
		state.Records.Delete(w.txn, id)
		return
	}
	if was, ok := state.Records.Get(w.view.Store, id); ok && was.Source != change.Record.Source {
		w.updateSource(was.Source, func(giver *state.Source) { giver.Objects, giver.Reload = giver.Objects-1, true })
	}
	state.Records.Put(w.txn, id, *change.Record)
}

func (w *writer) updateSource(name string, change func(*state.Source)) {
	known, _ := state.Sources.Get(w.view.Store, name)
	change(&known)
	state.Sources.Put(w.txn, name, known)
}

func (w *writer) track(changes []reconcile.Change, cause reconcile.Cause) {
	cause.Time, cause.Observing = w.now, w.config.Target.Observe
	written := map[object.Key]*state.Entry{} // of the objects that were there before
	for _, event := range w.txn.TakeWritten() {
		if event.Old != nil {
			written[event.Key()] = event.Old
		}
	}
	for _, change := range changes {
		delete(written, change.Key)
		cause := cause
		cause.Takeover = cause.Source && change.Previous == nil && change.Before != nil
		vanished := change.Record != nil && w.view.Store.Get(change.Key) == nil
		if !cause.Source || cause.Takeover || cause.Observing || vanished || change.Record == change.Previous || !w.view.Ledger(change.Key).Empty() {
			w.trackOne(change.Key, change.Before, cause)
		} else if change.Record != nil {
			w.updateHealth(change.Record.Source, change.Key)
		}
	}
	for key, before := range written {
		if state.Records.Has(w.view.Store, key.ID()) || !w.view.Ledger(key).Empty() {
			w.trackOne(key, before, cause)
		}
	}
}

func (w *writer) trackOne(key object.Key, before *state.Entry, cause reconcile.Cause) {
	if record := w.view.Record(key); record != nil {
		w.updateHealth(record.Source, key)
	}
	ledger := reconcile.Track(w.view, key, before, cause)
	state.Drifts.PutIf(w.txn, len(ledger.Drift) > 0, key.ID(), ledger.Drift)
	for _, override := range ledger.Overrides {
		if len(override.Fields) == 0 && state.Overrides.Has(w.view.Store, override.Key()) {
			w.journal(state.JournalEntry{
				Type: state.RetireEntry, Actor: cmp.Or(cause.Actor, System), Object: key,
				Summary: fmt.Sprintf("override %s ended (%s): %s", override.ID, override.Summary, w.whyRetired(key, cause)),
			}, nil)
		}
		state.Overrides.PutIf(w.txn, len(override.Fields) > 0, override.Key(), override)
	}
}

func (w *writer) whyRetired(key object.Key, cause reconcile.Cause) string {
	switch {
	case w.view.Store.Get(key) == nil:
		return "its object is gone"
	case cause.Source:
		return "the source now decides its fields"
	}
	return "a newer change took its fields"
}

// detailsOf describes changes for the journal.
func detailsOf(changes []reconcile.Change) []state.ObjectChange {
	details := make([]state.ObjectChange, len(changes))
	for i, change := range changes {
		details[i] = state.ObjectChange{Key: change.Key, Action: change.Action}
		if change.Record != change.Previous {
			details[i].Previous = change.Previous
		}
		if change.Before == nil || change.After == nil {
			continue
		}
		for _, d := range reconcile.Differences(&change.Before.Object, change.After) {
			details[i].Fields = append(details[i].Fields, state.FieldChange{Field: d.Path.String(), Before: state.JSON(d.Before), After: state.JSON(d.After)})
		}
	}
	return details
}
