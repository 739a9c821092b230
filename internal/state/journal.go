package state

import (
	"encoding/json"
	"fmt"
	"iter"
	"time"

	"syncd/internal/object"
)

var (
	// Journal is keyed by JournalKey, so it runs from oldest to newest.
	Journal = Table[JournalEntry]{name: "journal"}
	// Details is keyed by JournalKey, and holds what each entry changed.
	Details = Table[[]ObjectChange]{name: "details", onDisk: true}

	appliedEntries = Table[bool]{name: "journal-applied"}
	otherEntries   = Table[bool]{name: "journal-other"}
)

// Outcome is what became of a revision.
type Outcome string

// The outcomes of a revision.
const (
	Applied Outcome = "applied"
	Refused Outcome = "refused"
	Held    Outcome = "held"
	Partial Outcome = "partial" // a cluster took some of it
)

// EntryType says what a journal entry is about.
type EntryType string

// The types of entry.
const (
	RevisionEntry EntryType = "revision"
	RollbackEntry EntryType = "rollback"
	PauseEntry    EntryType = "pause"
	OverrideEntry EntryType = "override"
	ActionEntry   EntryType = "action" // a one-off, which is never undone
	ExtendEntry   EntryType = "extend"
	RevertEntry   EntryType = "revert"
	ExpiryEntry   EntryType = "expiry"
	RetireEntry   EntryType = "retire" // an override that something newer ended
	HealEntry     EntryType = "heal"
)

// JournalEntry is one thing that happened.
type JournalEntry struct {
	ID       uint64    `json:"id"`
	Time     time.Time `json:"time"`
	Type     EntryType `json:"type"`
	Source   string    `json:"source,omitempty"`
	Revision Revision  `json:"revision,omitzero"`
	// Commits are those of a push of several that made its changes, newest first. Revision then has their authors, and the first one's message.
	Commits  []Revision      `json:"commits,omitempty"`
	Outcome  Outcome         `json:"outcome,omitempty"`
	Actor    string          `json:"actor,omitempty"`
	Reason   string          `json:"reason,omitempty"`
	Object   object.Key      `json:"object,omitzero"`
	Detailed bool            `json:"detailed,omitempty"` // it has a row in Details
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
	Deferred   Action = "deferred" // it left its source, and is deleted once old Pods no longer need it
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

// Append numbers an entry and adds it to the journal. The journal keeps limit
// applied revisions and as many other entries, so that a busy night doesn't push
// out the revisions that a rollback needs.
func (w *WriteTxn) Append(entry JournalEntry, details []ObjectChange, limit int) {
	entry.ID, entry.Detailed = w.Next("journal"), len(details) > 0
	key, class := JournalKey(entry.ID), otherEntries
	if entry.Outcome == Applied || entry.Outcome == Partial && entry.Detailed {
		class = appliedEntries
	}
	Journal.Put(w, key, entry)
	class.Put(w, key, true)
	if entry.Detailed {
		Details.Put(w, key, details)
	}
	for class.Len(&w.ReadTxn) > limit {
		for key = range class.Keys(&w.ReadTxn, "") {
			break // at the oldest
		}
		class.Delete(w, key)
		Journal.Delete(w, key)
		Details.Delete(w, key)
	}
}

// JournalBefore yields the entries before an ID, or all for zero, newest first.
func (r *ReadTxn) JournalBefore(before uint64) iter.Seq[JournalEntry] {
	return func(yield func(JournalEntry) bool) {
		newest := row{rowKey: rowKey{Journal.name, JournalKey(before - 1)}} // zero wraps round to the largest
		r.rows.DescendLessOrEqual(newest, func(found row) bool {
			return found.table == Journal.name && yield(Journal.decode(found.value))
		})
	}
}
