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
	startingHeap = 120 << 20
	startingTime = 7 * time.Second
	// leastGrowth is in percent, as GOGC is. A first sync ends in a peak, which the usual 100 would double.
	leastGrowth = 60
)

// startRoomy spares a first sync the dozens of collections by which a heap grows from
// nothing. It returns once the collector is back at its usual pace, or at once if the user has set that.
func startRoomy(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	defer debug.SetGCPercent(100)
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	var paced int
	for began := time.Now(); ctx.Err() == nil && time.Since(began) < startingTime; time.Sleep(50 * time.Millisecond) {
		metrics.Read(sample)
		if live := max(int(sample[0].Value.Uint64()), 8<<20); live != paced {
			debug.SetGCPercent(max(leastGrowth, (startingHeap-live)/(live/100)))
			paced = live
		}
	}
}
