package state

import "syncd/internal/app"

// Handling says how much of a manifest syncd holds its object to. With none, all of it.
type Handling string

// The handlings.
const (
	// Unsent is for a followed pointer or its source, which a cluster is never told of.
	Unsent Handling = "unsent"
	// LeftAlone is for an object that is neither created nor changed.
	LeftAlone Handling = "left-alone"
	// CreateOnly is for an object that is created, and never changed.
	CreateOnly Handling = "create-only"
	// Merged is for an object to which others may add fields.
	Merged Handling = "merged"
)

// IsTracked reports whether the record's object has drift and health.
func (r *Record) IsTracked() bool { return r.Handling != Unsent && r.Handling != LeftAlone }

// These are keyed by an app's ID, and have a row only for an app with such rules. They are
// what its stored health and drift were worked out by, as its pointer had them at its last step.
var (
	HealthRules = Table[app.Readiness]{name: "health-rules"}
	IgnoreRules = Table[[]app.IgnoreRule]{name: "ignore-rules"}
)
