package api

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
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

// ManyChanges is how many changes can be read one by one. More than that get totals.
const ManyChanges = 30

// Totals sums up many changes by kind, as "ConfigMap: 3 created, 900 deleted". It is empty for a few.
func Totals(changes []ObjectChange) (totals []string) {
	if len(changes) <= ManyChanges {
		return nil
	}
	byKind := map[string][]Outcome{}
	for _, change := range changes {
		kind, _, _ := strings.Cut(change.Label(), " ")
		byKind[kind] = append(byKind[kind], Outcome{Action: change.Action})
	}
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		totals = append(totals, kind+": "+Summarize(byKind[kind]))
	}
	return totals
}

var leadingDays = regexp.MustCompile(`^(\d{1,4})d(\d.*)?$`)

// ParseSpan reads a length of time above zero. It is a Go duration, which whole days may precede: 30m, 2h, 1d, 1d12h.
func ParseSpan(text string) (time.Duration, error) {
	duration := strings.TrimSpace(text)
	match := leadingDays.FindStringSubmatch(duration)
	if match != nil {
		days, _ := strconv.Atoi(match[1]) // it is all digits
		duration = fmt.Sprintf("%dh%s", 24*days, match[2])
	}
	span, err := time.ParseDuration(duration)
	if err != nil || span <= 0 {
		return 0, fmt.Errorf("%q is not a length of time such as 30m, 2h or 1d", text)
	}
	return span, nil
}

// Span writes a duration without its zero parts: 30m, not 30m0s.
func Span(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}
