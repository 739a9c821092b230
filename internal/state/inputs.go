package state

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"
)

// Input is a chart, base or file that a revision fetched, as it was resolved.
type Input struct {
	Kind string `json:"kind"`
	URL  string `json:"url"` // without credentials, and before any mirror
	Name string `json:"name,omitempty"`
	// Version is what the source asked for, and Resolved the version, tag or commit that it got.
	Version  string `json:"version,omitempty"`
	Resolved string `json:"resolved,omitempty"`
	Digest   string `json:"digest"`
}

// Label is a chart's name, or else the URL.
func (i Input) Label() string { return cmp.Or(i.Name, i.URL) }

// Got reads "6.5.0", "main (3f2a9c1)" or, for a file, "sha256:8d1e2f3a9b0c".
func (i Input) Got() string {
	if i.Kind != "git" {
		return cmp.Or(i.Resolved, i.ShortDigest())
	}
	if strings.HasPrefix(i.Resolved, i.Version) {
		return fmt.Sprintf("%.7s", i.Resolved)
	}
	return fmt.Sprintf("%s (%.7s)", i.Version, i.Resolved)
}

// ShortDigest has the first twelve digits.
func (i Input) ShortDigest() string { return fmt.Sprintf("%.19s", i.Digest) }

// Inputs is all that a revision fetched, in a fixed order.
type Inputs []Input

// Resolution identifies them, and is empty if there are none.
func (inputs Inputs) Resolution() string {
	if len(inputs) == 0 {
		return ""
	}
	return fmt.Sprintf("%.6x", sha256.Sum256(JSON(inputs)))
}

// Qualify returns the name of a revision with these inputs, as "3f2a9c1…+8d1e2f3…". One commit is
// applied again when a range or a branch that it names has moved, so its ID alone doesn't say what ran.
func (inputs Inputs) Qualify(revision string) string {
	if len(inputs) == 0 {
		return revision
	}
	return revision + "+" + inputs.Resolution()
}

// RevisionName returns the applied revision, qualified by its inputs.
func (a App) RevisionName() string { return a.Inputs.Qualify(a.Revision.ID) }

// RevisionName returns the entry's revision, qualified by its inputs.
func (e JournalEntry) RevisionName() string { return e.Inputs.Qualify(e.Revision.ID) }
