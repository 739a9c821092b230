package report

import (
	"syncd/internal/api"
	"syncd/internal/app"
	"syncd/internal/state"
)

// heldChangesListed bounds the changes in the status of a held app. Its history entry has them all.
const heldChangesListed = 20

// unlanded describes an app's rejected revision.
func unlanded(live *state.ReadTxn, id app.ID, rejected *state.Rejection) *api.Unlanded {
	u := &api.Unlanded{Author: rejected.Revision.Author, Message: rejected.Revision.Message}
	if rejected.Outcome != state.Held {
		return u
	}
	for entry := range live.JournalOf(id, 0) {
		if entry.Outcome == state.Held && entry.Revision.ID == rejected.Revision.ID {
			u.Entry = entry.ID
			break
		}
	}
	details, _ := state.Details.Get(live, state.JournalKey(u.Entry)) // the history may have dropped it
	for _, change := range Described(live, details) {
		if change.Action == state.Deleted || change.Action == state.Deferred {
			continue
		}
		u.ChangeCount++
		if u.ChangeCount <= heldChangesListed {
			u.Changes = append(u.Changes, api.Outcome{Object: change.Label(), Action: change.Action})
		}
	}
	return u
}
