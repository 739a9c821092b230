package sync

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// A rollback pins its app. This file keeps what the pin is about, and decides when it ends.

// headTimeout is how long a rollback that has landed waits to learn its source's newest revision.
const headTimeout = 5 * time.Second

// pin records a rollback from a revision, with its entry for the journal.
func (t *Txn) pin(entry state.JournalEntry, changes []reconcile.Change, from state.Revision) {
	details := reconcile.Details(changes)
	t.KeepUndone(entry.App, details)
	_, undone, _ := changesSince(t.Before, entry.App, entry.RevisionName()) // the rollback was planned from the same entries
	for _, passed := range undone {
		t.KeepPassedOver(entry.App, passed)
	}
	t.UpdateApp(entry.App, func(stored *state.App) {
		pin := cmp.Or(stored.Pin, &state.Pin{From: stored.Inputs.Qualify(from.ID)})
		pin.Actor, pin.Reason, pin.Since, pin.Head = entry.Actor, entry.Reason, t.Now, ""
		stored.Pin, stored.BeforeRollback = pin, followed(*stored)
		stored.Revision, stored.AppliedAt, stored.Objects = entry.Revision, t.Now, stored.Objects+growth(changes)
		stored.Inputs = entry.Inputs
		stored.Rollback, stored.Rejected, stored.Wait, stored.PruneWaitsFor, stored.Warnings = nil, nil, nil, nil, nil
	})
	t.Journal(entry, details)
}

// unpin ends an app's pin, and says in the history why.
func (t *Txn) unpin(id app.ID, actor, summary string) {
	state.RolledBack.DeleteAll(t.WriteTxn, id.Row(""))
	t.UpdateApp(id, func(stored *state.App) { stored.Pin, stored.Reload = nil, true })
	t.Journal(state.JournalEntry{Type: state.RollbackEntry, App: id, Actor: actor, Summary: summary}, nil)
}

// samePin reports whether two pins, which may be nil, are of the same rollback.
func samePin(a, b *state.Pin) bool {
	return a == nil && b == nil || a != nil && b != nil && a.Since.Equal(b.Since)
}

func awaitsHead(pin *state.Pin) bool { return pin != nil && pin.Head == "" }

// readHead has a source read at once, after one of its apps was rolled back. If a round is under way,
// or the source doesn't answer in time, whatever is read next counts as older than the rollback.
func (s *sourceSyncer) readHead(ctx context.Context) {
	defer s.nudge()
	if !s.syncing.TryLock() {
		return
	}
	defer s.syncing.Unlock()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), headTimeout)
	defer cancel()
	r := newRound(s, nil)
	s.reading.Lock()
	err := s.fetch(ctx)
	deltas, _ := r.load(ctx, func(_ *appSyncer, stored *state.App) (load, retry bool) {
		return err == nil && awaitsHead(stored.Pin), true
	})
	s.reading.Unlock()
	for _, d := range deltas {
		t := &try{round: r, app: d.app, delta: d}
		r.finish(ctx, t, t.run(ctx))
	}
	s.progress.End()
}

// recordHead stores the first revision that is read after a rollback. Only what changes from there on can end the rollback.
func (t *Txn) recordHead(d *delta) {
	id := d.app.id
	if !samePin(t.App(id).Pin, d.pin) {
		return
	}
	pinned := reconcile.PinnedOf(t.View, id)
	for key, manifest := range d.pinnedManifests(pinned) {
		row := id.Row(key.ID())
		kept, rolledBack := state.RolledBack.Get(t.View.Store, row)
		if record := t.View.Record(key); !rolledBack && record != nil {
			kept.From = record.Manifest
		}
		kept.Head = manifest
		state.RolledBack.Put(t.WriteTxn, row, kept)
	}
	t.UpdateApp(id, func(stored *state.App) { stored.Pin.Head = d.revisionName() })
	t.keepOut(d)
	if d.revisionName() == t.App(id).RevisionName() || d.leavesChildAlone() && pinned.Empty() {
		t.unpin(id, System, id.Label()+" is back at its newest revision, so its rollback ended")
	}
}

// leavesChildAlone reports whether the revision is of a child, and has the files that the child last applied.
func (d *delta) leavesChildAlone() bool {
	return !d.app.id.IsRoot() && len(d.files)+len(d.removed)+len(d.problems) == 0
}

// pinnedManifests returns what the revision declares of the objects that a pin is about.
// While an app is pinned, its files are compared with those of the revision that was rolled back.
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

// comparePin says what a revision means for the app's pin, if it has one.
func (l loader) comparePin(d *delta) (verdict reconcile.PinVerdict) {
	pin := l.stored.Pin
	if isRolledBackUpgrade(&l.stored) {
		return reconcile.PinVerdict{Ends: !awaitsHead(pin) && len(d.problems) == 0 && d.content() != l.stored.Upgrade.Content}
	}
	if pin == nil || awaitsHead(pin) || d.revisionName() == pin.Head || len(d.problems) > 0 {
		return verdict
	}
	switch pinned := reconcile.PinnedOf(l.view, l.app.id); {
	case pinned.Unknown():
		return reconcile.PinVerdict{Ends: true, Holds: object.Problems{{Message: "it would end the rollback, and the history no longer says what that undid"}}}
	case pinned.Empty():
		return reconcile.PinVerdict{Ends: true}
	default:
		return pinned.Compare(d.pinnedManifests(pinned), d.manifests)
	}
}

// holdMoves holds each app that takes an object from a rolled-back app, and would bring a rolled-back value back with it.
// That app then stays pinned: the object has moved, and has not been fixed.
func (r *round) holdMoves(view reconcile.View, deltas []*delta) {
	for _, giver := range deltas {
		if giver.pin == nil || giver.app == r.releasing || len(giver.problems) > 0 || len(giver.leaving()) == 0 {
			continue
		}
		pinned := reconcile.PinnedOf(view, giver.app.id)
		own := giver.pinnedManifests(pinned)
		ownHolds := pinned.Compare(own, nil).Holds
		for _, taker := range deltas {
			arriving := slices.DeleteFunc(slices.Clone(taker.manifests), func(m object.Manifest) bool {
				record := view.Record(m.Key)
				return record != nil && record.App != giver.app.id
			})
			if taker == giver || len(arriving) == 0 {
				continue
			}
			next, moved := maps.Clone(own), map[string]bool{}
			for _, m := range arriving {
				if pinned.Concerns(m.Key) && own[m.Key] == nil {
					next[m.Key], moved[m.Key.String()] = m.JSON, true
				}
			}
			for _, hold := range pinned.Compare(next, arriving).Holds {
				if moved[hold.Object] || !slices.Contains(ownHolds, hold) {
					hold.Message += " (the rollback is of " + giver.app.id.Label() + ")"
					taker.holds, giver.pinVerdict = append(taker.holds, hold), reconcile.PinVerdict{}
				}
			}
		}
	}
}

// keepOut notes a revision that waits behind a rollback.
func (t *Txn) keepOut(d *delta) {
	t.UpdateApp(d.app.id, func(stored *state.App) {
		if stored.Pin != nil {
			stored.Rejected, stored.Pin.Waiting = nil, d.revisionName()
			if d.revisionName() == stored.Pin.From || d.leavesChildAlone() {
				stored.Pin.Waiting = ""
			}
		}
	})
}
