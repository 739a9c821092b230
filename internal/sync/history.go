package sync

import (
	"fmt"
	"slices"
	"time"

	"syncd/internal/state"
)

// HistoryEntry is one thing that happened: a revision, or something done by hand or at a deadline.
type HistoryEntry struct {
	ID       uint64          `json:"id"`
	Time     time.Time       `json:"time"`
	Type     state.EntryType `json:"type"`
	Source   string          `json:"source,omitempty"`
	Revision string          `json:"revision,omitempty"`
	Author   string          `json:"author,omitempty"`
	Message  string          `json:"message,omitempty"`
	// Commits are those of a push of several that made its changes, newest first.
	Commits  []state.Revision `json:"commits,omitempty"`
	Outcome  state.Outcome    `json:"outcome,omitempty"`
	Actor    string           `json:"actor,omitempty"`
	Reason   string           `json:"reason,omitempty"`
	Summary  string           `json:"summary"`
	Problems []Notice         `json:"problems,omitempty"`
	// Changes is filled in by HistoryEntry only.
	Changes []ObjectChange `json:"changes,omitempty"`
}

// ObjectChange is what happened to one object, with Secret values hidden.
type ObjectChange struct {
	Reference
	Action state.Action        `json:"action"`
	Fields []state.FieldChange `json:"fields,omitempty"`
}

func described(live *state.ReadTxn, details []state.ObjectChange) []ObjectChange {
	changes := []ObjectChange{}
	for _, detail := range details {
		if detail.Action == state.Unchanged {
			continue
		}
		fields, hidden := slices.Clone(detail.Fields), live.Hidden(detail.Key)
		for i, field := range fields {
			fields[i].Before, fields[i].After = hidePair(hidden, field.Before, field.After)
		}
		changes = append(changes, ObjectChange{Reference(detail.Key), detail.Action, fields})
	}
	return changes
}

// History is a page of the journal, newest first. Before, if not zero, asks for the next page.
type History struct {
	Items  []HistoryEntry `json:"items"`
	Before uint64         `json:"before,omitempty"`
}

// History returns the entries before an ID, or the newest for zero. Source may be empty for all.
func (e *Engine) History(source string, before uint64, limit int) (History, error) {
	view, history := e.View(), History{Items: []HistoryEntry{}}
	for entry := range view.Store.JournalBefore(before) {
		if source != "" && entry.Source != source {
			if record := view.Record(entry.Object); record == nil || record.Source != source {
				continue
			}
		}
		if len(history.Items) == limit {
			history.Before = history.Items[limit-1].ID
			break
		}
		history.Items = append(history.Items, historyEntry(entry))
	}
	return history, e.checkSelection(view, Selection{Source: source})
}

// HistoryEntry returns one entry with what it changed.
func (e *Engine) HistoryEntry(id uint64) (HistoryEntry, error) {
	books := e.store.Read()
	stored, ok := state.Journal.Get(books, state.JournalKey(id))
	if !ok {
		return HistoryEntry{}, fmt.Errorf("history entry %d %w", id, ErrNotFound)
	}
	entry := historyEntry(stored)
	details, _ := state.Details.Get(books, state.JournalKey(id))
	entry.Changes = described(books, details)
	return entry, nil
}

func historyEntry(e state.JournalEntry) HistoryEntry {
	return HistoryEntry{
		ID: e.ID, Time: e.Time, Type: e.Type, Source: e.Source, Revision: e.Revision.ID, Author: e.Revision.Author, Message: e.Revision.Message,
		Commits: e.Commits, Outcome: e.Outcome, Actor: e.Actor, Reason: e.Reason, Summary: e.Summary, Problems: Notices(e.Problems),
	}
}
