package api

// Unlanded describes a revision that was refused or held.
type Unlanded struct {
	Author  string `json:"author,omitempty"`
	Message string `json:"message,omitempty"`
	// Entry is the history entry that has all that a held revision would do, field by field.
	Entry uint64 `json:"entry,omitempty"`
	// Changes has the first of the ChangeCount things that it would do besides deleting.
	Changes     []Outcome `json:"changes,omitempty"`
	ChangeCount int       `json:"changeCount,omitempty"`
}
