package state

import "encoding/json"

// Releases is keyed by a release's namespace, name and app, with slashes between.
var Releases = Table[Release]{name: "releases"}

// Release is the life of a chart's release.
type Release struct {
	// Landed is the last revision that landed whole, and Landing a later one that has begun to.
	Landed  *ReleaseRevision `json:"landed,omitempty"`
	Landing *ReleaseRevision `json:"landing,omitempty"`
}

// ReleaseRevision is what a chart is told for as long as it and its values stay the same.
type ReleaseRevision struct {
	Sum     string `json:"sum"`
	Number  int    `json:"number"`
	Install bool   `json:"install,omitempty"`
	// Lookups has what the chart found of its own objects before this revision changed them. Null stands for nothing.
	Lookups map[string]json.RawMessage `json:"lookups,omitempty"`
}

// With returns the revision that has a sum, or nil.
func (r Release) With(sum string) *ReleaseRevision {
	for _, revision := range []*ReleaseRevision{r.Landed, r.Landing} {
		if revision != nil && revision.Sum == sum {
			return revision
		}
	}
	return nil
}

// Next returns the revision that follows. It is an install until one has landed whole.
func (r Release) Next(sum string) *ReleaseRevision {
	next := &ReleaseRevision{Sum: sum, Install: r.Landed == nil && (r.Landing == nil || r.Landing.Install)}
	for _, revision := range []*ReleaseRevision{r.Landed, r.Landing} {
		if revision != nil {
			next.Number = max(next.Number, revision.Number)
		}
	}
	next.Number++
	return next
}
