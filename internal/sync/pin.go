package sync

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// A rollback pins its source. This file keeps what the pin is about, and decides when it ends.

// headTimeout is how long a rollback that has landed waits to learn its source's newest revision.
const headTimeout = 5 * time.Second

// pin returns a source's pin after a rollback that made these changes.
func (w *writer) pin(source string, known state.Source, details []state.ObjectChange) *state.Pin {
	pin := known.Pin
	if pin == nil {
		pin = &state.Pin{From: known.Revision.ID}
	}
	w.migratePin(source, pin)
	w.keepUndone(source, details)
	pin.Since, pin.Head = w.now, ""
	return pin
}

// keepUndone stores the manifests that a rollback replaced, unless an earlier one has stored older ones.
func (w *writer) keepUndone(source string, details []state.ObjectChange) {
	for _, change := range details {
		if row := state.FileKey(source, change.Key.ID()); !state.RolledBack.Has(w.view.Store, row) {
			var was state.RolledBackObject
			if change.Previous != nil {
				was.From = change.Previous.Manifest
			}
			state.RolledBack.Put(w.txn, row, was)
		}
	}
}

// migratePin gives a pin of release f895862 its rows, from the history of its rollbacks.
// If the history has lost them there are none, and any new revision is held.
func (w *writer) migratePin(source string, pin *state.Pin) {
	if pin.Objects == nil {
		return
	}
	var rollbacks [][]state.ObjectChange
	for entry := range w.view.Store.JournalBefore(0) {
		if entry.Source == source && entry.Type == state.RevisionEntry && entry.Outcome == state.Applied {
			break
		} else if entry.Source == source && entry.Type == state.RollbackEntry {
			details, _ := state.Details.Get(w.view.Store, state.JournalKey(entry.ID))
			rollbacks = append(rollbacks, details)
		}
	}
	for _, details := range slices.Backward(rollbacks) {
		w.keepUndone(source, details)
	}
	pin.Objects = nil
}

// unpin ends a source's pin, and says in the history why.
func (w *writer) unpin(source, actor, summary string) {
	for _, row := range slices.Collect(state.RolledBack.Keys(w.view.Store, state.FileKey(source, ""))) {
		state.RolledBack.Delete(w.txn, row)
	}
	w.updateSource(source, func(known *state.Source) { known.Pin, known.Reload = nil, true })
	w.journal(state.JournalEntry{Type: state.RollbackEntry, Source: source, Actor: actor, Summary: summary}, nil)
}

// samePin reports whether two pins, which may be nil, are of the same rollback.
func samePin(a, b *state.Pin) bool {
	return a == nil && b == nil || a != nil && b != nil && a.Since.Equal(b.Since)
}

func awaitsHead(pin *state.Pin) bool { return pin != nil && pin.Head == "" }

// readHead has a source that was just rolled back read at once. If a look is under way, or the
// source doesn't answer in time, whatever is read next counts as older than the rollback.
func (l *loop) readHead(ctx context.Context) {
	defer l.nudge()
	if !l.looking.TryLock() {
		return
	}
	defer l.looking.Unlock()
	ctx, cancel := context.WithTimeout(ctx, headTimeout)
	defer cancel()
	l.lookLocked(ctx, nil)
}

// recordHead stores the first revision that is read after a rollback. Only what changes from there on can end the rollback.
func (l *loop) recordHead(ctx context.Context, d *delta) error {
	name := l.settings.Name
	return l.write(ctx, func(w *writer) error {
		known, _ := state.Sources.Get(w.view.Store, name)
		if !samePin(known.Pin, d.pin) {
			return nil
		}
		w.migratePin(name, known.Pin)
		pinned := reconcile.PinnedOf(w.view, name)
		for key, manifest := range d.pinnedManifests(pinned) {
			from, rolledBack := pinned.From[key]
			if record := w.view.Record(key); !rolledBack && record != nil {
				from = record.Manifest
			}
			state.RolledBack.Put(w.txn, state.FileKey(name, key.ID()), state.RolledBackObject{From: from, Head: manifest})
		}
		known.Pin.Head = d.revision.ID
		state.Sources.Put(w.txn, name, known)
		if w.keepOut(name, d.revision.ID); d.revision.ID == known.Revision.ID {
			w.unpin(name, System, fmt.Sprintf("source %s is back at its newest revision, so its rollback ended", name))
		}
		return nil
	})
}

// pinnedManifests returns what the revision declares of the objects that a pin is about.
// While a source is pinned, its files are compared with those of the revision that was rolled back.
func (d *delta) pinnedManifests(pinned reconcile.Pinned) reconcile.Manifests {
	declared := maps.Clone(pinned.From)
	if len(d.problems) == 0 { // otherwise what is missing may only be unreadable
		gone := d.touched
		if d.whole {
			gone = slices.Collect(maps.Keys(declared))
		}
		for _, key := range gone {
			if _, ok := declared[key]; ok {
				declared[key] = nil
			}
		}
	}
	for _, m := range d.manifests {
		if pinned.Concerns(m.Key) {
			declared[m.Key] = m.JSON
		}
	}
	return declared
}

// comparePin says what a revision means for the source's pin, if it has one.
func (l loader) comparePin(d *delta, pin *state.Pin) (verdict reconcile.PinVerdict) {
	if pin == nil || awaitsHead(pin) || d.revision.ID == pin.Head || len(d.problems) > 0 {
		return verdict
	}
	switch pinned := reconcile.PinnedOf(l.view, l.settings.Name); {
	case len(pinned.From) == 0:
		return reconcile.PinVerdict{Ends: true, Holds: object.Problems{{Message: "it would end the rollback, and the history no longer says what that undid"}}}
	case pinned.Empty():
		return reconcile.PinVerdict{Ends: true}
	default:
		return pinned.Compare(d.pinnedManifests(pinned))
	}
}

// keepOut notes a revision that waits behind a rollback.
func (w *writer) keepOut(source, revision string) {
	w.updateSource(source, func(known *state.Source) {
		if known.Pin != nil {
			if known.Rejected, known.Pin.Waiting = nil, revision; revision == known.Pin.From {
				known.Pin.Waiting = ""
			}
		}
	})
}
