package api

import (
	"fmt"
	"slices"

	"syncd/internal/state"
)

// InputChange is a fetched input that differs between two revisions. Before or After is nil if that revision lacks it.
type InputChange struct {
	Before *state.Input `json:"before,omitempty"`
	After  *state.Input `json:"after,omitempty"`
}

// InputChanges leaves out an input that is asked for differently and is still the same.
func InputChanges(before, after state.Inputs) (changes []InputChange) {
	without := func(all, others state.Inputs) state.Inputs {
		return slices.DeleteFunc(slices.Clone(all), func(in state.Input) bool {
			return slices.ContainsFunc(others, func(other state.Input) bool { return sameOrigin(in, other) && in.Digest == other.Digest })
		})
	}
	gone := without(before, after)
	for _, in := range without(after, before) {
		change := InputChange{After: &in}
		i := slices.IndexFunc(gone, func(old state.Input) bool { return sameOrigin(in, old) })
		if i >= 0 {
			change.Before = new(gone[i])
			gone = slices.Delete(gone, i, i+1)
		}
		changes = append(changes, change)
	}
	for _, in := range gone {
		changes = append(changes, InputChange{Before: &in})
	}
	return changes
}

func sameOrigin(a, b state.Input) bool { return a.Kind == b.Kind && a.URL == b.URL && a.Name == b.Name }

// String reads "podinfo 6.5.0 -> 6.7.1".
func (c InputChange) String() string {
	switch {
	case c.Before == nil:
		return fmt.Sprintf("%s %s added", c.After.Label(), c.After.Got())
	case c.After == nil:
		return fmt.Sprintf("%s %s removed", c.Before.Label(), c.Before.Got())
	case c.Before.Got() == c.After.Got(): // published again under the same version
		return fmt.Sprintf("%s %s: %s -> %s", c.After.Label(), c.After.Got(), c.Before.ShortDigest(), c.After.ShortDigest())
	}
	return fmt.Sprintf("%s %s -> %s", c.After.Label(), c.Before.Got(), c.After.Got())
}
