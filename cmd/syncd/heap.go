package main

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// startingHeap is less than a first sync of 10,000 objects comes to need anyway.
	startingHeap = 120 << 20
	// Both are in percent, as GOGC is. A first sync ends in a peak, which the usual growth would double.
	leastGrowth, usualGrowth = 60, 100
)

// startRoomy spares a first sync the dozens of collections by which a heap grows from nothing,
// and afterwards gives back what it no longer needs. It leaves alone a pace that the user has set.
func startRoomy(ctx context.Context, starting func() bool) {
	if os.Getenv("GOGC") != "" {
		return
	}
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for paced := 0; ctx.Err() == nil && starting(); time.Sleep(50 * time.Millisecond) {
		metrics.Read(sample)
		if pace := growth(int(sample[0].Value.Uint64())); pace != paced {
			debug.SetGCPercent(pace)
			paced = pace
		}
	}
	debug.SetGCPercent(usualGrowth)
	runtime.GC() // bbolt's pool of pages outlives one collection
	debug.FreeOSMemory()
}

func growth(live int) int {
	if live = max(live, 8<<20); live > startingHeap {
		return usualGrowth
	}
	return max(leastGrowth, (startingHeap-live)/(live/100))
}
