package object

import "fmt"

const (
	// MaxSize is the size of the largest manifest, as JSON. Kubernetes takes no larger request.
	MaxSize = 3 << 20
	// MaxValues bounds the entries of one object's maps and lists. Size alone would not bound
	// memory, since the two bytes "{}" can decode to a struct of 400 bytes.
	MaxValues = 100_000
	// MaxProblems is how many problems of one object or file are worth reading.
	MaxProblems = 100
)

var (
	tooLarge = fmt.Sprintf("is larger than the limit of %d MiB for one object; split it", MaxSize>>20)
	tooMany  = fmt.Sprintf("holds more than the limit of %d values for one object; split it", MaxValues)
)

// countValues counts the entries of a value's maps and lists, at every depth.
func countValues(value any) (count int) {
	switch value := value.(type) {
	case map[string]any:
		for _, entry := range value {
			count += 1 + countValues(entry)
		}
	case []any:
		for _, item := range value {
			count += 1 + countValues(item)
		}
	}
	return count
}
