package api

import (
	"time"

	"syncd/internal/state"
)

// HistoryEntry is one thing that happened: a revision, or something done by hand or at a deadline.
type HistoryEntry struct {
	ID       uint64          `json:"id"`
	Time     time.Time       `json:"time"`
	Type     state.EntryType `json:"type"`
	Source   string          `json:"source,omitempty"`
	App      string          `json:"app,omitempty"` // empty for a source that is one app
	Revision string          `json:"revision,omitempty"`
	Author   string          `json:"author,omitempty"`
	Message  string          `json:"message,omitempty"`
	// Inputs are what the revision fetched, and Resolution identifies them: a rollback takes "revision+resolution".
	Inputs     state.Inputs `json:"inputs,omitempty"`
	Resolution string       `json:"resolution,omitempty"`
	// Commits are those of a push of several that made its changes, newest first.
	Commits  []state.Revision `json:"commits,omitempty"`
	Outcome  state.Outcome    `json:"outcome,omitempty"`
	Actor    string           `json:"actor,omitempty"`
	Reason   string           `json:"reason,omitempty"`
	Summary  string           `json:"summary"`
	Problems []Notice         `json:"problems,omitempty"`
	// Changes is filled in by HistoryEntry only. Those of a held revision are what it would do.
	Changes []ObjectChange `json:"changes,omitempty"`
}

// RevisionName is how a rollback names the entry's revision.
func (e HistoryEntry) RevisionName() string { return e.Inputs.Qualify(e.Revision) }

// Totals sums up the entry's changes, if they are many.
func (e HistoryEntry) Totals() []string { return Totals(e.Changes) }

// ObjectChange is what happened to one object, with Secret values hidden.
type ObjectChange struct {
	Reference
	Action state.Action        `json:"action"`
	Fields []state.FieldChange `json:"fields,omitempty"`
	// Ambiguous says that another group has a kind of the same name.
	Ambiguous bool `json:"ambiguous,omitempty"`
}

// Label names the object for people.
func (c ObjectChange) Label() string { return c.Key().Label(c.Ambiguous) }

// History is a page of the journal, newest first. Before, if not zero, asks for the next page.
type History struct {
	Items  []HistoryEntry `json:"items"`
	Before uint64         `json:"before,omitempty"`
}
