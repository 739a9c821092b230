package api

import (
	"fmt"
	"strings"
	"time"

	"syncd/internal/state"
)

// Short abbreviates a revision as git does, and likewise the resolution of its inputs if it is named with one.
func Short(revision string) string {
	id, resolution, qualified := strings.Cut(revision, "+")
	if qualified {
		return fmt.Sprintf("%.7s+%.7s", id, resolution)
	}
	return revision[:min(7, len(revision))]
}

// Summarize reads "3 created, 1 deleted".
func Summarize(outcomes []Outcome) string {
	counts := map[state.Action]int{}
	for _, outcome := range outcomes {
		counts[outcome.Action]++
	}
	var parts []string
	for _, action := range []state.Action{state.Created, state.Configured, state.Replaced, state.Deleted, state.Deleting, state.Deferred, state.Released, state.Started} {
		if counts[action] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[action], action))
		}
	}
	if parts == nil {
		return "no object changed"
	}
	return strings.Join(parts, ", ")
}

// Span writes a duration without its zero parts: 30m, not 30m0s.
func Span(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}
