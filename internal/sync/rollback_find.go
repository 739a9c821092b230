package sync

import (
	"fmt"
	"slices"
	"strings"

	"syncd/internal/api"
	"syncd/internal/app"
	"syncd/internal/state"
	"syncd/internal/sync/source"
)

// This file finds in the history the revision that a rollback names.

// changesSince finds the last time that a revision was applied, and returns the details of what the app applied after it.
func changesSince(snapshot *state.ReadTxn, id app.ID, prefix string) (target state.JournalEntry, undone [][]state.ObjectChange, err error) {
	name := revisionOfVersion(snapshot, id, prefix)
	if len(name) < 4 || strings.Contains(name[:4], "+") {
		return target, nil, api.InvalidField("revision", "give at least four characters of an applied revision")
	}
	applied, found := findRevision(snapshot, id, name)
	if !found || applied.ID <= snapshot.JournalFloor(id) {
		return target, nil, fmt.Errorf("revision %q %w among the applied revisions that %s %q keeps; see its history", prefix, api.ErrNotFound, id.Noun(), id.Name())
	}
	for entry := range snapshot.JournalOf(id, 0) {
		if entry.ID <= applied.ID {
			break
		} else if !entry.ChangedRecords() {
			continue
		}
		details, ok := state.Details.Get(snapshot, state.JournalKey(entry.ID))
		if !ok {
			return target, nil, fmt.Errorf("history entry %d is damaged, so nothing before it can be restored", entry.ID)
		}
		undone = append(undone, details)
	}
	return applied, undone, nil
}

// findRevision returns the newest entry as of which an app was at a revision. A commit
// that left a child alone is not in its history, but in that of another app of its source.
// The name is the start of an ID, which a + and the start of a resolution may follow, or else a version.
func findRevision(snapshot *state.ReadTxn, id app.ID, name string) (applied state.JournalEntry, found bool) {
	prefix, resolution, _ := strings.Cut(revisionOfVersion(snapshot, id, name), "+")
	var notApplied bool
	for entry := range snapshot.JournalOf(id, 0) {
		matches := strings.HasPrefix(entry.Revision.ID, prefix) && strings.HasPrefix(entry.Inputs.Resolution(), resolution)
		if matches && entry.Outcome == state.Applied {
			return entry, true
		}
		notApplied = notApplied || matches
	}
	if notApplied || id.IsRoot() {
		return applied, false
	}
	for entry := range snapshot.JournalBefore(0) { // to the first entry of that commit
		if entry.Type == state.RevisionEntry && entry.App.Source() == id.Source() && strings.HasPrefix(entry.Revision.ID, prefix) {
			applied, found = entry, true
		}
	}
	// The child may also have lacked an entry because it was paused, refused or not there yet. Its next change tells.
	inSync := found
	for entry := range snapshot.JournalOf(id, 0) {
		if entry.ID > applied.ID && entry.ChangedRecords() && entry.Type == state.RevisionEntry {
			inSync = found && applied.ID <= entry.InSyncUntil
		}
	}
	applied.Inputs = inputsAsOf(snapshot, id, applied.ID)
	return applied, inSync && strings.HasPrefix(applied.Inputs.Resolution(), resolution)
}

// revisionOfVersion returns the revision with which a chart's version or an artifact's tag was last applied. Any other name is returned as it is.
func revisionOfVersion(snapshot *state.ReadTxn, id app.ID, name string) string {
	// A version that left a child alone is only in its root's history.
	for _, owner := range slices.Compact([]app.ID{id, app.Root(id.Source())}) {
		for entry := range snapshot.JournalOf(owner, 0) {
			if entry.Outcome != state.Applied || !source.Revision(entry.Revision).HasVersion(name) {
				continue
			}
			if owner != id { // the root's inputs are not the child's
				return entry.Revision.ID
			}
			return entry.RevisionName()
		}
	}
	return name
}

// inputsAsOf returns the inputs with which an app ran at the time of an entry.
func inputsAsOf(snapshot *state.ReadTxn, id app.ID, entryID uint64) state.Inputs {
	for entry := range snapshot.JournalOf(id, entryID+1) {
		if entry.Outcome == state.Applied {
			return entry.Inputs
		}
	}
	return nil
}
