package object

import (
	"fmt"
	"slices"
	"strings"
)

// DidYouMean returns a clause that offers the closest candidate, or nothing if none is close.
func DidYouMean(word string, candidates []string) string {
	best, limit := "", min(len(word)/3+1, 3)+1
	for _, candidate := range slices.Sorted(slices.Values(candidates)) {
		if len(word) > len(candidate)+limit {
			continue
		}
		if d := EditDistance(strings.ToLower(word), strings.ToLower(candidate)); d < limit {
			best, limit = candidate, d
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}

// EditDistance counts the insertions, deletions and replacements that turn a into b.
func EditDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
