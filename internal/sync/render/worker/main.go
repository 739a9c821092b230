package worker

import (
	"io"
	"log"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strconv"
	"syscall"
	"time"
)

// Main returns at once unless this process is a worker. A worker calls serve for one task after
// another, until serve returns false or the parent is gone, and then exits. Call Main from an init
// function: then every binary that can start a worker can also be one, a test binary too.
func Main(serve func(*Conn) (reusable bool)) {
	if len(os.Args) != 4 || os.Args[1] != workerFlag {
		return
	}
	memory, _ := strconv.Atoi(os.Args[2]) // start wrote both
	stack, _ := strconv.Atoi(os.Args[3])
	// A terminal and systemd signal all of syncd's processes. The parent decides what happens to the task.
	signal.Ignore(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	// Standard error is kept for the runtime's fatal errors. The parent reads it only after the exit, so a write must not block.
	stderr := os.Stderr
	os.Stderr = os.Stdout // the null device
	log.SetOutput(io.Discard)
	_ = syscall.SetNonblock(syscall.Stderr, true) // if it fails, the time limit ends the wait

	runtime.GOMAXPROCS(min(2, runtime.GOMAXPROCS(0))) // one for the task, and one for the collector
	debug.SetGCPercent(300)                           // most tasks are small, and leave only garbage
	debug.SetMemoryLimit(int64(memory) / 4 * 3)       // so that garbage does not take a task past the limit
	debug.SetMaxStack(stack)
	limitMemory(uint64(memory))

	go func() {
		conn := newConn(os.NewFile(3, "from the parent"), os.NewFile(4, "to the parent"))
		// Go never unmaps its heap, so a worker that has grown would leave the next task less room. It makes way for a new one.
		for reusable := true; reusable; {
			reusable = serve(conn) && mappedMemory() < uint64(memory)/4
		}
		os.Exit(0)
	}()
	_, _ = io.Copy(io.Discard, os.Stdin) // it ends when the parent does, however that ends
	runtime.KeepAlive(stderr)            // or the collector would close it
	os.Exit(0)
}

// mappedMemory returns the bytes that the runtime has taken from the system.
func mappedMemory() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/total:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// watchMemory ends the process soon after it passes a limit, where the kernel can't be asked to.
func watchMemory(limit uint64) {
	for range time.Tick(10 * time.Millisecond) {
		if mappedMemory() > limit {
			panic(outOfMemory)
		}
	}
}
