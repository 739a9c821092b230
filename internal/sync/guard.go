package sync

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"time"

	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
	"syncd/internal/sync/manifest"
)

// This file gathers what the guards against accidental deletion go by.

// recentPrunes returns what a source deleted within the window. The window
// stands still while revisions are held, so that waiting doesn't let one through.
func recentPrunes(snapshot *state.ReadTxn, source string, known state.Source) (recent reconcile.RecentPrunes) {
	end, prefix := time.Now(), state.FileKey(source, "")
	if known.Rejected != nil {
		end = cmp.Or(known.Rejected.HeldSince, end)
	}
	var first time.Time
	for row, prune := range state.RecentPrunes.All(snapshot, prefix) {
		if end.Sub(prune.Time) < reconcile.PruneWindow {
			key, _ := object.ParseID(strings.TrimPrefix(row, prefix))
			if recent.Keys = append(recent.Keys, key); first.IsZero() || prune.Time.Before(first) {
				first, recent.Of = prune.Time, prune.Of
			}
		}
	}
	return recent
}

// recordPrunes adds an applied revision's deletions to the window. One that was confirmed empties it.
func (w *writer) recordPrunes(source string, plan *reconcile.Plan, objectsBefore int) {
	prunes, confirmed := slices.DeleteFunc(plan.Prunes(), reconcile.IsGenerated), len(plan.Holds) > 0
	if len(prunes) == 0 {
		return
	}
	for _, row := range slices.Collect(state.RecentPrunes.Keys(w.view.Store, state.FileKey(source, ""))) {
		if prune, _ := state.RecentPrunes.Get(w.view.Store, row); confirmed || w.now.Sub(prune.Time) >= reconcile.PruneWindow {
			state.RecentPrunes.Delete(w.txn, row)
		}
	}
	for _, key := range prunes {
		state.RecentPrunes.PutIf(w.txn, !confirmed, state.FileKey(source, key.ID()), state.RecentPrune{Time: w.now, Of: objectsBefore})
	}
}

// emptiedFiles returns the files that are still there, but hold neither manifests nor comments.
func (l loader) emptiedFiles(d *delta) (map[string]bool, error) {
	emptied := map[string]bool{}
	if l.snapshot.Rendering == nil {
		for _, file := range d.files {
			if file.Skipped != "" && !file.Commented {
				emptied[file.Path] = true
			}
		}
		return emptied, nil
	}
	// A template may render to nothing on purpose, so it is the committed file that counts.
	paths := l.filesOf(d.leaving())
	if len(paths) == 0 {
		return nil, nil
	}
	tree, err := l.source.Tree(l.snapshot)
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		if content, err := tree.Read(path); err == nil { // otherwise it is gone, or was in a packaged chart
			emptied[path] = len(bytes.Trim(manifest.Decode(content), "-[]{} \t\n")) == 0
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
