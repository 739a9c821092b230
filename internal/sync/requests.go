package sync

// The bodies that the JSON API and its client share, beside Edit, Extension and Rollback.

// Reversion asks for a revert.
type Reversion struct {
	Selection
	DryRun bool `json:"dryRun"`
	// Confirm and Digest are as in an Edit.
	Confirm bool   `json:"confirm,omitempty"`
	Digest  string `json:"digest,omitempty"`
}

// Pause asks to pause a source.
type Pause struct {
	Source string `json:"source"`
	Reason string `json:"reason"`
	TTL    string `json:"ttl"`
}
