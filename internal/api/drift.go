package api

import (
	"cmp"
	"encoding/json"
	"path"
	"strings"
	"time"

	"syncd/internal/object"
	"syncd/internal/object/fields"
	"syncd/internal/state"
)

// Reference is an object's key as the JSON API gives it.
type Reference struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// Key returns the key that is referred to.
func (r Reference) Key() object.Key { return object.Key(r) }

// Drift is one field that differs from its source.
type Drift struct {
	Reference
	// Ambiguous says that another group has a kind of the same name.
	Ambiguous bool `json:"ambiguous,omitempty"`

	Field  string            `json:"field"` // empty for a missing object
	Change state.DriftChange `json:"change"`
	Source json.RawMessage   `json:"source"`
	Live   json.RawMessage   `json:"live"`
	Actor  string            `json:"actor"`
	Reason string            `json:"reason"`
	Since  time.Time         `json:"since"`
	// Expires is when it heals, or nil if it won't by itself. Stuck says why, if it was tried.
	Expires *time.Time `json:"expires"`
	Stuck   string     `json:"stuck,omitempty"`
	// HealsAfterPause says that only its app's pause keeps it from healing.
	HealsAfterPause bool `json:"healsAfterPause,omitempty"`
	// Unhealed says why its app's pointer leaves it as it is.
	Unhealed   string `json:"unhealed,omitempty"`
	Override   string `json:"override,omitempty"`
	SourceName string `json:"sourceName"`
	App        string `json:"app,omitempty"` // empty for a source that is one app
	File       string `json:"file"`
	Line       int    `json:"line"`

	// Path is Field taken apart, and Added what a missing object gets back besides its manifest.
	Path  fields.Path           `json:"-"`
	Added []state.OverrideField `json:"-"`
}

// Label names the object for people.
func (d Drift) Label() string { return d.Key().Label(d.Ambiguous) }

// OverrideStatus is an override that is in force.
type OverrideStatus struct {
	ID string `json:"id"`
	Reference
	SourceName string    `json:"sourceName,omitempty"` // empty if the object is unmanaged
	App        string    `json:"app,omitempty"`
	Summary    string    `json:"summary"`
	Fields     []string  `json:"fields"`
	Actor      string    `json:"actor"`
	Reason     string    `json:"reason"`
	Since      time.Time `json:"since"`
	Expires    time.Time `json:"expires"`
}

// FieldList names the fields in a sentence. A deletion owns the whole object.
func (o OverrideStatus) FieldList() string {
	return cmp.Or(strings.Join(o.Fields, ", "), "the whole object")
}

// Selection picks drift and overrides. An empty part matches anything.
type Selection struct {
	Source    string `json:"source,omitempty"`
	App       string `json:"app,omitempty"`
	Kind      string `json:"kind,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	Field     string `json:"field,omitempty"`
	Override  string `json:"override,omitempty"` // an ID
}

// PicksDrift reports whether the selection matches a drifted field.
func (s Selection) PicksDrift(d Drift) bool {
	return s.picks(d.SourceName, d.App, d.Reference) && matches(s.Field, d.Field) && matches(s.Override, d.Override)
}

// PicksOverride reports whether the selection matches the whole of an override.
func (s Selection) PicksOverride(o OverrideStatus) bool {
	return s.picks(o.SourceName, o.App, o.Reference) && s.Field == "" && matches(s.Override, o.ID)
}

func (s Selection) picks(source, app string, r Reference) bool {
	return matches(s.Source, source) && (s.App == "" || path.Clean(s.App) == cmp.Or(app, source)) && matches(s.Namespace, r.Namespace) && matches(s.Name, r.Name) &&
		(s.Kind == "" || r.Key().GroupKind().GoesBy(s.Kind))
}

func matches(pattern, value string) bool { return pattern == "" || pattern == value }

// Export is the way from drift and overrides back into git.
type Export struct {
	// Patch is a diff against the source's newest revision, for git apply.
	Patch  string `json:"patch"`
	Source string `json:"source,omitempty"`
	// Left says what the patch leaves out, and why.
	Left []string `json:"left"`
}
