package state

import (
	"encoding/json"
	"time"

	"syncd/internal/object"
)

// RolledBack is keyed by FileKey, with the object's ID as the path. It has the objects that a source's pin is about.
var RolledBack = Table[RolledBackObject]{name: "rolled-back"}

// Pin keeps a source at an earlier revision.
type Pin struct {
	Actor  string    `json:"actor"`
	Reason string    `json:"reason,omitempty"`
	Since  time.Time `json:"since"`
	// From is the revision that was rolled back, and Waiting a newer one that the pin keeps out.
	From    string `json:"from"`
	Waiting string `json:"waiting,omitempty"`
	// Head is the source's newest revision at the time of the last rollback. It is empty until the source has been read since.
	Head string `json:"head,omitempty"`
	// Objects is set only in a pin of release f895862, which has no rows in RolledBack until it is migrated.
	Objects map[object.Key]string `json:"objects,omitempty"`
}

// RolledBackObject has an object's manifest in a pin's From and Head. Each is nil if that revision lacks the object.
type RolledBackObject struct {
	From json.RawMessage `json:"from,omitempty"`
	Head json.RawMessage `json:"head,omitempty"`
}
