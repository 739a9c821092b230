package state

import (
	"encoding/json"
	"time"

	"syncd/internal/app"
)

// RolledBack is keyed by the app's Row of an object's ID. It has the objects that an app's pin is about.
var RolledBack = Table[RolledBackObject]{name: "rolled-back"}

// Pin keeps an app at an earlier revision.
type Pin struct {
	Actor  string    `json:"actor"`
	Reason string    `json:"reason,omitempty"`
	Since  time.Time `json:"since"`
	// From is the revision that was rolled back, and Waiting a newer one that the pin keeps out.
	From    string `json:"from"`
	Waiting string `json:"waiting,omitempty"`
	// Head is the source's newest revision at the time of the last rollback. It is empty until the source has been read since.
	Head string `json:"head,omitempty"`
}

// RolledBackObject has an object's manifest in a pin's From and Head. Each is nil if that revision lacks the object.
type RolledBackObject struct {
	From json.RawMessage `json:"from,omitempty"`
	Head json.RawMessage `json:"head,omitempty"`
}

// KeepUndone stores the manifests that a rollback replaced, unless an earlier one has stored older ones.
func (w *WriteTxn) KeepUndone(id app.ID, details []ObjectChange) {
	for _, change := range details {
		if row := id.Row(change.Key.ID()); !RolledBack.Has(&w.ReadTxn, row) {
			var was RolledBackObject
			if change.Previous != nil {
				was.From = change.Previous.Manifest
			}
			RolledBack.Put(w, row, was)
		}
	}
}
