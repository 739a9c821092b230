//go:build !linux || race

package worker

// limitMemory can't use RLIMIT_DATA here: other systems don't count Go's heap, and the race detector maps far more than it uses.
func limitMemory(bytes uint64) { go watchMemory(bytes) }
