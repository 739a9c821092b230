package state

import (
	"maps"
	"slices"

	"syncd/internal/app"
)

// migrate brings a store of format 1 to format 2, in one transaction.
func (s *Store) migrate() error {
	if format, _ := s.disk.number(formatKey); format == FormatVersion {
		return nil
	}
	return s.Write(func(txn *WriteTxn) error {
		if txn.Binding() == "" && len(txn.kinds) > 0 { // format 1 named only a cluster
			txn.Bind(Embedded)
		}
		indexJournalByApp(txn)
		giveGeneratedValuesOwners(txn)
		for name := range Apps.Keys(txn.Before, "") {
			describePin(txn, app.Root(name))
		}
		txn.wroteRow(numberRow(formatKey, FormatVersion))
		return nil
	})
}

// indexJournalByApp replaces the two lists of entries that all sources shared.
func indexJournalByApp(txn *WriteTxn) {
	for key, entry := range Journal.All(txn.Before, "") {
		if record, ok := Records.Get(txn.Before, entry.Object.ID()); ok && entry.App == "" {
			entry.App = record.App
			Journal.Put(txn, key, entry)
		}
		journalIndex.Put(txn, classOf(entry).prefix(entry.App)+key, true)
		for _, list := range []string{"journal-applied", "journal-other"} {
			Table[bool]{name: list}.Delete(txn, key)
		}
	}
}

// giveGeneratedValuesOwners gives each source its own copy of the values that all sources shared.
func giveGeneratedValuesOwners(txn *WriteTxn) {
	owners := slices.Collect(Apps.Keys(txn.Before, ""))
	if len(owners) == 0 { // no revision ever landed; any app may inherit from one that doesn't exist
		owners = []string{""}
	}
	for call, value := range GeneratedValues.All(txn.Before, "") {
		GeneratedValues.Delete(txn, call)
		for _, owner := range owners {
			GeneratedValues.Put(txn, call+"/"+owner, value)
		}
	}
}

// describePin gives a pin its rows in RolledBack, from the history of its rollbacks.
// If the history has lost them there are none, and any new revision is held.
func describePin(txn *WriteTxn, id app.ID) {
	if txn.App(id).Pin == nil {
		return
	}
	txn.UpdateApp(id, func(*App) {}) // drops the pin's fingerprints, which format 2 lacks
	rollbacks := map[uint64][]ObjectChange{}
	for entry := range txn.JournalOf(id, 0) {
		if entry.Type == RevisionEntry && entry.Outcome == Applied {
			break
		} else if entry.Type == RollbackEntry {
			rollbacks[entry.ID], _ = Details.Get(txn.Before, JournalKey(entry.ID))
		}
	}
	for _, entry := range slices.Sorted(maps.Keys(rollbacks)) {
		txn.KeepUndone(id, rollbacks[entry])
	}
	for entry := range txn.JournalOf(id, 0) {
		if entry.Type == RevisionEntry && entry.Outcome == Applied && entry.Revision.ID == txn.App(id).Revision.ID {
			break
		} else if entry.Type == RevisionEntry && entry.ChangedRecords() && len(rollbacks) > 0 {
			passed, _ := Details.Get(txn.Before, JournalKey(entry.ID))
			txn.KeepPassedOver(id, passed)
		}
	}
}
