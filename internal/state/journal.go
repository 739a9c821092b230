package state

import (
	"encoding/json"
	"fmt"
	"time"

	"syncd/internal/object"
)

var (
	// Journal is keyed by JournalKey, so it runs from oldest to newest.
	Journal = Table[JournalEntry]{name: "journal"}
	// Details is keyed by JournalKey, and holds what each entry changed.
	Details = Table[[]ObjectChange]{name: "details", onDisk: true}
)

// Outcome is what became of a revision.
type Outcome string

// The outcomes of a revision.
const (
	Applied Outcome = "applied"
	Refused Outcome = "refused"
	Held    Outcome = "held"
)

// EntryType says what a journal entry is about.
type EntryType string

// RevisionEntry is a revision of a source.
const RevisionEntry EntryType = "revision"

// JournalEntry is one thing that happened.
type JournalEntry struct {
	ID       uint64          `json:"id"`
	Time     time.Time       `json:"time"`
	Type     EntryType       `json:"type"`
	Source   string          `json:"source,omitempty"`
	Revision Revision        `json:"revision,omitzero"`
	Outcome  Outcome         `json:"outcome,omitempty"`
	Actor    string          `json:"actor,omitempty"`
	Summary  string          `json:"summary"`
	Problems object.Problems `json:"problems,omitempty"`
}

// Action is what was done to one object.
type Action string

// The actions on an object.
const (
	Created    Action = "created"
	Configured Action = "configured"
	Replaced   Action = "replaced"
	Deleted    Action = "deleted"
	Released   Action = "released" // it left its source, and stays
	Unchanged  Action = "unchanged"
)

// ObjectChange is what a journal entry did to one object.
type ObjectChange struct {
	Key    object.Key    `json:"key"`
	Action Action        `json:"action"`
	Fields []FieldChange `json:"fields,omitempty"`
	// Previous is the record that a revision replaced. Undoing the entries from
	// the newest back gives the manifests of any kept revision, without git.
	Previous *Record `json:"previous,omitempty"`
}

// FieldChange is one field before and after, with Secret values masked.
type FieldChange struct {
	Field  string          `json:"field"`
	Before json.RawMessage `json:"before,omitempty"`
	After  json.RawMessage `json:"after,omitempty"`
}

// JournalKey is the key of an entry and of its details.
func JournalKey(id uint64) string { return fmt.Sprintf("%016d", id) }

// Append numbers an entry and adds it to the journal, which keeps the newest limit entries.
func (w *WriteTxn) Append(entry JournalEntry, details []ObjectChange, limit int) {
	entry.ID = w.Next("journal")
	Journal.Put(w, JournalKey(entry.ID), entry)
	if len(details) > 0 {
		Details.Put(w, JournalKey(entry.ID), details)
	}
	for excess := Journal.Len(&w.ReadTxn) - limit; excess > 0; excess-- {
		oldest := JournalKey(entry.ID + 1 - uint64(Journal.Len(&w.ReadTxn)))
		Journal.Delete(w, oldest)
		Details.Delete(w, oldest)
	}
}
