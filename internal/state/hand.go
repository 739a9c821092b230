package state

import (
	"encoding/json"
	"time"

	"syncd/internal/object"
	"syncd/internal/object/fields"
)

// The tables of what was done by hand.
var (
	// Drifts is keyed by the object's ID.
	Drifts = Table[[]Drift]{name: "drift"}
	// Overrides is keyed by Override.Key.
	Overrides = Table[Override]{name: "overrides"}
)

// DriftChange is how a field differs from its source.
type DriftChange string

// The ways to differ.
const (
	Changed DriftChange = "changed"
	Removed DriftChange = "removed"
	Added   DriftChange = "added"
	Missing DriftChange = "missing" // the whole object
)

// Drift is one field that differs from its source, with Secret values masked.
type Drift struct {
	Path   fields.Path     `json:"path"`
	Change DriftChange     `json:"change"`
	Source json.RawMessage `json:"source,omitempty"`
	Live   json.RawMessage `json:"live,omitempty"`
	Actor  string          `json:"actor"`
	Reason string          `json:"reason,omitempty"`
	Since  time.Time       `json:"since"`
	// Override is the ID of the override that caused it, if one did.
	Override string `json:"override,omitempty"`
	// Added is what had been added by hand to an object that went with one that the override deleted. It is not masked.
	Added []OverrideField `json:"added,omitempty"`
	// Stuck says why healing it failed. That is tried again unasked only on a cluster, which may accept it later.
	Stuck   string    `json:"stuck,omitempty"`
	StuckAt time.Time `json:"stuckAt,omitzero"`
}

// Override is a change made through syncd, which is undone at its deadline.
type Override struct {
	ID      string          `json:"id"`
	Object  object.Key      `json:"object"`
	Summary string          `json:"summary"`
	Actor   string          `json:"actor"`
	Reason  string          `json:"reason,omitempty"`
	Since   time.Time       `json:"since"`
	Expires time.Time       `json:"expires"`
	Fields  []OverrideField `json:"fields"`
}

// OverrideField is a field that an override holds. The empty path is a deletion.
type OverrideField struct {
	Path fields.Path `json:"path"`
	// Declared says that undoing it restores the source's value. Otherwise it
	// restores Before, which is not masked.
	Declared bool            `json:"declared,omitempty"`
	Before   json.RawMessage `json:"before,omitempty"`
	// Added is what had been added by hand within a declared field, and returns with it.
	Added []OverrideField `json:"added,omitempty"`
	// Actor, Reason and Since are those of whoever had set Before by hand.
	Actor  string    `json:"actor,omitempty"`
	Reason string    `json:"reason,omitempty"`
	Since  time.Time `json:"since,omitzero"`
}

// Key is the key of an override's row.
func (o Override) Key() string { return OverridesOf(o.Object) + o.ID }

// OverridesOf is the prefix of the keys of an object's overrides.
func OverridesOf(key object.Key) string { return key.ID() + "/" }

// Pause stops an app's revisions and its healing. A root's pause stops its children too.
type Pause struct {
	Actor   string    `json:"actor"`
	Reason  string    `json:"reason,omitempty"`
	Since   time.Time `json:"since"`
	Expires time.Time `json:"expires"`
}

// JSON encodes a field's value for a row. Absent stays absent.
func JSON(value any) json.RawMessage {
	if value == nil {
		return nil
	}
	data, _ := json.Marshal(value) // the value came from JSON
	return data
}
