package state

import (
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"syncd/internal/app"
	"syncd/internal/object"
)

var (
	// Journal is keyed by JournalKey, so it runs from oldest to newest.
	Journal = Table[JournalEntry]{name: "journal"}
	// Details is keyed by JournalKey, and holds what each entry changed.
	Details = Table[[]ObjectChange]{name: "details", onDisk: true}

	// journalIndex is keyed by the app's Row of an entry's class, a slash and its JournalKey.
	journalIndex = Table[bool]{name: "journal-index"}
	// journalFloor is keyed by the app's ID, and holds the number of the newest entry that changed its records and was dropped.
	journalFloor = Table[uint64]{name: "journal-floor"}
)

// Outcome is what became of a revision.
type Outcome string

// The outcomes of a revision.
const (
	Applied Outcome = "applied"
	Refused Outcome = "refused"
	Held    Outcome = "held"
	Partial Outcome = "partial" // a cluster took some of it
	Stepped Outcome = "wave"    // one of its waves landed, and more follow
	Failed  Outcome = "failed"  // what it waited for failed, or took too long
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
	HookEntry     EntryType = "hook"
	HealEntry     EntryType = "heal"
)

// JournalEntry is one thing that happened.
type JournalEntry struct {
	ID       uint64    `json:"id"`
	Time     time.Time `json:"time"`
	Type     EntryType `json:"type"`
	App      app.ID    `json:"source,omitempty"` // empty if it is about no one app
	Revision Revision  `json:"revision,omitzero"`
	// Inputs are what the revision fetched.
	Inputs Inputs `json:"inputs,omitempty"`
	// Commits are those of a push of several that made its changes, newest first. Revision then has their authors, and the first one's message.
	Commits []Revision `json:"commits,omitempty"`
	Outcome Outcome    `json:"outcome,omitempty"`
	Actor   string     `json:"actor,omitempty"`
	Reason  string     `json:"reason,omitempty"`
	Object  object.Key `json:"object,omitzero"`
	// Hooks are those that an entry of that type started.
	Hooks []HookRun `json:"hooks,omitempty"`
	// InSyncUntil is the newest entry as of which a child still ran its source's revision, before the change that this entry is of.
	InSyncUntil uint64          `json:"inSyncUntil,omitempty"`
	Detailed    bool            `json:"detailed,omitempty"` // it has a row in Details
	Summary     string          `json:"summary"`
	Problems    object.Problems `json:"problems,omitempty"`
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

// entryClass is what an entry counts against. Each app keeps the same number of each class, so
// that neither a busy night nor commits that change nothing push out what a rollback needs.
type entryClass string

const (
	changingRevisions entryClass = "changed"
	idleRevisions     entryClass = "unchanged"
	otherEntries      entryClass = "other"
)

func classOf(entry JournalEntry) entryClass {
	switch {
	case entry.ChangedRecords():
		return changingRevisions
	case entry.Outcome == Applied:
		return idleRevisions
	}
	return otherEntries
}

func (c entryClass) prefix(id app.ID) string { return id.Row(string(c) + "/") }

// ChangedRecords reports whether the entry is of a revision or a rollback that a later rollback must undo.
func (e JournalEntry) ChangedRecords() bool {
	return e.Detailed && (e.Outcome == Applied || e.Outcome == Partial || e.Outcome == Stepped)
}

// Append numbers an entry and adds it to the journal. It drops the oldest of its app and class beyond limit.
func (w *WriteTxn) Append(entry JournalEntry, details []ObjectChange, limit int) {
	entry.ID, entry.Detailed = w.Next("journal"), len(details) > 0
	key, class := JournalKey(entry.ID), classOf(entry)
	Journal.Put(w, key, entry)
	journalIndex.Put(w, class.prefix(entry.App)+key, true)
	if entry.Detailed {
		Details.Put(w, key, details)
	}
	kept := slices.Collect(journalIndex.Keys(&w.ReadTxn, class.prefix(entry.App)))
	for _, row := range kept[:max(0, len(kept)-limit)] {
		dropped := entryIn(row)
		journalIndex.Delete(w, row)
		Journal.Delete(w, JournalKey(dropped))
		Details.Delete(w, JournalKey(dropped))
		if class == changingRevisions {
			journalFloor.Put(w, string(entry.App), dropped)
		}
	}
}

func entryIn(indexRow string) uint64 {
	id, _ := strconv.ParseUint(indexRow[strings.LastIndexByte(indexRow, '/')+1:], 10, 64) // JournalKey wrote it
	return id
}

// JournalFloor returns the number of an app's newest change that can't be undone, since its entry was dropped.
func (r *ReadTxn) JournalFloor(id app.ID) uint64 {
	floor, _ := journalFloor.Get(r, string(id))
	return floor
}

// RetireJournal has the entries of an app that is gone count against its source, so that they are dropped in time.
func (w *WriteTxn) RetireJournal(id app.ID) {
	for _, row := range slices.Collect(journalIndex.Keys(&w.ReadTxn, id.Row(""))) {
		journalIndex.Delete(w, row)
		journalIndex.Put(w, otherEntries.prefix(app.Root(id.Source()))+JournalKey(entryIn(row)), true)
	}
	journalFloor.Put(w, string(id), w.LastEntry())
}

// LastEntry returns the number of the newest entry.
func (r *ReadTxn) LastEntry() uint64 {
	last, _ := Counters.Get(r, "journal")
	return last
}

// JournalOf is JournalBefore for the entries of one app.
func (r *ReadTxn) JournalOf(id app.ID, before uint64) iter.Seq[JournalEntry] {
	var ids []uint64
	for row := range journalIndex.Keys(r, id.Row("")) {
		if entry := entryIn(row); before == 0 || entry < before {
			ids = append(ids, entry)
		}
	}
	slices.Sort(ids)
	return func(yield func(JournalEntry) bool) {
		for _, number := range slices.Backward(ids) {
			if entry, _ := Journal.Get(r, JournalKey(number)); entry.App == id && !yield(entry) {
				return
			}
		}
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
