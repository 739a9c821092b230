package api

import "syncd/internal/state"

// SyncRequest asks for a sync.
type SyncRequest struct {
	Source string // empty is every source
	// App, if set, is the only app that is tried again, confirmed or reverted. The others go on as at any poll.
	App   string
	Actor string
	// Confirm lets through a revision that was already reported as held, and
	// with Revision set only that one.
	Confirm  bool
	Revision string
	// Revert also ends overrides, and restores declared fields and missing objects.
	Revert bool
	// Retry runs failed hooks again. A sync that only follows from another request leaves them be.
	Retry bool
}

// Result is how one source stands after a sync, and what that sync changed.
type Result struct {
	SourceStatus
	Changes []Outcome `json:"changes"`
	// App is the app that the request named, if it named one.
	App *AppStatus `json:"app,omitempty"`
}

// Requested returns how that stands which the request was about: its app, or else the whole source.
func (r Result) Requested() SourceStatus {
	if r.App == nil {
		return r.SourceStatus
	}
	return r.Only(*r.App)
}

// Outcome is what a sync did to one object.
type Outcome struct {
	App    string       `json:"app,omitempty"` // empty for a source that is one app
	Object string       `json:"object"`
	Action state.Action `json:"action"`
}
