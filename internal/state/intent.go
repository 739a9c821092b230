package state

import (
	"encoding/json"
	"time"

	"syncd/internal/app"
	"syncd/internal/object"
)

// A cluster and the store can't commit together. So each write to a cluster is stored as an
// intent before it is sent, and the intent is removed by the transaction that records the result.
// After a crash the intents tell what may have landed without a record.
var (
	// Intents is keyed by the object's ID, and has the writes of revisions and rollbacks.
	Intents = Table[Intent]{name: "intents"}
	// HandIntents is keyed by the object's ID, and has every other write.
	HandIntents = Table[HandIntent]{name: "hand-intents"}
)

// Intent is an app's intent to write an object, in an API version.
type Intent struct {
	App     app.ID `json:"source"`
	Version string `json:"version"`
}

// HandIntent is all that is needed to record an override, a revert or a restart that turns out to have landed.
type HandIntent struct {
	Time    time.Time `json:"time"`
	Version string    `json:"version"`
	// Before is the whole object, and After what was to be sent. Each is absent if the object is.
	Before json.RawMessage `json:"before,omitempty"`
	After  json.RawMessage `json:"after,omitempty"`
	// Restores says that the write puts values back, and Restored which ones.
	Restores bool            `json:"restores,omitempty"`
	Restored []OverrideField `json:"restored,omitempty"`
	// Override is the one that the write makes, still without an ID and fields.
	Override *Override `json:"override,omitempty"`
	// Entry is for the journal. Without a type the write gets no entry.
	Entry JournalEntry `json:"entry,omitzero"`
}

// RollbackIntent is a rollback that a restart must finish.
type RollbackIntent struct {
	Revision string `json:"revision"`
	Actor    string `json:"actor"`
	Reason   string `json:"reason,omitempty"`
	// Stage is set for one that has hooks, and Since is when it was asked for.
	Stage RollbackStage `json:"stage,omitempty"`
	Since time.Time     `json:"since,omitzero"`
}

// RollbackStage is how far a rollback with hooks has come.
type RollbackStage string

// The stages, in their order.
const (
	BeforeRollback RollbackStage = "pre-hooks"
	DuringRollback RollbackStage = "objects"
	AfterRollback  RollbackStage = "post-hooks"
)

// IntendedBy returns what an app set out to write, and may have.
func (r *ReadTxn) IntendedBy(id app.ID) (keys []object.Key) {
	for row, intent := range Intents.All(r, "") {
		if key, _ := object.ParseID(row); intent.App == id {
			keys = append(keys, key)
		}
	}
	return keys
}
