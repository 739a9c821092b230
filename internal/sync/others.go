package sync

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"time"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
	"syncd/internal/sync/source"
)

// This file finds out what the other apps are about to do, so that an object which moves between two is handed over and never deleted.

// others is the newest revisions of the apps that the same commit or edit may have changed.
type others struct {
	deltas          []*delta
	declares, drops map[object.Key]app.ID
	// unreadable has the apps that can't be read, and says of each whether its files have only just changed.
	unreadable map[app.ID]bool
	crds       []*object.Object // of the pass
}

// findOthers loads the apps outside the pass too, but only if an object leaves an app of the pass or comes from another.
func (r *round) findOthers(ctx context.Context, deltas []*delta) others {
	e, view := r.source.engine, r.source.engine.View()
	sources := e.sources.Load().all
	alone := len(sources) == 1 && len(*r.source.children.Load()) == 0
	if alone || !slices.ContainsFunc(deltas, func(d *delta) bool { return d.crossesApps(view) }) {
		return others{}
	}
	o := others{deltas: slices.Clone(deltas), declares: map[object.Key]app.ID{}, drops: map[object.Key]app.ID{}, unreadable: map[app.ID]bool{}}
	for _, s := range sources {
		if s.isDirectory() || s.settings.URL == r.source.settings.URL {
			o.loadRest(ctx, s, s != r.source)
		}
	}
	r.holdMoves(view, o.deltas)
	for _, d := range o.deltas {
		for _, m := range d.manifests {
			if record := view.Record(m.Key); record == nil || record.App != d.app.id {
				o.declares[m.Key] = d.app.id
				if record != nil && e.isSkipped(record.App) {
					o.drops[m.Key] = record.App
				}
			}
		}
		if len(d.problems) > 0 {
			o.unreadable[d.app.id] = d.hasJustBroken(e.stored(view.Store, d.app.id).Rejected)
			continue
		}
		for _, key := range d.leaving() {
			if record := view.Record(key); record != nil && record.App == d.app.id {
				o.drops[key] = d.app.id
			}
		}
	}
	for _, d := range deltas {
		d.holds = append(d.holds, o.handoverHolds(view, d)...)
	}
	return o
}

// handoverHolds says why an app must not take objects over unasked, which a renamed folder would otherwise get around.
func (o others) handoverHolds(view reconcile.View, d *delta) (holds object.Problems) {
	for _, m := range d.manifests {
		giver := o.drops[m.Key]
		if giver == "" || giver == d.app.id {
			continue
		}
		hold := object.Problem{File: m.File, Line: m.Line, Object: m.Key.String()}
		switch record := view.Record(m.Key); {
		case d.app.source.engine.PauseOf(view.Store, giver) != nil:
			hold.Message = "it comes from " + giver.Label() + ", which is paused"
		case m.Key.Is(object.Secret) && d.app.generated.used.Load() && !reflect.DeepEqual(m.Tree()["data"], object.Manifest{JSON: record.Manifest}.Tree()["data"]):
			hold.Message = "it comes from " + giver.Label() + " with other values; a chart generates new passwords when its release, which is named after its folder, gets another name"
		default:
			continue
		}
		holds = append(holds, hold)
	}
	return holds
}

func (d *delta) crossesApps(view reconcile.View) bool {
	return len(d.leaving()) > 0 || len(view.Store.IntendedBy(d.app.id)) > 0 || slices.ContainsFunc(d.manifests, func(m object.Manifest) bool {
		record := view.Record(m.Key)
		mayBeRenamed := record == nil && state.RolledBack.Len(view.Store) > 0 // from an object that another app rolled back
		return mayBeRenamed || record != nil && record.App != d.app.id
	})
}

// loadRest adds the apps of a source that have yet to apply their newest revision.
func (o *others) loadRest(ctx context.Context, s *sourceSyncer, fetch bool) {
	s.reading.Lock()
	defer s.reading.Unlock()
	if fetch {
		// A folder that is gone takes over nothing. But what can't be fetched of the same repository may.
		if err := s.fetch(ctx); err != nil {
			if !s.isDirectory() && !errors.As(err, new(*source.PathError)) {
				o.unreadable[s.root.id] = true
			}
			return
		}
	}
	loaded, snapshot := map[*appSyncer]bool{}, s.engine.target.Read()
	for _, d := range o.deltas {
		loaded[d.app] = true
	}
	for _, a := range s.allApps() {
		if loaded[a] || !a.isReadable() || !a.hasChanged() && a.isInSync(s.engine.stored(snapshot, a.id)) {
			continue
		}
		if d, err := a.load(ctx, loadOptions{}); err != nil {
			o.unreadable[a.id] = true
		} else {
			o.deltas = append(o.deltas, d)
		}
	}
}

// hasJustBroken reports whether an unreadable revision came with the source's newest commit. A directory
// has no commits, and a move there takes two saves, so it goes by the time since the edit.
func (d *delta) hasJustBroken(rejected *state.Rejection) bool {
	switch {
	case rejected == nil || rejected.Content != d.content():
		return true
	case !d.app.source.isDirectory():
		return rejected.First == d.revision.ID
	}
	return time.Since(rejected.Since) < reconcile.PruneWindow
}

// of returns what an app's plan must know of the others. A prune that already waits for an app goes on waiting until that can be read.
func (o others) of(id app.ID, stored state.App) reconcile.Others {
	found := reconcile.Others{Declares: o.declares, Drops: o.drops, CRDs: o.crds}
	for _, other := range slices.Sorted(maps.Keys(o.unreadable)) {
		if other != id && (o.unreadable[other] || slices.Contains(stored.PruneWaitsFor, other)) {
			found.Unreadable = append(found.Unreadable, other)
		}
	}
	return found
}

// takerFrom returns an app that has yet to take over one of the objects that leave a revision's app, if there is one.
func (o others) takerFrom(view reconcile.View, d *delta) app.ID {
	for _, key := range d.leaving() {
		if record := view.Record(key); o.declares[key] != "" && record != nil && record.App == d.app.id {
			return o.declares[key]
		}
	}
	return ""
}

// crdsOf returns the CRDs that some revisions add or change.
func crdsOf(deltas ...*delta) (crds []*object.Object) {
	for _, d := range deltas {
		for i := range d.manifests {
			if d.manifests[i].Key.Is(object.CRD) {
				crds = append(crds, d.manifests[i].Object)
			}
		}
	}
	return crds
}
