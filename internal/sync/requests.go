package sync

// The bodies that the JSON API and its client share, beside Edit and Rollback.

// Extension moves an override's deadline.
type Extension struct {
	TTL string `json:"ttl"`
}

// Reversion asks for a revert.
type Reversion struct {
	Selection
	DryRun bool `json:"dryRun"`
}

// Pause asks to pause a source.
type Pause struct {
	Source string `json:"source"`
	Reason string `json:"reason"`
	TTL    string `json:"ttl"`
}
