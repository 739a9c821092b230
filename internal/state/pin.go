package state

import (
	"bytes"
	"encoding/json"
	"slices"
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
	// From is the revision that was rolled back, and Waiting a newer one that the pin keeps out. Like Head, each is qualified by its inputs.
	From    string `json:"from"`
	Waiting string `json:"waiting,omitempty"`
	// Head is the source's newest revision at the time of the last rollback. It is empty until the source has been read since.
	Head string `json:"head,omitempty"`
}

// RolledBackObject has the manifests of an object that a pin is about. Each is empty if its revision lacks the object.
type RolledBackObject struct {
	// From and Head are its manifests in the revisions Pin.From and Pin.Head.
	From json.RawMessage `json:"from,omitempty"`
	Head json.RawMessage `json:"head,omitempty"`
	// Earlier are its other manifests in the revisions that the pin's rollbacks undid.
	Earlier [][]byte `json:"earlier,omitempty"`
}

// KeepUndone stores the manifests that a rollback replaced. The first of an object is its From.
func (w *WriteTxn) KeepUndone(id app.ID, details []ObjectChange) {
	for _, change := range details {
		w.keepUndone(id, change, change.previousManifest())
	}
}

// KeepPassedOver stores the manifests of the revisions that a rollback went back past, given their details. Call KeepUndone first.
func (w *WriteTxn) KeepPassedOver(id app.ID, details []ObjectChange) {
	for _, change := range details {
		// If the rollback left the object alone, it still has the manifest of the revision that was rolled back.
		if record, _ := Records.Get(&w.ReadTxn, change.Key.ID()); (record.App == "" || record.App == id) && (change.Previous == nil || change.Previous.App == id) {
			w.keepUndone(id, change, record.Manifest)
		}
	}
}

// keepUndone adds a change's previous manifest to its object's row. A new row starts with from.
func (w *WriteTxn) keepUndone(id app.ID, change ObjectChange, from []byte) {
	row, manifest := id.Row(change.Key.ID()), change.previousManifest()
	kept, ok := RolledBack.Get(&w.ReadTxn, row)
	if !ok {
		kept.From = from
	}
	if same := func(other []byte) bool { return bytes.Equal(other, manifest) }; !same(kept.From) && !slices.ContainsFunc(kept.Earlier, same) {
		kept.Earlier = append(kept.Earlier, manifest)
	}
	RolledBack.Put(w, row, kept)
}

func (c ObjectChange) previousManifest() []byte {
	if c.Previous == nil {
		return nil
	}
	return c.Previous.Manifest
}
