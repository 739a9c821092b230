package main

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// usualGrowth is Go's own GOGC.
const usualGrowth = 100

// heapPace spares a program the dozens of collections by which a heap grows from nothing.
type heapPace struct {
	room        int // the size to which the heap may grow between two collections
	leastGrowth int // in percent, as GOGC is, once the heap has outgrown that room
}

var (
	// A first sync ends in a peak of memory. It runs on one core by then, so the collector has another to itself.
	firstSyncPace = heapPace{room: 72 << 20, leastGrowth: 15}
	// A plan is short, and keeps every core busy.
	planPace = heapPace{room: 400 << 20, leastGrowth: usualGrowth}
)

// keep sets the pace while a condition holds. It leaves alone one that the user has set.
func (p heapPace) keep(ctx context.Context, while func() bool) {
	if os.Getenv("GOGC") != "" {
		return
	}
	defer debug.SetGCPercent(usualGrowth)
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for paced := 0; ctx.Err() == nil && while(); time.Sleep(20 * time.Millisecond) {
		metrics.Read(sample)
		live := max(int(sample[0].Value.Uint64()), 8<<20)
		if growth := max(p.leastGrowth, (p.room-live)/(live/100)); growth != paced {
			debug.SetGCPercent(growth)
			paced = growth
		}
	}
}

// paceFirstSync afterwards gives back to the system what the first sync no longer needs.
func paceFirstSync(ctx context.Context, starting func() bool) {
	firstSyncPace.keep(ctx, starting)
	runtime.GC() // bbolt's pool of pages outlives one collection
	debug.FreeOSMemory()
}
