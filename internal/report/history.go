package report

import (
	"errors"
	"fmt"
	"slices"

	"syncd/internal/api"
	"syncd/internal/object"
	"syncd/internal/state"
)

// Described returns the changes of an entry as they are shown, with decrypted values hidden.
func Described(live *state.ReadTxn, details []state.ObjectChange) []api.ObjectChange {
	changes, kinds := []api.ObjectChange{}, kindNames(live)
	for _, detail := range details {
		kinds.Add(detail.Key.GroupKind())
	}
	for _, detail := range details {
		if detail.Action == state.Unchanged {
			continue
		}
		fields, hidden := slices.Clone(detail.Fields), live.Hidden(detail.Key)
		for i, field := range fields {
			fields[i].Before, fields[i].After = hidePair(hidden, field.Before, field.After)
		}
		changes = append(changes, api.ObjectChange{Reference: api.Reference(detail.Key), Action: detail.Action, Fields: fields, Ambiguous: kinds.IsAmbiguous(detail.Key)})
	}
	return changes
}

// kindNames returns the names of the stored kinds.
func kindNames(live *state.ReadTxn) (names object.KindNames) {
	names.Add(live.KindsNamed("")...)
	return names
}

// History returns the entries before an ID, or the newest for zero. The selection's source and app may be empty for all.
func (r *Reporter) History(of api.Selection, before uint64, limit int) (api.History, error) {
	view, history := r.engine.View(), api.History{Items: []api.HistoryEntry{}}
	entries := view.Store.JournalBefore(before)
	var gone error // an app that has left its source still has entries
	if of.Source+of.App != "" {
		id, err := r.engine.FindApp(of.Source, of.App)
		switch {
		case of.App != "" && errors.Is(err, api.ErrNotFound):
			gone = err
		case err != nil:
			return history, err
		case id.IsRoot():
			of.Source = id.Source()
		default:
			entries = view.Store.JournalOf(id, before)
		}
	}
	for entry := range entries {
		if of.Source != "" && entry.App.Source() != of.Source || gone != nil && entry.App.ChildName() != of.App {
			continue
		}
		if len(history.Items) == limit {
			history.Before = history.Items[limit-1].ID
			break
		}
		history.Items = append(history.Items, historyEntry(entry))
	}
	if len(history.Items) > 0 {
		return history, nil
	}
	return history, gone
}

// HistoryEntry returns one entry with what it changed.
func (r *Reporter) HistoryEntry(id uint64) (api.HistoryEntry, error) {
	snapshot := r.engine.View().Store
	stored, ok := state.Journal.Get(snapshot, state.JournalKey(id))
	if !ok {
		return api.HistoryEntry{}, fmt.Errorf("history entry %d %w", id, api.ErrNotFound)
	}
	entry := historyEntry(stored)
	details, _ := state.Details.Get(snapshot, state.JournalKey(id))
	entry.Changes = Described(snapshot, details)
	return entry, nil
}

func historyEntry(e state.JournalEntry) api.HistoryEntry {
	return api.HistoryEntry{
		ID: e.ID, Time: e.Time, Type: e.Type, Source: e.App.Source(), App: e.App.ChildName(),
		Revision: e.Revision.ID, Author: e.Revision.Author, Message: e.Revision.Message, Inputs: e.Inputs, Resolution: e.Inputs.Resolution(),
		Commits: e.Commits, Outcome: e.Outcome, Actor: e.Actor, Reason: e.Reason, Summary: e.Summary, Problems: api.Notices(e.Problems),
	}
}

// CanRollBack reports whether an entry is an applied revision of an app that still exists, and not the one that it runs.
func (r *Reporter) CanRollBack(entry api.HistoryEntry) bool {
	if entry.Type != state.RevisionEntry || entry.Outcome != state.Applied {
		return false
	}
	id, err := r.engine.FindApp(entry.Source, entry.App)
	if err != nil || id.ChildName() != entry.App {
		return false
	}
	stored := r.engine.View().Store.App(id)
	isParent := id.IsRoot() && len(stored.Globs) > 0 // it declares nothing itself
	partlyMovedOn := stored.Wait != nil && stored.Wait.Started || stored.Rejected != nil && stored.Rejected.Outcome == state.Partial
	return !isParent && (stored.RevisionName() != entry.RevisionName() || partlyMovedOn)
}
