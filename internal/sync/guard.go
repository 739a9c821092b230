package sync

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"time"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
	"syncd/internal/sync/manifest"
	"syncd/internal/sync/source"
)

// This file gathers what the guards against accidental deletion go by.

// recentPrunes returns the deletions within the window whose rows have a prefix. The window stands
// still while revisions are held, so that waiting doesn't let one through. The rejection may be nil.
func recentPrunes(snapshot *state.ReadTxn, prefix string, rejected *state.Rejection) (recent reconcile.RecentPrunes) {
	end := time.Now()
	if rejected != nil {
		end = cmp.Or(rejected.HeldSince, end)
	}
	var first time.Time
	for row, prune := range state.RecentPrunes.All(snapshot, prefix) {
		if end.Sub(prune.Time) < reconcile.PruneWindow {
			_, id := app.SplitRow(row)
			key, _ := object.ParseID(id)
			recent.Keys = append(recent.Keys, key)
			if first.IsZero() || prune.Time.Before(first) {
				first, recent.Of = prune.Time, prune.Of
			}
		}
	}
	return recent
}

// recordPrunes adds an applied revision's deletions to the window. One that was confirmed empties the app's.
func (t *Txn) recordPrunes(id app.ID, plan *reconcile.Plan, objectsBefore int) {
	prunes, confirmed := slices.DeleteFunc(plan.Prunes(), reconcile.IsGenerated), len(plan.Holds) > 0
	if len(prunes) == 0 {
		return
	}
	for row, prune := range state.RecentPrunes.All(t.Before, "") {
		owner, _ := app.SplitRow(row)
		expired := t.Now.Sub(prune.Time) >= reconcile.PruneWindow
		if owner == id && (confirmed || expired) || expired && !state.Apps.Has(t.Before, string(owner)) {
			state.RecentPrunes.Delete(t.WriteTxn, row)
		}
	}
	for _, key := range prunes {
		state.RecentPrunes.PutIf(t.WriteTxn, !confirmed, id.Row(key.ID()), state.RecentPrune{Time: t.Now, Of: objectsBefore})
	}
}

// guardSource says why the deletions of all the source's apps together look like an accident, or is empty.
func (r *round) guardSource() string {
	s, view := r.source, r.source.engine.View()
	if len(r.others.drops) == 0 || len(*s.children.Load()) == 0 {
		return ""
	}
	var count reconcile.SourcePrunes
	for _, a := range s.allApps() {
		count.Objects += s.engine.stored(view.Store, a.id).Objects
	}
	count.Remaining = count.Objects
	for _, d := range r.others.deltas {
		rejected := s.engine.stored(view.Store, d.app.id).Rejected
		if d.app.source != s || len(d.problems) > 0 {
			continue
		}
		if rejected != nil && rejected.Outcome == state.Held && d.isOf(rejected) { // its deletions don't count against those of a later commit
			count.Remaining += max(0, d.growth())
			continue
		}
		count.Remaining += d.growth()
		if !d.deletes(view) {
			continue
		}
		for _, key := range d.leaving() {
			if r.others.drops[key] == d.app.id && r.others.declares[key] == "" && !reconcile.IsGenerated(key) && reconcile.WouldPrune(view, key) {
				count.Prunes++
			}
		}
	}
	count.Recent = len(slices.DeleteFunc(recentPrunes(view.Store, app.ChildPrefix(s.settings.Name), nil).Keys, view.Managed))
	return s.engine.Policy().GuardSource(count)
}

// sourceHold returns why the source as a whole holds the app's deletions. Once it has, it does until
// they are confirmed: confirming some apps must not let the others through as too few to count.
func (t *try) sourceHold(stored state.App) string {
	if stored.Rejected != nil && t.delta.isOf(stored.Rejected) && stored.Rejected.SourceHold != "" {
		return stored.Rejected.SourceHold
	}
	return t.round.sourceHold
}

// emptiedFiles returns the files that lose objects because a file is Emptied, each with that file.
// The two are the same, unless a chart's template emits the file.
func (l loader) emptiedFiles(d *delta) (map[string]string, error) {
	emptied, rendering := map[string]string{}, l.snapshot.Rendering
	for _, file := range d.files {
		// A template may render to nothing on purpose, but not to something that is no manifest.
		if file.Emptied && (l.snapshot.RenderingOf(file.Path) == nil || !file.Blank) {
			emptied[file.Path] = file.Path
		}
	}
	if rendering == nil {
		return emptied, nil
	}
	maps.Copy(emptied, rendering.Emptied)
	paths := l.filesOf(d.leaving())
	if len(paths) == 0 {
		return nil, nil
	}
	tree, err := l.app.renderer.Tree(l.snapshot)
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		content, err := tree.Read(path) // it fails for a file that is gone, or was in a packaged chart
		isTemplate := rendering.Tool == source.Helm && bytes.Contains(content, []byte("{{"))
		if err == nil && !isTemplate && manifest.Parse(path, content).Emptied {
			emptied[path] = path
		}
	}
	return emptied, nil
}

// filesOf returns, once each, the files that declared some objects.
func (l loader) filesOf(keys []object.Key) (paths []string) {
	for _, key := range keys {
		if record := l.view.Record(key); record != nil {
			paths = append(paths, record.File)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// noteUnlisted stores whether claims and volumes can be listed, since a plan can't tell none from none in sight.
func (e *Engine) noteUnlisted() error {
	for _, kind := range []object.GroupKind{object.PersistentVolumeClaim, object.PersistentVolume} {
		row, unlisted := state.KindKey(kind), e.WatchError(kind) != nil
		if unlisted == state.Unlisted.Has(e.target.Read(), row) {
			continue
		}
		if err := e.Update(func(txn *Txn) error { state.Unlisted.PutIf(txn.WriteTxn, unlisted, row, true); return nil }); err != nil {
			return err
		}
	}
	return nil
}
