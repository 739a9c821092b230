package api

import (
	"fmt"
	"strings"
)

// StateCounts counts apps by state.
type StateCounts map[State]int

// StateCount is how many apps are in one state.
type StateCount struct {
	State State
	Count int
}

// WorstFirst returns the counts that are not zero.
func (c StateCounts) WorstFirst() (counts []StateCount) {
	for _, state := range States {
		if c[state] > 0 {
			counts = append(counts, StateCount{state, c[state]})
		}
	}
	return counts
}

// Total counts all the apps.
func (c StateCounts) Total() (n int) {
	for _, count := range c {
		n += count
	}
	return n
}

// Applied counts the apps whose newest revision has landed whole.
func (c StateCounts) Applied() (n int) {
	for state, count := range c {
		if state.IsApplied() {
			n += count
		}
	}
	return n
}

// Held counts the apps that wait for confirmation.
func (c StateCounts) Held() int { return c[Held] }

// String reads "1 refused, 11 synced".
func (c StateCounts) String() string {
	var parts []string
	for _, each := range c.WorstFirst() {
		parts = append(parts, fmt.Sprintf("%d %s", each.Count, each.State))
	}
	return strings.Join(parts, ", ")
}
