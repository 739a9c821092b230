package main

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"syncd/internal/config"
)

// heapPace spares a program the dozens of collections by which a heap grows from nothing.
type heapPace struct {
	room        int // the size to which the heap may grow between two collections
	leastGrowth int // in percent, as GOGC is, once the heap has outgrown that room
}

// daemonGrowth is half of Go's own GOGC. A daemon's heap is mostly encoded objects, which cost the collector little.
const daemonGrowth = 50

var (
	// The embedded store's first sync ends in a peak of memory. It runs on one core by then, so the collector has another to itself.
	firstSyncPace = heapPace{room: 88 << 20, leastGrowth: 25}
	// A plan is short, and keeps every core busy.
	planPace = heapPace{room: 400 << 20, leastGrowth: 100}
)

// keep sets the pace while a condition holds. It leaves alone one that the user has set.
func (p heapPace) keep(ctx context.Context, while func() bool) {
	if os.Getenv("GOGC") != "" {
		return
	}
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

// paceDaemon returns once the first sync has ended, and what that no longer needs has gone back to the system.
func paceDaemon(ctx context.Context, target config.TargetKind, starting func() bool) {
	if os.Getenv("GOGC") != "" {
		return
	}
	if target == config.Embedded { // a cluster's first sync waits for the network
		firstSyncPace.keep(ctx, starting)
	}
	debug.SetGCPercent(daemonGrowth)
	runtime.GC() // bbolt's pool of pages outlives one collection
	debug.FreeOSMemory()
}
