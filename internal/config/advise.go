package config

import (
	"fmt"
	"slices"
	"strings"

	"syncd/internal/object"
)

// advise guesses what was meant by an unknown key: a typo, or a key of another section.
func (t *table) advise(key string) string {
	for _, other := range t.all {
		if !slices.Contains(other.known, key) {
			continue
		}
		if len(other.path) == 0 {
			return "it belongs at the top of the file, before any [section]"
		}
		// The target's keys read as if each source could have its own.
		if len(t.path) == 0 || other.path.String() == "target" {
			return fmt.Sprintf("it belongs in the %s section", other.path)
		}
	}
	known := slices.Compact(slices.Sorted(slices.Values(t.known)))
	typed := strings.ToLower(key)
	nearest := slices.MinFunc(known, func(a, b string) int { return object.EditDistance(typed, a) - object.EditDistance(typed, b) })
	if object.EditDistance(typed, nearest) <= min(2, len(nearest)-1) {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "the keys here are " + strings.Join(known, ", ")
}
