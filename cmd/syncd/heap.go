package main

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// startingHeap is less than a first sync of 10,000 objects comes to need anyway.
	startingHeap = 200 << 20
	startingTime = 7 * time.Second
)

// startRoomy spares a first sync the dozens of collections by which a heap grows from
// nothing. It returns once the collector is back at its usual pace, or at once if the user has set that.
func startRoomy(ctx context.Context) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(startingHeap))
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for began := time.Now(); ctx.Err() == nil && time.Since(began) < startingTime; time.Sleep(50 * time.Millisecond) {
		if metrics.Read(live); live[0].Value.Uint64() > startingHeap*4/5 {
			return
		}
	}
}
