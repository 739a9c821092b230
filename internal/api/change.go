package api

import (
	"encoding/json"
	"time"
)

// Verb is a sort of edit.
type Verb string

// The verbs.
const (
	Patch    Verb = "patch"
	Scale    Verb = "scale"
	SetImage Verb = "image"
	SetEnv   Verb = "env"
	Replace  Verb = "edit"
	Restart  Verb = "restart"
	Run      Verb = "run"
	Create   Verb = "create"
	Delete   Verb = "delete"
)

// Edit is an imperative change to one object.
type Edit struct {
	Action    Verb   `json:"action,omitempty"` // Patch if empty
	Kind      string `json:"kind,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`

	Patch     json.RawMessage   `json:"patch,omitempty"`
	Replicas  *int32            `json:"replicas,omitempty"`
	Container string            `json:"container,omitempty"` // may be empty if there is only one
	Image     string            `json:"image,omitempty"`
	Set       map[string]string `json:"set,omitempty"`
	Unset     []string          `json:"unset,omitempty"`
	Manifest  string            `json:"manifest,omitempty"` // YAML, for Replace and Create
	Orphan    bool              `json:"orphan,omitempty"`
	// ResourceVersion, if set, is that of the copy on which the edit was made.
	ResourceVersion string `json:"resourceVersion,omitempty"`

	Reason string `json:"reason,omitempty"`
	TTL    string `json:"ttl,omitempty"`
	DryRun bool   `json:"dryRun,omitempty"`
	// Confirm allows a change that deletes what no undo brings back.
	Confirm bool `json:"confirm,omitempty"`
	// Digest, if set, is that of the preview. Any other effect is refused.
	Digest string `json:"digest,omitempty"`
}

// Effect is what an imperative change did, or in a dry run would do.
type Effect struct {
	// ID and Expires are those of the override. A one-off action has neither.
	ID           string         `json:"id"`
	Expires      time.Time      `json:"expires,omitzero"`
	Summary      string         `json:"summary"`
	DryRun       bool           `json:"dryRun,omitempty"`
	Changes      []ObjectChange `json:"changes"`
	Consequences []Consequence  `json:"consequences"`
	// AtDeadline is what the end of the override would do, as things stand.
	AtDeadline []ObjectChange `json:"atDeadline,omitempty"`
	// Holds says why the change needs confirmation.
	Holds []Notice `json:"holds,omitempty"`
	// Warnings names the workloads whose new Pods can't start or whose Pods stay as they are, and the fields that the deadline won't put back.
	Warnings []Notice `json:"warnings,omitempty"`
	// LeftOut says what a revert can't put back, and why.
	LeftOut []Notice `json:"leftOut,omitempty"`
	// Digest identifies the effect. A request that carries it does exactly this, or nothing.
	Digest string `json:"digest,omitempty"`
}

// Totals sums up the effect's changes, if they are many.
func (e Effect) Totals() []string { return Totals(e.Changes) }

// Consequence is what a change does beyond its own objects: to another object, or to an earlier override.
type Consequence struct {
	Object string `json:"object"`
	Action string `json:"action"`
	// Count is set in a preview if Object stands for objects that a controller has yet to name or choose: "3 Pods of Deployment web".
	Count int `json:"count,omitempty"`
	// Override is the override that ends or is narrowed, with the fields that it loses.
	Override *OverrideStatus `json:"override,omitempty"`

	// Group stands for Object in a digest, if a controller chose the object or its name.
	Group string `json:"-"`
	// Kind and Workload describe the object in a preview, if the real change may involve another name.
	Kind, Workload string `json:"-"`
}

// Reversion asks for a revert.
type Reversion struct {
	Selection
	DryRun bool `json:"dryRun"`
	// Confirm and Digest are as in an Edit.
	Confirm bool   `json:"confirm,omitempty"`
	Digest  string `json:"digest,omitempty"`
}

// Pause asks to pause an app, or a source with all its apps.
type Pause struct {
	Source string `json:"source"`
	App    string `json:"app,omitempty"`
	Reason string `json:"reason"`
	TTL    string `json:"ttl"`
}

// Extension asks for a later deadline of an override.
type Extension struct {
	// TTL counts from now. If it is empty, the deadline moves on by the default length.
	TTL string `json:"ttl"`
	// Shorten allows a deadline that is no later than the present one.
	Shorten bool `json:"shorten,omitempty"`
	// Expires, if set, is the deadline that the preview showed. Any other is refused.
	Expires time.Time `json:"expires,omitzero"`
	DryRun  bool      `json:"dryRun,omitempty"`
}

// Rollback asks to pin an app to an earlier revision.
type Rollback struct {
	Source   string `json:"source"`        // may be empty if there is only one
	App      string `json:"app,omitempty"` // empty for a source that is one app
	Revision string `json:"revision"`      // four characters of it are enough
	Reason   string `json:"reason,omitempty"`
	// Confirm allows deletions that would hold a revision.
	Confirm bool `json:"confirm,omitempty"`
	DryRun  bool `json:"dryRun,omitempty"`
	// NoHooks leaves out the revision's rollback hooks.
	NoHooks bool `json:"noHooks,omitempty"`
	// Digest, if set, is that of the effect that was previewed.
	Digest string `json:"digest,omitempty"`
}

// Release asks to end an app's rollback, which lands its newest revision.
type Release struct {
	Source, App string
	// Digest, if set, is that of the effect that was previewed. With it, Confirm allows what would hold the revision.
	Digest  string
	Confirm bool
}
